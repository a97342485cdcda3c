"""Results in words: what was shown, and no more."""

import re
from collections.abc import Sequence
from pathlib import Path

from .attack import AttackResults
from .findings import group_findings, is_expected
from .results import INFINITE_T, Finding, Results, Site, Test, Value
from .stored import AnyResults
from .sweep import Cell, SweepResults

PARTIAL = ": a partial claim"
SUMMARY_GROUPS = 5
SUMMARY_KEY_DIGITS = 64


def headline(results: AnyResults) -> str:
    """The verdict in a few words."""
    if isinstance(results, AttackResults):
        return {True: "Key recovered", False: "Key not recovered", None: "Key not confirmed"}[
            results.confirmed
        ]
    if results.verdict == "inconclusive":
        return "Inconclusive"
    if isinstance(results, SweepResults):
        if results.verdict == "leakage":
            masked = any(cell.verdict == "leakage" and cell.shares > 1 for cell in results.cells)
            return f"Leakage detected {'below the number of shares' if masked else 'without masking'}"
        return f"No leakage detected below the number of shares{PARTIAL if results.partial else ''}"
    if results.verdict == "leakage":
        order = _leaking_order(results)
        found = f"Leakage detected at order {order}" if order else "Timing leakage detected"
        return found if results.masks else f"{found} (masks off)"
    shown = min(results.tested_order, results.claimed_order)
    if shown == 0:
        return "No masking is claimed"
    partial = PARTIAL if results.partial else ""
    limits = [f"on some of the {_tuples(test)}" for test in results.incomplete[:1]]
    limits += ["under the value model"] * (results.model == "value")
    limits += [f"at a noise of σ = {results.noise:g}"] if results.noise else []
    return ", ".join([f"No leakage detected {_up_to(shown)}{partial}", *limits])


def statement(results: AnyResults) -> str:
    """The verdict in full: what was shown, with how many traces, under which model, and its limits."""
    return " ".join(sentences(results))


def sentences(results: AnyResults) -> list[str]:
    if isinstance(results, AttackResults):
        return _attack_sentences(results)
    if isinstance(results, SweepResults):
        return _sweep_sentences(results)
    match results.verdict:
        case "leakage":
            said = _leakage_sentences(results)
        case "inconclusive":
            said = [f"The run, with {_evidence(results)}, is inconclusive: it does not support the claim."]
        case "not-detected":
            said = _passing_sentences(results)
    return said + _strongest_finding(results) + results.doubts + _disagreements(results)


def summary(results: AnyResults) -> str:
    """A few lines for a terminal. Paths are relative to here, and control characters are escaped."""
    lines = [f"{results.title}: {headline(results)}", statement(results)]
    if isinstance(results, Results):
        lines += _test_lines(results)
    elif isinstance(results, SweepResults):
        lines += [
            f"  {cell.gadget}, {counted(cell.shares, 'share')}, noise {cell.noise:g}: {cell_outcome(cell)}"
            for cell in results.cells
        ]
    else:
        more = "... (whole in results.json)" if len(results.key) > SUMMARY_KEY_DIGITS else ""
        lines.append(f"  best guess: {results.key[:SUMMARY_KEY_DIGITS]}{more}")
    here = re.compile(rf"(?<!\S){re.escape(str(Path.cwd()))}/")
    return "\n".join(printable(here.sub("", line)) for line in lines)


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def t_text(t: float) -> str:
    if abs(t) >= INFINITE_T:
        return "∞" if t > 0 else "-∞"
    return f"{t:,.2f}" if abs(t) < 100 else f"{t:,.0f}"


def percent(fraction: float) -> str:
    return f"{fraction * 100:.4g}%"


def place(where: Finding | Site) -> str:
    """The source line, or failing that the address or the samples."""
    if where.file:
        return f"{where.file}:{where.line}" if where.line else where.file
    if where.address is not None:
        return f"{where.address:#010x}"
    if isinstance(where, Finding) and where.samples:
        return " and ".join(f"sample {sample:,}" for sample in where.samples)
    return "no known place"


def instruction_at(site: Site) -> str:
    return f"{site.instruction} at {place(site)}"


def provenance_of(value: Value) -> list[str]:
    sites = {"from": value.moved_by, "computed by": value.made_by}
    return [f"{verb} {instruction_at(site)}" for verb, site in sites.items() if site]


def explanation(finding: Finding) -> list[str]:
    """The values that met and where they came from, what that reveals, and the remedy: a line each."""
    met = ["; ".join([f"{value.role} {value.content}", *provenance_of(value)]) for value in finding.values]
    return [*met, *filter(None, [finding.cause]), f"Remedy: {finding.remedy}"]


def origin(simulated: bool | None) -> str:
    return {True: "simulated", False: "measured", None: "origin unknown"}[simulated]


def test_name(test: Test) -> str:
    return f"order {test.order}, {_tuples(test)}"


def _tuples(test: Test) -> str:
    return {1: "single samples", 2: "pairs", 3: "triples"}.get(test.variate, f"{test.variate}-tuples")


def test_outcome(test: Test, claimed_order: int) -> str:
    if test.leaks:
        return "leaks" if test.order <= claimed_order else "leaks, as expected"
    return "not confirmed" if abs(test.max_t) > test.threshold else "not detected"


def cell_outcome(cell: Cell) -> str:
    if cell.verdict == "inconclusive":
        return f"inconclusive with {counted(cell.traces, 'trace')}"
    if cell.lowest_leaking_order is not None:
        needed = cell.traces_needed or cell.traces // cell.fixed_values
        return f"order {cell.lowest_leaking_order} after {counted(needed, 'trace')}"
    if cell.verdict == "leakage":
        return f"timing leakage with {counted(cell.traces, 'trace')}"
    spread = f" over {cell.fixed_values:,} fixed values" if cell.fixed_values > 1 else ""
    return f"not detected up to {counted(cell.traces, 'trace')}{spread}, {_up_to(cell.tested_order)}"


def _up_to(order: int) -> str:
    return "at order 1" if order == 1 else f"at orders 1 to {order}"


def _evidence(results: Results | AttackResults) -> str:
    if results.simulated is None:
        return f"{counted(results.traces, 'trace')} of unknown origin"
    text = counted(results.traces, f"{origin(results.simulated)} trace")
    if results.model:
        text += f" under the {results.model} model"
    if results.simulated and results.noise is not None:
        text += f", at a noise of σ = {results.noise:g}" if results.noise else ", without noise"
    return text


def _leaking_order(results: Results) -> int | None:
    """The lowest leaking order, if it breaks the claim and more than the timing shows it."""
    order = results.lowest_leaking_order
    only_timing = {finding.kind for finding in results.findings} == {"timing"}
    if order is None or (only_timing and not any(test.leaks for test in results.tests)):
        return None
    return order if order <= max(results.claimed_order, 1) else None


def _leakage_sentences(results: Results) -> list[str]:
    order = _leaking_order(results)
    found = f"Leakage was detected at order {order}" if order else "Timing leakage was detected"
    said = [f"{found} with {_evidence(results)}."]
    if not results.masks:
        said.append("The masks were off, so this says nothing about the masked code.")
    elif results.claimed_order:
        said.append(f"The claim of no leakage {_up_to(results.claimed_order)} does not hold.")
    return said


def _strongest_finding(results: Results) -> list[str]:
    findings = [finding for finding in results.findings if not is_expected(finding, results)]
    if not findings:
        return []
    worst = max(findings, key=lambda finding: abs(finding.t))
    function = f" in {worst.function}" if worst.function else ""
    estimate = " (an estimate)" if worst.estimated else ""
    which = "The only finding" if len(findings) == 1 else f"The strongest of {len(findings):,} findings"
    return [f"{which} is{function} at {place(worst)}{estimate}, with |t| = {t_text(abs(worst.t))}."]


def _disagreements(results: Results | AttackResults) -> list[str]:
    return [
        f"{row.library} disagrees on {row.statistic}, by up to {row.difference:.2g}."
        for row in results.agreements
        if not row.agrees
    ]


def _passing_sentences(results: Results) -> list[str]:
    shown = min(results.tested_order, results.claimed_order)
    if shown:
        said = [f"No leakage was detected {_up_to(shown)} with {_evidence(results)}."]
    else:
        said = [f"No order of masking is claimed, so none was put to the test with {_evidence(results)}."]
    if not results.masks:
        said.append("The masks were off.")
    if shown < results.claimed_order:
        said.append(
            f"This is a partial claim: the code claims order {results.claimed_order}, "
            f"and no order above {shown} was tested."
        )
    elif results.shares is None and shown == results.tested_order:
        said.append(
            f"The file does not say how many shares there are, and no order above {shown} was tested."
        )
    said += results.untested
    for order in range(1, shown + 1):
        said += _limits([test for test in results.tests if test.order == order], order, results.power)
    if results.lowest_leaking_order is not None:
        shares = f" with {counted(results.shares, 'share')}" if results.shares else ""
        said.append(f"Leakage was detected at order {results.lowest_leaking_order}, as expected{shares}.")
    if results.simulated:
        said.append("A real device may leak in ways that the model leaves out.")
    return said


def _limits(tests: Sequence[Test], order: int, power: float) -> list[str]:
    said = []
    if effects := [test.detectable_effect for test in tests if test.detectable_effect is not None]:
        said.append(
            f"At order {order}, a difference of {max(effects):.2g} standard deviations would have been "
            f"found with {percent(power)} probability; a smaller one may have been missed."
        )
    if order > 1:
        said += [f"The search covered {test.coverage}." for test in tests if test.variate > 1]
    if order > 1 and all(test.variate == 1 for test in tests):
        said.append(f"Order {order} was tested on single samples only, which says little about software.")
    return said


def _test_lines(results: Results) -> list[str]:
    lines = [
        f"  {test_name(test)}: max |t| {t_text(abs(test.max_t))}, threshold {test.threshold:.2f}: "
        + test_outcome(test, results.claimed_order)
        for test in results.tests
    ]
    lines += [f"  control failed: {c.name}: {c.detail}" for c in results.controls if not c.passed]
    groups = [group for group in group_findings(results) if not group.expected]
    for group in groups[:SUMMARY_GROUPS]:
        worst = group.findings[0]
        where = ", ".join(filter(None, (worst.function, place(worst), worst.channel)))
        others = f" (and {len(group.findings) - 1:,} more)" if len(group.findings) > 1 else ""
        lines.append(f"  {worst.kind} at order {worst.order}: {where}, |t| {t_text(abs(worst.t))}{others}")
        *met, remedy = (f"    {line}" for line in explanation(worst))
        lines += met if remedy in lines else [*met, remedy]
    if rest := groups[SUMMARY_GROUPS:]:
        lines.append(f"  and {counted(sum(len(group.findings) for group in rest), 'more finding')}")
    return lines


def _attack_sentences(results: AttackResults) -> list[str]:
    did = {True: "recovered the key", False: "did not recover the key", None: "gave an unconfirmed key"}
    said = [
        f"The {results.attack} attack at order {results.order} {did[results.confirmed]} "
        f"with {_evidence(results)}.",
        results.confirmation,
    ]
    if ranks := [part.rank for part in results.parts if part.rank is not None]:
        said.append(f"The true value ranks first in {ranks.count(1):,} of {counted(len(ranks), 'part')}.")
    if tied := sum(bool(part.ties) for part in results.parts):
        said.append(f"The best guess ties with another in {counted(tied, 'part')}.")
    return said + _disagreements(results)


def _sweep_sentences(results: SweepResults) -> list[str]:
    def count(verdict: str, leaking: bool | None = None) -> int:
        cells = (cell for cell in results.cells if cell.verdict == verdict)
        return sum(leaking in (None, cell.lowest_leaking_order is not None) for cell in cells)

    unmasked = sum(cell.verdict == "leakage" and cell.shares == 1 for cell in results.cells)
    outcomes = {
        "leakage below the number of shares": count("leakage") - unmasked,
        "leakage without masking": unmasked,
        "no conclusion": count("inconclusive"),
        "leakage first at the expected order": count("not-detected", leaking=True),
        "no leakage at the orders and traces tested": count("not-detected", leaking=False),
    }
    model = f" under the {results.model} model" if results.model else ""
    found = "; ".join(f"{number:,} gave {outcome}" for outcome, number in outcomes.items() if number)
    runs = counted(len(results.cells), "run")
    return [f"Of {runs} ({origin(results.simulated)}){model}, {found or 'none finished'}."]
