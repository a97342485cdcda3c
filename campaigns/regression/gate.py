"""`masklab regress`: a suite against its committed baseline."""

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import msgspec

from ...reports.folder import publish
from ...reports.gate_pages import GATE_FILES, write_gate
from ...reports.regression import Change, Comparison, Gate, Record, worst_outcome
from ..cluster import Cluster
from ..definition.spelling import read_text
from .compare import compare
from .jobs import spread
from .measure import with_faint_leaks
from .suite import Entry, load_suite, picked

BASELINE_FORMAT = 1
NO_BASELINE = Change("doubt", "The baseline has no such run: look at it, then use --accept.")
DROPPED = Change("coverage", "The baseline has this run, and the suite does not.")


class Baseline(msgspec.Struct):
    format: int
    runs: dict[str, msgspec.Raw]


def regress(
    suite: str | Path | None = None,
    out: str | Path = "out/regression",
    *,
    baseline: str | Path | None = None,
    accept: bool = False,
    only: Sequence[str] = (),
    seed: int | None = None,
    fresh: bool = False,
    jobs: int | None = None,
    progress: bool = False,
    cluster: Cluster = None,
    each: Callable[[Comparison], None] = lambda _: None,
) -> Gate:
    """Run a suite, hold it to its baseline, and write the summaries and the report to `out`.

    >>> regress("regression/commit.toml", only=["mldsa/keccak"]).outcome  # doctest: +SKIP
    'passed'

    The baseline of `NAME.toml` is `NAME.baseline.json`. `accept` rewrites it, unless a run is in doubt.
    `only` picks runs by parts of their names, and `fresh` ignores the cache. `jobs` says how many runs of
    built-in firmware go at once. `each` gets each run as it ends.
    """
    for name in GATE_FILES:  # an earlier pass must not outlive a run that ends in an error
        Path(out, name).unlink(missing_ok=True)
    loaded = load_suite(suite, seed)
    path = Path(baseline or loaded.path.with_suffix(".baseline.json"))
    records, entries = _read_baseline(path), loaded.chosen(only)
    Path(out).mkdir(parents=True, exist_ok=True)

    margins, root = loaded.margins, loaded.root

    def held(entry: Entry, progress: bool) -> Comparison:
        before = records.get(entry.name)
        return compare(entry, before, margins, root, fresh=fresh, progress=progress, cluster=cluster)

    ended = {}
    with closing(spread(held, entries, jobs if cluster is None else 1, progress=progress)) as ending:
        for run in ending:
            if run.before is None and not accept:
                run.changes.append(NO_BASELINE)
            ended[run.name] = run
            each(run)
    runs = [ended[entry.name] for entry in entries]
    in_suite = {entry.name for entry in loaded.entries}
    dropped = [name for name in picked(sorted({*records, *in_suite}), only) if name not in in_suite]
    runs += [Comparison(name=name, before=records[name], after=None, changes=[DROPPED]) for name in dropped]

    accepted = accept and not any(
        change.kind in ("doubt", "control") for run in runs for change in run.changes
    )
    if accepted:
        for entry, run in zip(entries, runs, strict=False):
            assert run.after
            records[entry.name] = with_faint_leaks(entry, run.after, progress=progress, cluster=cluster)
        _write_baseline(path, {name: records[name] for name in records.keys() - dropped})
    gate = Gate(
        suite=loaded.name,
        outcome=worst_outcome(runs),
        runs=runs,
        left_out=len(loaded.entries) - len(entries),
        accepted=accepted,
    )
    write_gate(gate, Path(out))
    return gate


def _read_baseline(path: Path) -> dict[str, Record]:
    if not path.exists():
        return {}
    try:
        stored = msgspec.json.decode(read_text(path), type=Baseline)
        if stored.format != BASELINE_FORMAT:
            raise ValueError(f"it has format {stored.format}, and this masklab reads {BASELINE_FORMAT}")
        return {name: msgspec.json.decode(raw, type=Record) for name, raw in stored.runs.items()}
    except (ValueError, msgspec.DecodeError) as error:
        raise ValueError(f"cannot read {path}: {error}; restore it, or delete it and accept anew") from None


def _write_baseline(path: Path, records: dict[str, Record]) -> None:
    """Sorted, with a line for each leak and each figure, so that a diff shows what was accepted."""
    runs = {name: msgspec.Raw(msgspec.json.encode(records[name])) for name in sorted(records)}
    text = msgspec.json.format(msgspec.json.encode(Baseline(BASELINE_FORMAT, runs)), indent=1)
    publish(path.parent, {path.name: text + b"\n"})
