"""What a correlation attack recovered: the content of its `results.json`, and the curves beside it."""

from dataclasses import dataclass, field

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from .results import FORMAT, Agreement, Site

DRAWN_PARTS = 16
"""A page has the curves of so many parts."""


class Part(Struct, kw_only=True):
    """One piece of the key that is guessed on its own: a byte or a coefficient."""

    name: str
    guess: int
    score: float
    sample: int
    """Where the best guess scores highest."""
    ties: list[int] = []
    """Other guesses with the same score."""
    runner_up: float | None = None
    """The best score that does not tie."""
    rank: int | None = None
    """Of the true value, where that is known: 1 is first."""


class Progress(Struct, kw_only=True):
    """How far the attack had come after so many traces. It takes the true key to tell."""

    traces: int
    key_rank: float | None = None
    """The base-2 logarithm of the whole key's rank."""
    guessing_entropy: float | None = None
    """The base-2 logarithm of a part's mean rank."""
    success_rate: float | None = None
    """The fraction of parts, over all experiments, whose true value came first."""


class AttackResults(Struct, kw_only=True, tag_field="kind", tag="attack"):
    format: int = FORMAT
    title: str
    attack: str
    order: int
    key: str
    """The best guesses, in hexadecimal."""
    confirmed: bool | None
    """None where there was nothing to check the key against."""
    confirmation: str
    """What the key was checked against, or why it could not be: one sentence."""
    traces: int
    samples: int
    simulated: bool | None
    model: str | None = None
    noise: float | None = None
    parts: list[Part]
    progress: list[Progress] = []
    agreements: list[Agreement] = []
    notes: list[str] = []
    provenance: dict[str, str] = {}


@dataclass(frozen=True)
class Correlations:
    """The correlation of the best guess against the samples, for the first parts or for all."""

    best: NDArray[np.float64]
    """Shape (parts, columns)."""
    columns: NDArray[np.int64] | None = None
    """Which sample each column holds, increasing, if only some samples were attacked."""
    sites: list[Site] = field(default_factory=list)
    site_of: NDArray[np.int32] | None = None
    """Each sample's index in `sites`, or -1."""
