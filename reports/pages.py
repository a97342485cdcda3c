"""The HTML pages: which plots each has, and the frame that they share."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib import resources
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import wording
from .attack import DRAWN_PARTS, AttackResults, Correlations
from .findings import group_findings
from .plots import Plot, Series, Sheet, clip, numbers
from .results import INFINITE_T, Curves, Results, Site
from .stored import AnyResults
from .sweep import Cell, SweepResults

if TYPE_CHECKING:
    from jinja2 import Environment

# What keeps a page under 10 MB. `results.json` and `t.npy` hold everything.
PAGE_BYTES = 9_000_000
POINTS = 160_000
FINDING_ROWS = 800
DETAIL_SAMPLES = 24
"""So many samples on each side of a listed finding are never thinned."""

_URGENCY = ("bad", "doubt", "partial", "good")
_INFINITE = " A dot at the edge is infinite: there the classes are different constants."


def leakage_test(results: Results, curves: Curves) -> str:
    groups = group_findings(results)

    def page(sheet: Sheet) -> str:
        rows = max(1, FINDING_ROWS * sheet.points // POINTS)
        shown = groups[: max(1, rows // 4)]
        each = rows // max(1, len(shown))
        listed = [(group, group.by_instruction()[:each]) for group in shown]
        detail = [
            sample + step
            for _, instructions in listed
            for findings in instructions
            for sample in findings[0].samples[:1]
            for step in range(-DETAIL_SAMPLES, DETAIL_SAMPLES + 1)
        ]
        _plot_samples(sheet, results, curves, detail)
        _plot_growth(sheet, results)
        return _render("leakage_test.html", results, sheet, listed=listed, unlisted=groups[len(shown) :])

    return _fitted(page, curves.sites, curves.site_of)


def attack(results: AttackResults, correlations: Correlations) -> str:
    def page(sheet: Sheet) -> str:
        _plot_correlations(sheet, results, correlations)
        _plot_progress(sheet, results)
        return _render("attack.html", results, sheet)

    return _fitted(page, correlations.sites, correlations.site_of)


def sweep(results: SweepResults) -> str:
    cells = sorted(results.cells, key=lambda cell: cell.noise)
    tables: dict[float, dict[tuple[str, int], Cell]] = defaultdict(dict)
    lines: dict[str, list[Cell]] = defaultdict(list)
    for cell in cells:
        tables[cell.noise][cell.gadget, cell.shares] = cell
        if cell.verdict != "inconclusive" and cell.traces:
            lines[f"{cell.gadget}, {wording.counted(cell.shares, 'share')}"].append(cell)
    sheet = Sheet(POINTS)
    if lines:
        sheet.plots["noise"] = Plot(
            title="Traces needed against noise",
            x_label="noise σ",
            y_label="traces of one fixed value",
            log_y=True,
            series=[
                Series(
                    name,
                    [cell.noise for cell in line],
                    [cell.traces_needed or cell.traces // cell.fixed_values for cell in line],
                    markers=True,
                    unreached=[cell.lowest_leaking_order is None for cell in line],
                )
                for name, line in lines.items()
            ],
            caption="A hollow point is a lower bound: nothing was detected up to that many traces. "
            "Inconclusive runs are left out.",
        )
    return _render("sweep.html", results, sheet, tables=tables)


def index(reports: Mapping[str, AnyResults], unreadable: Mapping[str, str]) -> str:
    kinds = defaultdict(list)
    for folder, results in sorted(reports.items(), key=lambda item: _URGENCY.index(_tone(item[1]))):
        kinds[results.__struct_config__.tag].append((folder, results))
    return environment().get_template("index.html").render(kinds=kinds, unreadable=unreadable)


def _plot_samples(sheet: Sheet, results: Results, curves: Curves, detail: Sequence[int]) -> None:
    orders, samples = curves.t.shape
    thresholds = {(test.order, test.variate): test.threshold for test in reversed(results.tests)}
    run = sheet.run_length(orders + len(curves.statistics), samples)

    def add(name: str, title: str, label: str, series: Series, threshold: float | None) -> None:
        sheet.plots[name] = Plot(
            title=title,
            x_label="sample",
            y_label=label,
            series=[series],
            threshold=threshold,
            two_sided=label == "t",
            over_samples=True,
            caption=_thinning(run) + (_INFINITE if {INFINITE_T, -INFINITE_T} & set(series.y) else ""),
        )

    for order, t in enumerate(curves.t if samples else (), 1):
        series = sheet.curve("t", t, run, 2, detail)
        add(
            f"samples-t{order}",
            f"Welch's t of single samples, order {order}",
            "t",
            series,
            thresholds.get((order, 1)),
        )
    for number, statistic in enumerate(curves.statistics if samples else ()):
        series = sheet.curve(statistic.name, statistic.values, run, 6)
        add(f"samples-statistic{number}", statistic.name, statistic.name, series, statistic.threshold)
    if curves.pairs is not None and curves.pairs.t.size:
        sheet.plots["pairs"] = Plot(
            title="Second-order |t| over pairs of samples",
            x_label="sample",
            y_label="sample",
            grid=sheet.grid(curves.pairs),
            threshold=thresholds.get((2, 2)),
            caption="Each cell shows its strongest pair. Blank cells hold no tested pair.",
        )


def _plot_growth(sheet: Sheet, results: Results) -> None:
    growths = {case.name: [point for point in case.growth if point[0] > 0] for case in results.cases}
    infinite = {name for name, growth in growths.items() if any(t >= INFINITE_T for _, t in growth)}
    series = [
        Series(
            clip(name) + " (∞)" * (name in infinite),
            [traces for traces, _ in growth],
            numbers([t for _, t in growth], 2),
            markers=True,
        )
        for name, growth in growths.items()
        if growth
    ]
    if series:
        sheet.plots["growth"] = Plot(
            title="First-order max |t| against traces",
            x_label="traces of the case",
            y_label="max |t|",
            series=series,
            threshold=next((test.threshold for test in results.tests if test.order == 1), None),
            log_x=True,
            caption="A real leak grows with the square root of the number of traces; chance stays level."
            + _INFINITE * bool(infinite),
        )


def _plot_correlations(sheet: Sheet, results: AttackResults, correlations: Correlations) -> None:
    best = correlations.best[:DRAWN_PARTS]
    if best.size:
        run = sheet.run_length(*best.shape)
        some = f"The first {len(best)} parts are drawn. " if len(best) < len(results.parts) else ""
        sheet.plots["correlation"] = Plot(
            title="Correlation of each part's best guess",
            x_label="sample",
            y_label="correlation",
            series=[
                sheet.curve(part.name, curve, run, 4, columns=correlations.columns)
                for part, curve in zip(results.parts, best, strict=False)
            ],
            over_samples=True,
            caption=some + _thinning(run),
        )


def _plot_progress(sheet: Sheet, results: AttackResults) -> None:
    for measure, title, label in (
        ("key_rank", "Key rank", "log₂ of the key's rank"),
        ("guessing_entropy", "Guessing entropy", "log₂ of a part's mean rank"),
        ("success_rate", "Success rate", "fraction of parts ranked first"),
    ):
        steps = [step for step in results.progress if getattr(step, measure) is not None and step.traces]
        if steps:
            values = numbers([getattr(step, measure) for step in steps], 3)
            sheet.plots[f"progress-{measure}"] = Plot(
                title=f"{title} against traces",
                x_label="traces",
                y_label=label,
                series=[Series(title.lower(), [step.traces for step in steps], values, markers=True)],
                log_x=True,
            )


def _thinning(run: int) -> str:
    return f"Thinned to the lowest and the highest of every {run:,} samples." if run > 2 else ""


def _fitted(page: Callable[[Sheet], str], sites: Sequence[Site], site_of: NDArray[np.int32] | None) -> str:
    """The most detailed page that is small enough: long names leave less room for points."""
    points = POINTS
    while len((text := page(Sheet(points, sites, site_of))).encode()) > PAGE_BYTES and points > POINTS // 64:
        points //= 2
    return text


def _tone(results: AnyResults | Cell) -> str:
    """The colour of a verdict. A recovered key is bad news for the target; a failed attack proves little."""
    if isinstance(results, AttackResults):
        return "bad" if results.confirmed else "partial"
    if results.verdict != "not-detected":
        return "bad" if results.verdict == "leakage" else "doubt"
    if isinstance(results, Results):
        return "good" if results.claimed_order and not results.partial else "partial"
    if isinstance(results, Cell):
        return "good" if results.lowest_leaking_order else "partial"
    return "partial" if results.partial else "good"


def _render(template: str, results: AnyResults, sheet: Sheet, **context: Any) -> str:
    return environment().get_template(template).render(results=results, sheet=sheet, **context)


@cache
def environment() -> "Environment":
    import jinja2  # slow to import, and most commands write no page

    folder = resources.files(__package__)
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (folder / "templates" / name).read_text("utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    script = (folder / "static" / "plot.js").read_text("utf-8")
    environment.globals.update(
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=(folder / "static" / "page.css").read_text("utf-8"),
        wording=wording,
    )
    environment.filters.update(
        clip=clip,
        tone=_tone,
        thousands="{:,}".format,
        address="{:08x}".format,
        t=wording.t_text,
        percent=wording.percent,
        place=wording.place,
        counted=wording.counted,
    )
    return environment
