"""What an evaluation found: the content of `results.json`, and the curves drawn beside it."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from .remedies import remedy_for

FORMAT = 1

INFINITE_T = 1e9
"""JSON has no infinity, so it holds this, with its sign, where two classes are different constants."""

UNTESTED = "Not tested: "
"""Starts a note that makes a pass a partial claim."""

Verdict = Literal["not-detected", "leakage", "inconclusive"]


class Test(Struct, kw_only=True):
    """One family of t-tests. `variate` is the number of samples that each test combines."""

    order: int
    variate: int
    max_t: float
    threshold: float
    leaks: bool
    count: int
    """How many tests the threshold is corrected for."""
    coverage: str
    """Which samples or tuples were tested, in words."""
    detectable_effect: float | None
    """The smallest difference of means, in standard deviations, that is found with `Results.power`."""
    complete: bool = True
    """False if a window or a budget left some samples or tuples out."""


class Site(Struct, kw_only=True, frozen=True):
    """Where a sample comes from. A trace file from elsewhere has no sites."""

    function: str | None = None
    file: str | None = None
    line: int | None = None
    channel: str | None = None
    address: int | None = None
    instruction: str | None = None


class Value(Struct, kw_only=True):
    """One of the values behind a finding."""

    role: str
    """Where it was, such as "r3 held"."""
    content: str
    """A formula or a description. In a formula, a₁[2] is word 2 of share 1 of the input `a`."""
    moved_by: Site | None = None
    """The instruction that put it there."""
    made_by: Site | None = None
    """The instruction that computed it, if that was another."""


class Finding(Struct, kw_only=True):
    """The strongest confirmed result at one instruction and channel."""

    kind: Literal["leakage", "timing"]
    order: int
    function: str | None
    file: str | None
    line: int | None
    channel: str | None
    t: float
    case: str
    """The fixed value that showed it."""
    samples: list[int] = []
    """Its columns in `t.npy`: one for each variate."""
    occurrences: int = 1
    """How many executions of the instruction leak."""
    address: int | None = None
    source: str | None = None
    """The text of the source line."""
    callers: list[str] = []
    """The call path, outermost first."""
    disassembly: list[tuple[int, str]] = []
    """Addresses and instructions around `address`."""
    partners: list[Site] = []
    """The other samples of a multivariate finding."""
    estimated: bool = False
    """The place is inferred from a cycle count, as for measured traces."""
    values: list[Value] = []
    """What met, in the order of execution. Only the simulator can tell."""
    cause: str | None = None
    """What these values reveal, where a few traces show it."""
    remedy: str = ""
    """By default, the usual one for the channel."""

    def __post_init__(self) -> None:
        self.remedy = self.remedy or remedy_for(self.channel, self.order)


class Control(Struct, kw_only=True):
    name: str
    passed: bool
    detail: str
    functions: list[str] = []
    """Those in which a positive control had to fire, and did."""


class Case(Struct, kw_only=True):
    """One fixed value against its random class."""

    name: str
    fixed_traces: int
    random_traces: int
    max_t: float
    growth: list[tuple[int, float]]
    """The first-order max |t| after so many traces of this case."""


class Agreement(Struct, kw_only=True):
    """One statistic, computed again by another library."""

    library: str
    """With its version."""
    statistic: str
    difference: float
    """The largest absolute difference from our values."""
    tolerance: float

    @property
    def agrees(self) -> bool:
        return self.difference <= self.tolerance


class Results(Struct, kw_only=True, tag_field="kind", tag="leakage-test"):
    format: int = FORMAT
    campaign: str
    title: str
    verdict: Verdict
    """About the claim: leakage above `claimed_order` is expected and does not count against it."""
    doubts: list[str]
    """Whatever keeps the run from passing, short of a finding: one sentence each."""
    claimed_order: int
    tested_order: int
    lowest_leaking_order: int | None
    shares: int | None
    traces: int
    samples: int
    instructions_per_trace: int | None
    cycles_per_trace: int | None
    simulated: bool | None
    """None where a trace file does not say."""
    model: str | None
    noise: float | None
    masks: bool
    false_alarm_rate: float
    power: float
    tests: list[Test]
    findings: list[Finding]
    controls: list[Control]
    cases: list[Case]
    notes: list[str]
    provenance: dict[str, str]
    agreements: list[Agreement] = []

    @property
    def incomplete(self) -> list[Test]:
        """The tests of claimed orders that left something out."""
        return [test for test in self.tests if test.order <= self.claimed_order and not test.complete]

    @property
    def untested(self) -> list[str]:
        return [note for note in self.notes if note.startswith(UNTESTED)]

    @property
    def partial(self) -> bool:
        """Whether less was tested than is claimed."""
        return self.tested_order < self.claimed_order or bool(self.incomplete or self.untested)


@dataclass(frozen=True)
class Statistic:
    """Another curve over the samples of `Curves.t`, such as the SNR."""

    name: str
    values: NDArray[np.float64]
    threshold: float | None = None


@dataclass(frozen=True)
class PairMap:
    """The strongest second-order t in each cell of a grid over all pairs of samples."""

    edges: NDArray[np.int64]
    """Cell (i, j) holds the pairs of a sample in edges[i]:edges[i + 1] and one in edges[j]:edges[j + 1]."""
    t: NDArray[np.float64]
    """Shape (cells, cells), read where i <= j. NaN where no pair was tested."""
    pairs: NDArray[np.int64]
    """Shape (cells, cells, 2): the two samples that gave each `t`."""


@dataclass(frozen=True)
class Curves:
    """The univariate t values, and where each sample comes from."""

    t: NDArray[np.float64]
    """Shape (orders, samples), in order of execution: of all the cases, the value furthest from zero."""
    sites: list[Site] = field(default_factory=list)
    site_of: NDArray[np.int32] | None = None
    """Each sample's index in `sites`, or -1."""
    statistics: list[Statistic] = field(default_factory=list)
    pairs: PairMap | None = None
