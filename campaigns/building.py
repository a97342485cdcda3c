"""`masklab build` and `masklab flash`: the image with every operation of a scheme."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import TypedDict, Unpack

from ..capture import chipwhisperer
from ..target import build as builder
from ..target.build import SOURCES, Config, Image, family_of
from .definition.campaign import scheme_named


class BuildOptions(TypedDict, total=False):
    scheme: str
    shares: int
    compiler: str
    optimisation: str
    gadgets: str
    low_memory: bool


def build(out: str | Path = "build/firmware", **options: Unpack[BuildOptions]) -> Image:
    """Build the image with every operation, and put its ELF, HEX file, library and headers in `out`."""
    image = _whole_image(options)
    Path(out).mkdir(parents=True, exist_ok=True)
    for header in headers(options.get("scheme", Config.scheme)):
        shutil.copy(image.elf.parent / "include" / header, out)
    elf, hex, library = (Path(shutil.copy(path, out)) for path in (image.elf, image.hex, image.library))
    return replace(image, elf=elf, hex=hex, library=library)


def headers(scheme: str) -> list[str]:
    """The library's public headers, the one for a program to include last."""
    family = family_of(scheme_named(scheme))
    return [name for name in ("masklab.h", f"masklab_{family}.h") if (SOURCES / "include" / name).is_file()]


def flash(*, serial_number: str | None = None, **options: Unpack[BuildOptions]) -> Image:
    """Build the image with every operation, write it to the ChipWhisperer's target and see it boot."""
    image = _whole_image(options)
    chipwhisperer.flash(image.elf, image.hex, serial_number)
    return image


def _whole_image(options: BuildOptions) -> Image:
    options["scheme"] = scheme_named(options.get("scheme", Config.scheme))
    return builder.build(Config(**options))
