"""Builds of the firmware: a cache around `Makefile`."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import platformdirs

SOURCES = Path(__file__).parent
FAMILIES = {
    "mldsa": ("ml-dsa-44", "ml-dsa-65", "ml-dsa-87"),
    "falcon": ("falcon-512", "falcon-1024"),
    "qtesla": ("qtesla-1", "qtesla-3"),
}
"""The parameter sets of each folder of sources."""
SCHEMES = tuple(scheme for schemes in FAMILIES.values() for scheme in schemes)

_KEEP_SECONDS = 30 * 24 * 3600  # since an entry of the cache was last used
_ENTRY = "[0-9a-f]" * 24
_CROSS_GCC = "arm-none-eabi-gcc"
_PACKAGES = {  # a program's package for apt, and for Homebrew
    "make": ("make", "make"),
    "gcc": ("gcc", "gcc"),
    "clang": ("clang", "llvm"),
    _CROSS_GCC: ("gcc-arm-none-eabi", "arm-none-eabi-gcc"),
}


@dataclass(frozen=True)
class Config:
    """What to build."""

    scheme: str = "ml-dsa-44"
    shares: int = 2
    operations: tuple[str, ...] | None = None
    """Which files `harness/NAME_operations.c` the image offers; by default, all of the scheme's family."""
    compiler: str = "gcc"
    optimisation: str = "-O2"
    platform: str = "stm32f4"
    """`stm32f4-stock` has NewAE's slower RNG clock. `qemu` is for tests: it has no real randomness."""
    gadgets: str = "word"
    low_memory: bool = False

    def __post_init__(self) -> None:
        choices: dict[str, Sequence[object]] = {
            "scheme": SCHEMES,
            "shares": range(1, 11),
            "compiler": ("gcc", "clang"),
            "optimisation": ("-O0", "-O1", "-O2", "-O3", "-Os"),
            "platform": ("stm32f4", "stm32f4-stock", "qemu"),
            "gadgets": ("word", "sliced"),
            "low_memory": (False, True),
        }
        for name, allowed in choices.items():
            value = getattr(self, name)
            if value not in allowed or type(value) is not type(allowed[0]):
                raise ValueError(f"{name} must be one of {', '.join(map(str, allowed))}, not {value!r}")
        if self.family != "mldsa" and (self.gadgets != "word" or self.low_memory):
            raise ValueError(f"{self.scheme} has one family of gadgets and no low-memory build")

    @property
    def family(self) -> str:
        return family_of(self.scheme)


def family_of(scheme: str) -> str:
    return next(family for family, schemes in FAMILIES.items() if scheme in schemes)


@dataclass(frozen=True)
class Image:
    """A built firmware. The sources that its debug information names lie beside the ELF."""

    elf: Path
    hex: Path
    library: Path
    sha256: str
    """Of the ELF."""
    compiler: str
    flags: str


def build(config: Config, sources: Path = SOURCES, added: Mapping[str, bytes] | None = None) -> Image:
    """Build the image and the static library for the Cortex-M4, or find them in the cache.

    `added` holds more source files, by their path within `sources`.
    """
    compilers = [_CROSS_GCC] if config.compiler == "gcc" else [config.compiler, _CROSS_GCC]
    folder = _make(
        config, sources, compilers, ["all", "flags"], ["masklab.elf", "masklab.hex", "libmasklab.a"], added
    )
    elf = folder / "masklab.elf"
    return Image(
        elf=elf,
        hex=folder / "masklab.hex",
        library=folder / "libmasklab.a",
        sha256=hashlib.sha256(elf.read_bytes()).hexdigest(),
        compiler=tool_version(compilers[0]),
        flags=(folder / "make.log").read_text().strip(),
    )


def build_host(config: Config, sources: Path = SOURCES, *, sanitize: bool = False) -> Path:
    """Build the library and the operations for this machine, as a shared library for `ctypes`.

    With `sanitize`, it has ASan and UBSan, and loads only in a process that was started with
    `sanitizer_environment()`.
    """
    if sanitize and config.compiler != "gcc":
        raise ValueError("the sanitized build needs gcc")
    goals = ["host", "SANITIZE=1"] if sanitize else ["host"]
    return _make(config, sources, [config.compiler], goals, ["libmasklab.so"]) / "libmasklab.so"


def sanitizer_environment() -> dict[str, str]:
    """The environment for a Python process that loads a sanitized build. Any finding ends the process."""
    runtime = subprocess.check_output([_find("gcc"), "-print-file-name=libasan.so"], text=True).strip()
    return {**os.environ, "LD_PRELOAD": runtime, "ASAN_OPTIONS": "detect_leaks=0", "PYTHONMALLOC": "malloc"}


def operations(elf: Path) -> list[str]:
    """The functions that an image registers with `HARNESS_OPERATION`."""
    from elftools.elf.elffile import ELFFile

    prefix = "harness_registered_"
    with elf.open("rb") as file:
        names = [symbol.name for symbol in ELFFile(file).get_section_by_name(".symtab").iter_symbols()]
    return sorted(name.removeprefix(prefix) for name in names if name.startswith(prefix))


def identity(elf: Path) -> bytes:
    """The linker's hash of an image, which a target that runs it reports."""
    from elftools.elf.elffile import ELFFile

    with elf.open("rb") as file:
        note = ELFFile(file).get_section_by_name(".note.gnu.build-id")
        if note is None:
            raise ValueError(f"{elf} has no build ID, so it was not linked with masklab's harness")
        return bytes.fromhex(next(note.iter_notes())["n_desc"])


def tool_version(program: str) -> str:
    """The version of a build tool, or a ValueError that says how to install it."""
    return _version(_find(program))


def cache_folder() -> Path:
    """Holds folders of `images`, `objects` and `results`, each named by a `digest` and pruned once unused."""
    return Path(os.environ.get("MASKLAB_CACHE") or platformdirs.user_cache_dir("masklab")).absolute()


def _find(program: str) -> str:
    if path := shutil.which(program):
        return path
    apt, brew = _PACKAGES[program]
    raise ValueError(f"{program} is missing: run `sudo apt install {apt}`, or `brew install {brew}` on macOS")


@cache
def _version(path: str) -> str:
    return subprocess.check_output([path, "--version"], text=True).splitlines()[0]


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:24]


def _make(
    config: Config,
    sources: Path,
    compilers: list[str],
    goals: list[str],
    products: list[str],
    added: Mapping[str, bytes] | None = None,
) -> Path:
    """Return a folder of the cache that holds the products, their sources and make's output."""
    make = _find("make")
    files = {**_read_sources(sources), **(added or {})}
    library_options = [
        *goals,
        f"SHARES={config.shares}",
        f"COMPILER={config.compiler}",
        f"OPTIMISE={config.optimisation}",
        f"GADGETS={config.gadgets}",
        f"LOW_MEMORY={config.low_memory:d}",
    ]
    options = [*library_options, *_harness_options(config, files)]
    versions = [tool_version(compiler) for compiler in compilers]
    root = cache_folder()
    contents = [(name, hashlib.sha256(data).digest()) for name, data in files.items()]
    folder = root / "images" / digest((options, versions, contents))
    if folder.is_dir():
        os.utime(folder)
        return folder

    # Builds that can share objects take turns in one workshop, where make redoes only what changed.
    workshop = root / "objects" / digest((library_options, versions, sources.absolute()))
    workshop.mkdir(parents=True, exist_ok=True)
    os.utime(workshop)
    _prune(root)
    with (workshop / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if folder.is_dir():
            return folder
        if (unfinished := workshop / "unfinished").exists():  # a killed make may leave half an object
            shutil.rmtree(workshop / "build", ignore_errors=True)
        unfinished.touch()
        _write_sources(workshop, files)
        done = subprocess.run(
            [make, "--silent", f"-j{os.cpu_count() or 1}", *options],
            cwd=workshop,
            # The caller's MAKEFLAGS or CPATH would change the result behind the cache's back.
            env={name: os.environ[name] for name in ("PATH", "HOME", "TMPDIR") if name in os.environ},
            capture_output=True,
            text=True,
            errors="replace",
            pass_fds=[lock.fileno()],
        )
        if done.returncode >= 0:
            unfinished.unlink()
        if done.returncode:
            raise ValueError(_explain(config, done.stderr))
        staging = Path(tempfile.mkdtemp(dir=root))
        _write_sources(staging, files)
        (staging / "make.log").write_text(done.stdout)
        for product in products:
            shutil.copy(workshop / "build" / product, staging)
        folder.parent.mkdir(exist_ok=True)
        try:
            staging.rename(folder)
        except OSError:
            shutil.rmtree(staging)
            if not folder.is_dir():  # otherwise a build of another copy of these sources came first
                raise
    return folder


def _prune(root: Path) -> None:
    for folder in [f for kind in ("images", "objects", "results") for f in root.glob(f"{kind}/{_ENTRY}")]:
        with suppress(FileNotFoundError):  # another build may be pruning too
            if time.time() - folder.stat().st_mtime > _KEEP_SECONDS:
                shutil.rmtree(folder)


def _harness_options(config: Config, files: dict[str, bytes]) -> list[str]:
    suffix = "_operations.c"
    offered = [Path(name).name.removesuffix(suffix) for name in files if name.endswith(suffix)]
    chosen = sorted(set(config.operations or ()))
    for name in chosen:
        if name not in offered:
            raise ValueError(f"operations must be among {', '.join(offered)}, not {name!r}")
    options = [f"SCHEME={config.scheme}", f"PLATFORM={config.platform}"]
    return options if config.operations is None else [*options, f"OPERATIONS={' '.join(chosen)}"]


def _explain(config: Config, errors: str) -> str:
    if "does not fit" in errors or "`SRAM'" in errors:
        return (
            f"{config.scheme} at {config.shares} shares does not fit the STM32F4's 128 KiB of SRAM: "
            "use fewer shares, or leave out the signer's operations"
        )
    return f"the firmware did not build:\n{errors.strip()}"


def _read_sources(folder: Path) -> dict[str, bytes]:
    paths = [folder / "Makefile", *sorted(folder.rglob("*"))]
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in paths
        if path.name == "Makefile" or path.suffix in (".c", ".h", ".S", ".inc", ".ld")
    }


def _write_sources(folder: Path, files: dict[str, bytes]) -> None:
    """Make the folder's sources these, touching only those that differ."""
    present = _read_sources(folder) if (folder / "Makefile").exists() else {}
    for name in present.keys() - files.keys():
        (folder / name).unlink()
    for name, data in files.items():
        if present.get(name) != data:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
