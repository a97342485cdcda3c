"""The commands that run campaigns and analyse traces."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ... import campaigns as lab
from .attack import attack_status
from .command import (
    CAMPAIGN,
    CLUSTER,
    ENGINE,
    ORDER,
    OUT,
    OVERWRITE,
    PROCESSING,
    SETTINGS,
    TRACES,
    VERDICTS,
    Reply,
    Status,
    command,
    integers,
    numbers,
    option,
    reported,
    switch,
    take_processing,
)

if TYPE_CHECKING:
    from ...reports.stored import AnyResults


@command("list", {})
def _list() -> Reply:
    """List the built-in campaigns and operations."""
    listing = lab.listing()
    width = max(map(len, listing.campaigns))
    lines = [f"  {name:{width}}  {title}" for name, title in listing.campaigns.items()]
    return Reply(
        listing, "\n".join(["Campaigns", *lines, "Operations", *(f"  {op}" for op in listing.operations)])
    )


@command("run", CAMPAIGN | OUT | ORDER | SETTINGS | CLUSTER)
def _run(campaign: str, out: Path, **options: Any) -> Reply:
    """Build, capture, analyse and report. Options override the campaign's file."""
    from ...reports.attack import AttackResults

    results = lab.run(campaign, out, progress=True, **options)
    if isinstance(results, AttackResults):
        return reported(results, out, attack_status(results))
    return reported(results, out, VERDICTS[results.verdict])


@command(
    "suite",
    {"campaigns": option("by default, five ML-DSA gadgets", nargs="*")} | OUT | ORDER | SETTINGS | CLUSTER,
)
def _suite(campaigns: list[str], out: Path, **options: Any) -> Reply:
    """Run several campaigns, and write an index of their reports."""
    results = lab.suite(campaigns, out, progress=True, each=_announce, **options)
    verdicts = {each.campaign: each.verdict for each in results}
    statuses = {VERDICTS[verdict] for verdict in verdicts.values()}
    partial = [each.campaign for each in results if each.verdict == "not-detected" and each.partial]
    lines = [
        f"{name}: {verdict}{', a partial claim' * (name in partial)}" for name, verdict in verdicts.items()
    ]
    return Reply(
        {"verdicts": verdicts, "partial": partial},
        "\n".join([*lines, f"Index: {out / 'index.html'}"]),
        Status.BROKEN if Status.BROKEN in statuses else max(statuses),
    )


@command(
    "capture",
    CAMPAIGN
    | {
        "--out": option("the trace file", Path, required=True, metavar="FILE"),
        "--by-cycle": switch("sum the simulator's channels in each cycle, as a scope would see them"),
    }
    | OVERWRITE
    | SETTINGS,
)
def _capture(campaign: str, out: Path, **options: Any) -> Reply:
    """Capture a campaign into a file. The same command resumes an interrupted capture."""
    described = lab.capture(campaign, out, progress=True, **options)
    return Reply(described, str(described))


@command("info", TRACES)
def _info(traces: Path) -> Reply:
    """Describe a trace file: ours, ChipWhisperer, ETS, TRS, lascar, .npy or .npz."""
    described = lab.info(traces)
    return Reply(described, str(described))


@command(
    "convert", TRACES | {"destination": option("a .h5, .ets, .trs, .npy or .npz file", Path)} | OVERWRITE
)
def _convert(traces: Path, destination: Path, overwrite: bool = False) -> Reply:
    """Convert a trace file to another format."""
    described = lab.convert(traces, destination, overwrite=overwrite)
    return Reply(described, str(described))


@command(
    "sweep",
    {"campaigns": option("by default, three ML-DSA gadgets", nargs="*")}
    | OUT
    | ORDER
    | SETTINGS
    | CLUSTER
    | {
        "--shares": option("the share counts (2,3)", integers, dest="share_counts", metavar="A,B,…"),
        "--noise": option("the levels of noise (0)", numbers, dest="noises", metavar="A,B,…"),
    },
)
def _sweep(campaigns: list[str], out: Path, **options: Any) -> Reply:
    """Find each gadget's lowest leaking order, and the traces that it takes, by share count and noise."""
    results = lab.sweep(campaigns, out, progress=True, each=_announce, **options)
    return reported(results, out, VERDICTS[results.verdict])


@command(
    "tvla",
    TRACES
    | OUT
    | {flag: ORDER[flag] for flag in ("--order", "--tuples", "--points")}
    | {
        "--pairs": ORDER["--window"],
        "--groups": option("each trace's class, 0 or 1: a .npy file, or file.py:function of the metadata"),
        "--chi2": switch("add the χ² test"),
        "--snr": option("add the SNR for a byte of the metadata", metavar="NAME:INDEX"),
    }
    | ENGINE
    | PROCESSING
    | CLUSTER,
)
def _tvla(traces: Path, out: Path, **options: Any) -> Reply:
    """Test a trace file for leakage."""
    results = lab.tvla(traces, out, progress=True, processing=take_processing(options), **options)
    return reported(results, out, VERDICTS[results.verdict])


def _announce(results: "AnyResults") -> None:
    from ... import reports

    print(reports.summary(results), end="\n\n", file=sys.stderr)
