#!/usr/bin/env bash
# usage: environment.sh [OPTIONS OF uv sync]
# Brings .venv to the locked versions, first installing what that needs. It removes no package.
set -euo pipefail
require() { bash tools/require.sh "$@"; }

require cc:gcc arm-none-eabi-gcc:gcc-arm-none-eabi

uv=uv
if ! uv --version >/dev/null 2>&1; then
    uv=build/uv/bin/uv
    if [ ! -x $uv ]; then
        echo "Installing uv in build/uv" >&2
        python3 -c 'import ensurepip' 2>/dev/null || require ensurepip:python3-venv
        python3 -m venv build/uv
        build/uv/bin/pip install --quiet uv
    fi
fi

# The locked numpy has no wheel past Python 3.12. Where there is no such Python, uv fetches one.
wanted='>=3.11,<3.13'
if [ ! -d .venv ]; then
    echo "Installing masklab and its libraries in .venv" >&2
    if python=$($uv python find "$wanted" 2>/dev/null); then
        headers=$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
        [ -f "$headers/Python.h" ] || require "Python.h:${headers##*/}-dev"
    fi
fi
$uv sync --quiet --frozen --inexact --python "$wanted" "$@"
