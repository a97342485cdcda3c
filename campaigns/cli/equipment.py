"""The commands that start a project, build firmware and tend the bench."""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ... import campaigns as lab
from .command import FIRMWARE, Reply, Status, command, option

SCOPE = {"--serial-number": option("which scope, where several are plugged in")}


@command("new", {"folder": option("where to write it; no file is overwritten", Path, metavar="DIR")})
def _new(folder: Path) -> Reply:
    """Write a starter project: a masked gadget with its build, campaign, regression suite and CI workflow."""
    files = lab.new(folder)
    first = ["masklab", "run", str(folder / "campaign.toml"), "--out", str(folder / "out" / "run")]
    return Reply({"files": files}, "\n".join([*map(str, files), f"Next: {shlex.join(first)}"]))


@command(
    "build", {"--out": option("the folder for the products (build/firmware)", Path, metavar="DIR")} | FIRMWARE
)
def _build(**options: Any) -> Reply:
    """Build the firmware: an ELF, a HEX file, and the static library with its header."""
    from ..building import headers

    built = lab.build(**options)
    header = built.library.with_name(headers(options.get("scheme", "ml-dsa-44"))[-1])
    paths = built.elf, built.hex, built.library, header
    return Reply({**asdict(built), "header": header}, "\n".join(map(str, paths)))


@command("flash", FIRMWARE | SCOPE)
def _flash(**options: Any) -> Reply:
    """Build the firmware and write it to the ChipWhisperer's target."""
    image = lab.flash(**options)
    return Reply(image, f"The target runs the image with SHA-256 {image.sha256}.")


@command("doctor", SCOPE)
def _doctor(serial_number: str | None = None) -> Reply:
    """Check the toolchain, USB permissions, the scope, its clock, the target and its RNG."""
    checks = lab.doctor(serial_number)
    lines = [
        f"{c.status:8}{c.name}: {c.detail}" + (f"\n{'':8}{c.remedy}" if c.remedy else "") for c in checks
    ]
    healthy = all(check.status == "ok" for check in checks)
    return Reply({"checks": checks}, "\n".join(lines), Status.HELD if healthy else Status.INCONCLUSIVE)
