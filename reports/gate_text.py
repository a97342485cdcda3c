"""The regression gate in words, for a terminal and as Markdown."""

import re
from collections import Counter, defaultdict

from .regression import OUTCOMES, Change, Comparison, Gate, Record
from .wording import counted, explanation, place, printable, t_text

TERMINAL_CHANGES = 4
MARKDOWN_CHANGES = 10
"""For each run. GitHub drops a job summary of over 1 MiB."""
LONGEST_LINE = 1000
VERDICTS = {"not-detected": "not detected", "leakage": "leakage", "inconclusive": "inconclusive"}


def headline(gate: Gate) -> str:
    if gate.accepted:
        text = f"Accepted {counted(sum(bool(run.after) for run in gate.runs), 'run')} as the baseline"
    else:
        counts = Counter(run.outcome for run in gate.runs)
        tally = ", ".join(f"{counts[outcome]:,} {outcome}" for outcome in OUTCOMES if counts[outcome])
        text = f"The gate {'passed' if gate.outcome == 'passed' else 'did not pass'}: {tally}"
    if leaking := sum(bool(run.after and run.after.leaks) for run in gate.runs):
        text += f"; leakage in {counted(leaking, 'run')}"
    if partial := sum(any(test.sampled for test in run.after.tests) for run in gate.runs if run.after):
        text += f"; only some of the tuples in {counted(partial, 'run')}"
    return text + (f"; {counted(gate.left_out, 'run')} left out" if gate.left_out else "")


def described(change: Change) -> str:
    """A change, and for a leak its source line and call path."""
    found = change.finding
    if found is None:
        return change.text
    where = "" if found.function is None else f" at {place(found)}"
    partners = "".join(f", with {each.function} at {place(each)}" for each in found.partners)
    callers = f", called from {' < '.join(reversed(found.callers))}" if found.callers else ""
    return f"{change.text}{where}{callers}{partners}, t = {t_text(found.t)}"


def run_line(run: Comparison) -> str:
    verdict = VERDICTS[run.after.verdict] if run.after else "did not run"
    return printable(f"{run.name}: {verdict} ({'cached' if run.cached else f'{run.seconds:.1f} s'})")


def change_lines(changes: list[Change]) -> list[str]:
    lines = []
    for text, details in _briefly(changes, TERMINAL_CHANGES):
        lines += [*(f"    {line}" for line in text.split("\n")), *(f"      {line}" for line in details)]
    return lines


def summary(gate: Gate) -> str:
    """What is news, for a terminal. Control characters in names are shown escaped."""
    lines = []
    for changes, runs in _alike(gate):
        lines += [*(f"{run.outcome.capitalize()}: {run.name}" for run in runs), *change_lines(changes)]
    return "\n".join(map(printable, [*lines, headline(gate)]))


def cost(run: Comparison, name: str) -> str:
    """Cycles or RAM, with the change from the baseline."""
    before, after = (getattr(record, name, None) for record in (run.before, run.after))
    if after is None:
        return "–"
    return f"{after:,} ({after / before - 1:+.1%})" if before and before != after else f"{after:,}"


def strength(record: Record) -> str:
    """The largest |t| and its threshold, at each order."""
    return "; ".join(f"{t_text(test.max_t)} / {test.threshold:.2f}" for test in record.tests)


def coverage(record: Record) -> str:
    if not record.tests or (last := record.tests[-1]).order == 1:
        return "order 1"
    tuples = {2: "pairs", 3: "triples"}.get(last.order, "tuples")
    each = last.count // len(record.cases)
    return f"order {last.order}, {'a sample of' if last.sampled else 'all'} {each:,} {tuples}"


def markdown(gate: Gate) -> str:
    lines = [f"## {headline(gate)}", "", f"Suite {_code(gate.suite)}. Traces and cycles are simulated.", ""]
    for changes, runs in _alike(gate):
        names = ", ".join(_code(run.name) for run in runs)
        said = []
        for text, details in _briefly(changes, MARKDOWN_CHANGES):
            said += [f"- {_code(text)}", *(f"  - {_code(line)}" for line in details)]
        lines += [f"**{runs[0].outcome.capitalize()}:** {names}", "", *said, ""]
    lines += [
        "| Run | Gate | Verdict | Traces | Coverage | Max t / threshold | Cycles | RAM, bytes |",
        "|---|---|---|--:|---|--:|--:|--:|",
    ]
    for run in gate.runs:
        after = run.after
        shown = ["–"] * 4
        if after:
            shown = [VERDICTS[after.verdict], f"{after.traces:,}", coverage(after), strength(after)]
        outcome = "accepted" if gate.accepted else run.outcome
        cells = [_code(run.name), outcome, *shown, cost(run, "cycles"), cost(run, "ram_bytes")]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def _alike(gate: Gate) -> list[tuple[list[Change], list[Comparison]]]:
    """Runs with the same news are told together, the worst last, where a terminal shows them."""
    groups = defaultdict(list)
    for run in sorted(gate.runs, key=lambda run: -OUTCOMES.index(run.outcome)):
        if run.changes:
            groups[tuple(change.text for change in run.changes)].append(run)
    return [(runs[0].changes, runs) for runs in groups.values()]


def _briefly(changes: list[Change], most: int) -> list[tuple[str, list[str]]]:
    """The first leak of each function, explained, for all its channels. Then every other change."""
    by_function = defaultdict(list)
    for change in changes:
        if change.finding:
            by_function[change.kind, change.finding.function].append(change)
    said = [
        (
            described(first) + (f" (and {counted(len(others), 'other channel')})" if others else ""),
            explanation(first.finding) if first.finding else [],
        )
        for first, *others in by_function.values()
    ]
    if said[most:]:
        said[most:] = [(f"and new leaks in {counted(len(said[most:]), 'more function')}", [])]
    return said + [(change.text, []) for change in changes if not change.finding]


def _code(text: str) -> str:
    """A code span, where no name can become a link, a mention, a tag or the end of a cell."""
    text = printable(text)[:LONGEST_LINE].replace("|", "¦")
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
