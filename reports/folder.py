"""A report's folder: `results.json`, `report.html` and, after a leakage test, `t.npy`."""

import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from . import pages
from .attack import AttackResults, Correlations
from .results import Curves, Results
from .stored import AnyResults, decode, encode
from .sweep import SweepResults

Folder = str | os.PathLike[str]

RESULTS = "results.json"
REPORT = "report.html"
T_VALUES = "t.npy"
INDEX = "index.html"
PREVIOUS = "previous-"


def set_aside(folder: Folder, *inputs: Folder, names: Sequence[str] = (RESULTS, REPORT, T_VALUES)) -> None:
    """Rename an earlier report before a run, so that one which fails neither leaves it standing nor loses it.

    `inputs` are the files that the run reads.
    """
    t = Path(folder, T_VALUES)
    foreign = not Path(folder, RESULTS).exists() or t.resolve() in [Path(each).resolve() for each in inputs]
    if T_VALUES in names and t.exists() and foreign:
        raise ValueError(f"{t} would be overwritten by the report: choose another folder for it")
    for name in reversed(names):
        if Path(folder, name).is_file():
            Path(folder, name).replace(Path(folder, PREVIOUS + name))


def write(results: Results, curves: Curves, folder: Folder) -> Path:
    """Write the report of a leakage test, and return the path of its page."""
    if results.verdict == "not-detected" and (objection := _objection_to_passing(results)):
        raise ValueError(f"cannot report that no leakage was detected: {objection}")
    return _write_report(Path(folder), results, pages.leakage_test(results, curves), curves.t)


def write_attack(results: AttackResults, correlations: Correlations, folder: Folder) -> Path:
    """Write the report of a correlation attack, and return the path of its page."""
    return _write_report(Path(folder), results, pages.attack(results, correlations))


def write_sweep(results: SweepResults, folder: Folder) -> Path:
    """Write the report of an order sweep, and return the path of its page."""
    if results.verdict == "not-detected" and {cell.verdict for cell in results.cells} != {"not-detected"}:
        raise ValueError("cannot report that no leakage was detected: not every cell of the sweep says so")
    return _write_report(Path(folder), results, pages.sweep(results))


def write_index(folder: Folder) -> Path:
    """Write a page that lists every report below `folder`, and return its path."""
    root = Path(folder)
    reports: dict[str, AnyResults] = {}
    unreadable: dict[str, str] = {}
    for path in sorted(root.rglob(RESULTS)):
        name = path.parent.relative_to(root).as_posix()
        try:
            reports[name] = read_any(path.parent)
        except (OSError, ValueError) as error:
            unreadable[name] = str(error).replace(str(path), RESULTS)
    publish(root, {INDEX: pages.index(reports, unreadable).encode()})
    (root / (PREVIOUS + INDEX)).unlink(missing_ok=True)
    return root / INDEX


def read(folder: Folder) -> Results:
    """The results of the leakage test in `folder`."""
    results = read_any(folder)
    if not isinstance(results, Results):
        raise ValueError(f"{folder} holds the report of an attack or a sweep, not of a leakage test")
    return results


def read_any(folder: Folder) -> AnyResults:
    """The results in `folder`, of a leakage test, an attack or a sweep."""
    path = Path(folder) / RESULTS
    try:
        return decode(path.read_bytes())
    except (ValueError, msgspec.DecodeError) as error:
        raise ValueError(f"cannot read {path}: {error}") from None


def _objection_to_passing(results: Results) -> str | None:
    leaking = [test.order for test in results.tests if test.leaks] + [f.order for f in results.findings]
    shown = set(range(1, min(results.tested_order, results.claimed_order) + 1))
    objections = {
        "nothing was tested": not (results.tests and results.traces and results.samples),
        "an order has no test": not shown <= {test.order for test in results.tests},
        "a control failed": not all(control.passed for control in results.controls),
        "the results hold doubts": bool(results.doubts),
        "a claimed order leaks": any(order <= results.claimed_order for order in leaking),
    }
    return next((objection for objection, holds in objections.items() if holds), None)


def _write_report(folder: Path, results: AnyResults, page: str, t: NDArray[Any] | None = None) -> Path:
    arrays = {} if t is None else {T_VALUES: t}
    publish(folder, {**arrays, REPORT: page.encode(), RESULTS: encode(results)})
    for name in RESULTS, REPORT, T_VALUES:
        (folder / (PREVIOUS + name)).unlink(missing_ok=True)
    return folder / REPORT


def publish(folder: Path, files: dict[str, bytes | NDArray[Any]]) -> None:
    """Write all the files aside, then move them into place in order, so a failure replaces none."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".writing-", dir=folder) as aside:
        for name, content in files.items():
            if isinstance(content, bytes):
                Path(aside, name).write_bytes(content)
            else:
                np.save(Path(aside, name), content)
        for name in files:
            Path(aside, name).replace(folder / name)
