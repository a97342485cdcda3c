"""The commands of leakage regression."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ... import campaigns as lab
from .command import CLUSTER, SETTINGS, Reply, Status, command, option, switch

if TYPE_CHECKING:
    from ...reports.regression import Commit, Comparison

STATUSES = {"passed": Status.HELD, "regressed": Status.BROKEN, "inconclusive": Status.INCONCLUSIVE}
SUITE = "the suite's file (regression/commit.toml)"
ONLY = {"--only": option("only the runs with this in their names; * matches anything", action="append")}


@command(
    "regress",
    {
        "suite": option(SUITE, Path, nargs="?"),
        "--out": option("the folder for the reports (out/regression)", Path, metavar="DIR"),
        "--baseline": option("the baseline (NAME.baseline.json, beside NAME.toml)", Path, metavar="FILE"),
        "--accept": switch("make these results the baseline, leaks included"),
        "--fresh": switch("run again what the cache holds"),
        "--jobs": option("how many runs at once (as cores and memory allow)", int, metavar="N"),
        "--markdown": switch("print the Markdown summary, with its table of verdicts"),
        "--seed": SETTINGS["--seed"],
    }
    | ONLY
    | CLUSTER,
)
def _regress(out: Path = Path("out/regression"), markdown: bool = False, **options: Any) -> Reply:
    """Run a suite of campaigns, and fail on whatever is worse than in its baseline."""
    from ...reports import gate_text

    gate = lab.regress(out=out, progress=True, each=_announce, **options)
    refusal = "Nothing was accepted, since a run is in doubt.\n" * ("accept" in options and not gate.accepted)
    text = f"{gate_text.summary(gate)}\n{refusal}Report: {out / 'report.html'}"
    status = Status.HELD if gate.accepted else STATUSES[gate.outcome]
    return Reply(gate, gate_text.markdown(gate).rstrip() if markdown else text, status)


@command(
    "bisect",
    {
        "good": option("a commit without the leak"),
        "bad": option("a later commit with it"),
        "--suite": option(SUITE, Path),
    }
    | ONLY,
)
def _bisect(**options: Any) -> Reply:
    """Name the commit that brought a leak, or another regression. The work tree is left alone."""
    from ...reports.gate_text import change_lines
    from ...reports.wording import printable

    found = lab.bisect(progress=True, each=_announce_at, **options)
    lead = (
        "The first bad commit is"
        if found.commit
        else "Some commits cannot be tested. The first bad one is among"
    )
    commits = [f"    {commit.id} {commit.subject}" for commit in found.suspects]
    lines = [lead, *commits, f"It shows in {found.run}:", *change_lines(found.changes)]
    return Reply(
        found, "\n".join(map(printable, lines)), Status.HELD if found.commit else Status.INCONCLUSIVE
    )


@command(
    "history",
    {
        "first": option("the oldest commit"),
        "last": option("the newest (HEAD)", nargs="?"),
        "--suite": option(SUITE, Path),
        "--out": option("the folder for the page (out/history)", Path, metavar="DIR"),
    }
    | ONLY,
)
def _history(out: Path = Path("out/history"), **options: Any) -> Reply:
    """Run a suite over a range of commits, and draw its verdicts, cycles and RAM."""
    past = lab.history(out=out, progress=True, each=_announce_at, **options)
    ran = any(run.after for step in past.steps for run in step.runs)
    return Reply(past, f"History: {out / 'history.html'}", Status.HELD if ran else Status.INCONCLUSIVE)


def _announce(run: "Comparison", prefix: str = "") -> None:
    from ...reports.gate_text import run_line

    print(prefix + run_line(run), file=sys.stderr)


def _announce_at(commit: "Commit", run: "Comparison") -> None:
    _announce(run, f"{commit.id[:12]}  ")
