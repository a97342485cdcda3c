#!/usr/bin/env bash
# usage: require.sh PROGRAM:DEBIAN-PACKAGE ...
# Installs each program that is not on the PATH, or says what to install and fails.
set -euo pipefail

programs=() packages=()
for pair in "$@"; do
    if ! command -v "${pair%:*}" >/dev/null; then
        programs+=("${pair%:*}") packages+=("${pair#*:}")
    fi
done
[ ${#programs[@]} -gt 0 ] || exit 0

# A compiler is of no use without its C library.
case " ${packages[*]} " in *" gcc "*) packages+=(libc6-dev) ;; esac
case " ${packages[*]} " in *" gcc-arm-none-eabi "*) packages+=(libnewlib-arm-none-eabi) ;; esac

as_root=()
[ "$(id -u)" = 0 ] || { [ -t 0 ] && as_root=(sudo) || as_root=(sudo -n); }
if command -v apt-get >/dev/null && echo "Installing ${packages[*]}" >&2 &&
    "${as_root[@]}" apt-get -qq update &&
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq install --no-install-recommends "${packages[@]}" >/dev/null; then
    exit 0
fi
echo "Missing: ${programs[*]}. On Debian or Ubuntu, run:" >&2
echo "    sudo apt-get install ${packages[*]}" >&2
exit 2
