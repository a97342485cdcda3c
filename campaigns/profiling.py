"""`masklab profile`: a campaign's simulated cycles, by function."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from ..capture.simulator import FunctionCost
from .definition.campaign import Options, load
from .sources.bench import Bench

DEFAULT_TRACES = 16
MAX_TRACES = 4096


@dataclass(frozen=True)
class Profile:
    """Means over `traces` simulated executions, of both classes."""

    traces: int
    cycles: float
    functions: list[FunctionCost]

    def __str__(self) -> str:
        heading = f"Simulated: {self.cycles:,.0f} cycles, the mean of {self.traces:,} executions."
        return f"{heading}\n{table(self.functions)}"


def profile(campaign: str | Path, **options: Unpack[Options]) -> Profile:
    """Run the operation of a built-in campaign or a TOML file on the simulator, on its first case.

    >>> profile("mldsa/keccak", shares=3).functions[0].function  # doctest: +SKIP
    'keccak_cross'
    """
    traces = options.pop("traces", None)
    traces = DEFAULT_TRACES if traces is None else traces
    if not 1 <= traces <= MAX_TRACES:
        raise ValueError(f"a profile takes 1 to {MAX_TRACES} traces, not {traces}")
    settings = load(campaign, **options)
    if settings.attack:
        raise ValueError(f"{campaign} is an attack, with no inputs of its own: use `masklab sign --profile`")
    bench = Bench(settings)
    span = bench.spans[0]
    functions = bench.simulator.profile(bench.draw(span, 0, traces).inputs, masks=span.masks)
    return Profile(traces, sum(each.own_cycles for each in functions), functions)


def table(functions: Sequence[FunctionCost]) -> str:
    """A row for each function. `total` includes what it calls."""
    cycles = sum(each.own_cycles for each in functions)
    rows = [
        f"{each.own_cycles:14,.0f} {each.own_cycles / cycles:6.1%} "
        f"{each.total_cycles:14,.0f} {each.total_cycles / cycles:6.1%} {each.calls:12,.1f}  {each.function}"
        for each in functions
    ]
    return "\n".join(
        [f"{'own cycles':>14} {'':6} {'total cycles':>14} {'':6} {'calls':>12}  function", *rows]
    )
