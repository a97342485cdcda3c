"""`masklab run`: build, capture, analyse and report."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from .. import reports
from ..reports.attack import AttackResults
from ..reports.folder import INDEX
from ..reports.results import Control, Curves, Results
from .cluster import Cluster
from .definition.campaign import Options, builtin_campaigns, load
from .definition.firmware import builtin_operations
from .definition.tables import read_toml
from .evaluation.assessment import Scope
from .evaluation.controls import masks_off_control
from .evaluation.tally import INTERRUPTED, Acquisition
from .evaluation.verdict import assess
from .sources.bench import Bench
from .sources.measured import open_bench

MAIN_GADGETS = (
    "mldsa/btoaq-carry",
    "mldsa/btoaq-delta",
    "mldsa/decompose",
    "mldsa/zero-test",
    "mldsa/keccak",
)


def run(
    campaign: str | Path,
    out: str | Path,
    *,
    progress: bool = False,
    cluster: Cluster = None,
    **options: Unpack[Options],
) -> Results | AttackResults:
    """Run a built-in campaign or a TOML file, and write its report to the folder `out`.

    >>> run("mldsa/decompose", "out/decompose", shares=3, order=1, model="value").verdict  # doctest: +SKIP
    'not-detected'

    `cluster` is the address of a Dask scheduler, or a client, whose workers then simulate the traces.
    Bad input raises ValueError. Ctrl-C ends the capture early, and what was captured is still reported.
    """
    settings = load(campaign, **options)
    if settings.attack and cluster is not None:
        raise ValueError("a cluster runs leakage tests, not attacks")
    reports.set_aside(out)
    if settings.attack:
        from .attacks.signatures import run_attack

        return run_attack(settings, Path(out), progress=progress)
    with open_bench(settings) as bench:
        return evaluate(bench, Path(out), progress=progress, cluster=cluster)


def evaluate(bench: Bench, out: Path, *, progress: bool, cluster: Cluster = None) -> Results:
    out.mkdir(parents=True, exist_ok=True)
    results, curves = assessed(bench, progress=progress, cluster=cluster)
    reports.write(results, curves, out)
    return results


def assessed(bench: Bench, *, progress: bool, cluster: Cluster = None) -> tuple[Results, Curves]:
    def controls(acquisition: Acquisition) -> list[Control]:
        return [masks_off_control(bench, acquisition)] if bench.subject.masks else []

    settings = bench.campaign.run
    scope = Scope(bench.campaign.tested_order, settings.tuples, settings.window, settings.points)
    return assess(bench, scope, progress=progress, cluster=cluster, controls=controls)


def folder_names(campaigns: Sequence[str | Path]) -> list[str]:
    if attacks := [campaign for campaign in campaigns if load(campaign).attack]:
        raise ValueError(f"{attacks[0]} is an attack, not a leakage test: use `masklab run`")
    names = [re.sub(r"[^\w-]+", "-", load(campaign).name) for campaign in campaigns]
    if len(set(names)) < len(names):
        raise ValueError("two of the campaigns have the same name, and so would their reports")
    return names


def suite(
    campaigns: Sequence[str | Path],
    out: str | Path,
    *,
    progress: bool = False,
    cluster: Cluster = None,
    each: Callable[[Results], None] = lambda _: None,
    **options: Unpack[Options],
) -> list[Results]:
    """Run campaigns, or else five ML-DSA gadgets, each into a folder of `out`, and write `index.html`.

    `each` is called with the results of each campaign as it ends.
    """
    chosen = list(campaigns or MAIN_GADGETS)
    runs = {
        Path(out, name): load(one, **options) for one, name in zip(chosen, folder_names(chosen), strict=True)
    }
    reports.set_aside(out, names=[INDEX])
    for folder in runs:
        reports.set_aside(folder)
    done = []
    for folder, settings in runs.items():
        with open_bench(settings) as bench:
            done.append(evaluate(bench, folder, progress=progress, cluster=cluster))
        reports.write_index(Path(out))
        each(done[-1])
        if INTERRUPTED in done[-1].doubts:
            break
    return done


@dataclass(frozen=True)
class Listing:
    campaigns: dict[str, str]
    """Titles by name."""
    operations: list[str]


def listing() -> Listing:
    """The built-in campaigns, and the operations that a campaign can name without an ELF."""
    titles = {name: read_toml(path)["title"] for name, path in builtin_campaigns().items()}
    return Listing(titles, sorted(builtin_operations()))
