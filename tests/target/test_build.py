import ctypes
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import probe
import pytest

from masklab.capture.chipwhisperer.link import Status
from masklab.target.build import (
    SOURCES,
    Config,
    build,
    build_host,
    identity,
    operations,
    sanitizer_environment,
)

HEADER = '#include "harness/harness.h"\n'


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("é cache")


@pytest.fixture
def sources(tmp_path, cache, monkeypatch):
    monkeypatch.setenv("MASKLAB_CACHE", str(cache))
    return probe.copy_sources(tmp_path / "my sources")


def symbols(path):
    return subprocess.check_output(["arm-none-eabi-nm", path], text=True)


def test_make_alone_gives_the_same_image_in_another_folder(sources):
    before = sorted(sources.rglob("*"))
    image = build(Config(shares=3), sources)
    assert sorted(sources.rglob("*")) == before

    subprocess.run(["make", "-s", "-j2", "-C", sources, "SHARES=3"], check=True)
    for product in (image.elf, image.hex, image.library):
        assert (sources / "build" / product.name).read_bytes() == product.read_bytes()
    assert not re.search(rb"/(usr|tmp|home|opt)/", image.elf.read_bytes())
    assert "-DMASKLAB_SHARES=3" in image.flags


def test_make_rebuilds_when_an_option_changes(sources):
    (sources / "harness/set_operations.c").write_text('_Static_assert(MASKLAB_SET == 44, "stale");\n')
    command = ["make", "-s", "-j2", "-C", sources, "OPTIMISE=-O0"]
    subprocess.run(command, check=True)
    assert "stale" in subprocess.run([*command, "SCHEME=ml-dsa-65"], capture_output=True, text=True).stderr


def test_the_hex_file_holds_flash_alone(sources):
    (sources / "harness/data_operations.c").write_text(
        HEADER + "static uint32_t n = 7;\nHARNESS_OPERATION(op_count, uint32_t *out) { *out = n++; }\n"
    )
    lines = build(Config(), sources).hex.read_text().split()
    assert {line[9:12] for line in lines if line[7:9] == "04"} == {"080"}  # the upper half of an address


def test_the_library_has_no_harness_and_no_twins(sources):
    (sources / "masking/new.S").write_text(".global from_assembly\nfrom_assembly: bx lr\n")
    (sources / "masking/new_portable.c").write_text("int from_twin(void) { return 5; }\n")
    names = symbols(build(Config(), sources).library)
    assert "masks_init" in names
    assert "from_assembly" in names
    assert not re.search("harness|draw_zeros|op_|board_|from_twin", names)
    assert ctypes.CDLL(str(build_host(Config(), sources))).from_twin() == 5


def test_the_cache_follows_sources_and_options(sources):
    first = build(Config(), sources)
    extra, header = sources / "harness/extra_operations.c", sources / "harness/extra.h"
    extra.write_text(HEADER + '#include "extra.h"\nHARNESS_OPERATION(op_new, uint32_t *x) { *x = VALUE; }\n')
    images = []
    for value in (1, 2):
        header.write_text(f"#define VALUE {value}\n")
        os.utime(header, (0, 0))
        images.append(build(Config(), sources))
    assert len({identity(image.elf) for image in [first, *images]}) == 3
    assert (images[0].elf.parent / "harness/extra.h").read_text() == "#define VALUE 1\n"
    assert operations(images[0].elf) == sorted([*operations(first.elf), "op_new"])
    assert operations(build(Config(operations=("extra",)), sources).elf) == ["op_new"]

    extra.unlink()
    assert build(Config(), sources).sha256 == first.sha256
    header.unlink()
    assert build(Config(), sources) == first


def test_concurrent_builds_agree_and_old_entries_go(sources, cache):
    old = cache / "images" / ("0" * 24)
    old.mkdir(parents=True)
    os.utime(old, (0, 0))
    configs = [Config(shares=4, scheme=scheme) for scheme in ("ml-dsa-44", "ml-dsa-65")] * 2
    with ThreadPoolExecutor(4) as pool:
        images = list(pool.map(lambda config: build(config, sources), configs))
    assert images[:2] == images[2:]
    assert [re.findall(r"SET=(\d+)", image.flags) for image in images[:2]] == [["44"], ["65"]]
    assert not old.exists()


def test_what_cannot_fit_says_so(sources):
    for text in (
        "HARNESS_REQUIRE_RAM(127 * 1024);",
        "uint32_t big[32 * 1024];\nHARNESS_OPERATION(op_big, uint32_t *x) { big[*x]++; }",
    ):
        (sources / "harness/big_operations.c").write_text(f"{HEADER}{text}\n")
        with pytest.raises(ValueError, match="2 shares does not fit the STM32F4's 128 KiB"):
            build(Config(), sources)
    assert operations(build(Config(operations=("probe",)), sources).elf)


def test_a_warning_is_an_error_that_names_its_line(sources):
    (sources / "masking/bad.c").write_text("void f(int unused) {}\n")
    with pytest.raises(ValueError, match=r"masking/bad\.c:1"):
        build(Config(), sources)


def test_the_sanitizers_catch_an_overrun(sources):
    script = (
        "import ctypes as c, sys; words = lambda n: (c.c_uint32 * int(n))()\n"
        "library = c.CDLL(sys.argv[1]); library.harness_prepare(0)\n"
        "library.op_draws(words(1), words(sys.argv[2]), words(8))"
    )
    command = [sys.executable, "-c", script, build_host(Config(), sources, sanitize=True)]
    fits, overruns = (
        subprocess.run([*command, size], env=sanitizer_environment(), capture_output=True, text=True)
        for size in ("29", "28")
    )
    assert fits.returncode == 0, fits.stderr
    assert overruns.returncode
    assert "heap-buffer-overflow" in overruns.stderr


@pytest.mark.parametrize(
    ("present", "advice"),
    [("make", "apt install gcc-arm-none-eabi"), ("arm-none-eabi-gcc", "apt install make")],
)
def test_a_missing_tool_says_what_to_install(tmp_path, monkeypatch, present, advice):
    (tmp_path / present).symlink_to(shutil.which(present))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ValueError, match=advice):
        build(Config())


@pytest.mark.parametrize(
    "option",
    [{"shares": 0}, {"shares": 11}, {"shares": 2.0}, {"scheme": "rsa"}, {"optimisation": "-O2; true"}],
    ids=str,
)
def test_a_bad_option_is_named(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must be one of"):
        Config(**option)


def test_unknown_operations_are_named(sources):
    with pytest.raises(ValueError, match="among probe, not 'signr'"):
        build(Config(operations=("signr",)), sources)


def test_the_driver_knows_every_status_of_the_firmware():
    found = re.findall(r"STATUS_(\w+) = (\d+)", (SOURCES / "board/status.h").read_text())
    assert {name: int(value) for name, value in found} == {"OK": 0} | {s.name: s.value for s in Status}


def test_a_build_that_was_killed_leaves_no_broken_object(sources, cache):
    config = Config(optimisation="-O0", shares=1)
    before = set(cache.glob("objects/*"))
    build(config, sources)
    (workshop,) = set(cache.glob("objects/*")) - before
    next(workshop.rglob("masks*.o")).write_bytes(b"half")
    (workshop / "unfinished").touch()
    (sources / "harness/note.h").write_text("\n")
    assert "masks_init" in symbols(build(config, sources).elf)
