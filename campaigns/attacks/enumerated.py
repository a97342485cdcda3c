"""CPA under a model that predicts the leakage for every guess, as those of AES and of users do."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...analysis.cpa import Cpa, Model, centred_products, predict
from ...analysis.engines import engine_correlations
from ...analysis.ranking import TIE, Ranking, success_curve
from ...capture.files import Table
from ...reports.attack import DRAWN_PARTS, Correlations, Part, Progress
from ..sources.source import progress_bar
from .recovery import Job, Recovery, agreements, halvings

MAX_PAIRED_SAMPLES = 2048
STRIP_CORRELATIONS = 2**23
"""How many are held at once. The file is read once for each strip of so many."""
LEADERS = 4
"""Success against traces is measured at the peaks of so many guesses a part."""
MAX_CURVE_SAMPLES = 2**24
MAX_RANKED_BITS = 1000


@dataclass(frozen=True)
class Variables:
    """What is correlated: the samples, or at order 2 the centred product of each pair of them."""

    job: Job
    data: Table

    @cached_property
    def members(self) -> NDArray[np.int64]:
        """The samples of each variable: shape (variables, order)."""
        samples = self.job.file.samples
        if self.job.order == 1:
            return np.arange(samples)[:, None]
        if samples > MAX_PAIRED_SAMPLES:
            raise ValueError(
                f"order 2 attacks every pair of up to {MAX_PAIRED_SAMPLES:,} samples, "
                f"and the traces have {samples:,}: use --crop or --integrate"
            )
        return np.transpose(np.triu_indices(samples))  # a sample pairs with itself where both shares leak

    @cached_property
    def _means(self) -> NDArray[np.float64]:
        runs = self.job.runs(np.arange(self.job.file.samples))
        return np.asarray(sum(samples.sum(axis=0, dtype=np.float64) for _, samples in runs) / len(self.data))

    def strips(self, predictions: int) -> list[NDArray[np.int64]]:
        count, width = len(self.members), max(1, STRIP_CORRELATIONS // max(predictions, 256))
        return [np.arange(start, min(start + width, count)) for start in range(0, count, width)]

    def batches(self, chosen: NDArray[np.int64], stop: int | None = None) -> Iterator[tuple[Any, Any]]:
        """The chosen variables, which ascend, with the known data."""
        columns, places = np.unique(self.members[chosen], return_inverse=True)
        for rows, samples in self.job.runs(columns, stop):
            data = self.data[rows]
            if self.job.order == 1:
                yield samples, data
                continue
            height = max(1, 2**21 // len(chosen))
            for start in range(0, len(samples), height):
                some = slice(start, start + height)
                yield centred_products(samples[some], places.reshape(-1, 2), self._means[columns]), data[some]

    def correlate(self, model: Model, chosen: NDArray[np.int64]) -> NDArray[np.float64]:
        cpa = Cpa(model)
        for samples, data in self.batches(chosen):
            cpa.update(samples, data)
        return cpa.correlations()


@dataclass(frozen=True)
class Ranked:
    """The outcome of an attack, which has not seen the true key."""

    variables: Variables
    model: Model
    ranking: Ranking
    differences: dict[str, float]
    """How far each other library's correlations are from ours."""

    @property
    def guesses(self) -> list[int]:
        return [tied[0] for tied in self.ranking.best]


def attack_with_model(job: Job, model: Model, data: str) -> Recovery:
    """A user's guesses may stand for anything, so the file's key is not taken for the true one."""
    variables = Variables(job, job.metadata(data))
    if job.key is None:
        return judge(rank(variables, model), None)
    parts, guesses = _shape(variables, model)
    size = _bytes_for(guesses)
    truth = [int.from_bytes(job.key[start : start + size]) for start in range(0, len(job.key), size)]
    if len(job.key) != parts * size or max(truth) >= guesses:
        raise ValueError(f"this model's key has {parts * size} bytes: {parts} guesses, each below {guesses}")
    return judge(rank(variables, model), truth)


def _shape(variables: Variables, model: Model) -> tuple[int, int]:
    _, parts, guesses = predict(model, variables.data[:2]).shape
    if not parts or guesses < 2:
        raise ValueError(f"a model needs two guesses or more at each part, not {parts} × {guesses}")
    return parts, guesses


def _bytes_for(guesses: int) -> int:
    """How many bytes a part takes in the key."""
    return ((guesses - 1).bit_length() + 7) // 8


def rank(variables: Variables, model: Model) -> Ranked:
    job, (parts, guesses) = variables.job, _shape(variables, model)
    ranking: Ranking | None = None
    differences = dict.fromkeys(job.libraries, 0.0)
    with progress_bar(job.path.name, len(variables.members), job.progress) as bar:
        bar.unit = " samples" if job.order == 1 else " pairs"
        for strip in variables.strips(parts * guesses):
            correlations = ours = variables.correlate(model, strip)
            for library in job.libraries:
                theirs = engine_correlations(library, partial(variables.batches, strip), model)
                differences[library] = max(differences[library], float(np.abs(theirs - ours).max()))
                correlations = theirs if library == job.engine else correlations
            found = Ranking.of(correlations, job.file.traces)
            ranking = ranking.joined(found, int(strip[0])) if ranking else found
            bar.update(len(strip))
    assert ranking
    if not ranking.scores.any():
        raise ValueError("there is nothing to correlate: the samples or the model's predictions never vary")
    return Ranked(variables, model, ranking, differences)


def judge(ranked: Ranked, truth: Sequence[int] | None) -> Recovery:
    """Report the best guesses, and hold them against the true ones if those are known."""
    ranking, members = ranked.ranking, ranked.variables.members
    ranks = None
    if truth is not None:  # a tie goes to the true value, unless all the guesses tie
        first, last = ranking.ranks(list(truth))
        ranks = np.where(last - first + 1 < ranking.scores.shape[1], first, last).tolist()
    parts = [
        Part(
            name=f"part {index}",
            guess=guess,
            score=float(scores[guess]),
            sample=int(members[columns[guess], 0]),
            ties=ties,
            runner_up=max(scores[scores < scores.max() - TIE].tolist(), default=None),
            rank=ranks and ranks[index],
        )
        for index, ((guess, *ties), scores, columns) in enumerate(
            zip(ranking.best, ranking.scores, ranking.columns, strict=True)
        )
    ]
    recovery = Recovery(
        key=b"".join(guess.to_bytes(_bytes_for(ranking.scores.shape[1])) for guess in ranked.guesses),
        confirmed=None,
        confirmation="There is no true key to compare it with.",
        parts=parts,
        correlations=Correlations(_curves(ranked)),
        agreements=agreements(ranked.differences, "the correlations"),
    )
    if members.shape[1] == 2:
        pairs = (members[row[guess]] for row, guess in zip(ranking.columns, ranked.guesses, strict=True))
        listed = ", ".join(f"{first} × {second}" for first, second in list(pairs)[:DRAWN_PARTS])
        recovery.notes.append(f"The best pairs of samples are {listed}. A curve has each sample's best pair.")
    if truth is not None and ranks:
        if max(ranks) > 1:
            recovery.confirmed, recovery.confirmation = False, "The best guess is not the true key."
        elif ranking.key is None:
            recovery.confirmation = "The true key is among the best guesses, but they tie."
        else:
            recovery.confirmed, recovery.confirmation = True, "It equals the true key."
        _add_progress(recovery, ranked, list(truth))
    return recovery


def _curves(ranked: Ranked) -> NDArray[np.float64]:
    variables, guesses = ranked.variables, ranked.guesses[:DRAWN_PARTS]

    def best(data: NDArray[Any]) -> NDArray[Any]:
        leakage = np.asarray(ranked.model(data))
        return leakage.reshape(len(data), -1, leakage.shape[-1])[:, range(len(guesses)), guesses]

    curves = np.hstack([variables.correlate(best, strip)[0] for strip in variables.strips(len(guesses))])
    if variables.job.order == 1:
        return curves
    peaks = np.zeros((variables.job.file.samples, len(guesses)))
    for samples in variables.members.T:
        np.maximum.at(peaks, samples, np.abs(curves.T))
    return peaks.T


def _add_progress(recovery: Recovery, ranked: Ranked, truth: list[int]) -> None:
    """Attack random subsets of the traces. The last point is the attack itself."""
    ranking = ranked.ranking
    leaders = np.argsort(-ranking.scores, axis=1, kind="stable")[:, :LEADERS]
    chosen = np.unique(np.take_along_axis(ranking.columns, leaders, axis=1))
    width = len(chosen) + ranked.variables.data.shape[1]
    available = min(ranking.traces, max(8, MAX_CURVE_SAMPLES // width))
    samples, data = map(np.concatenate, zip(*ranked.variables.batches(chosen, available), strict=True))
    key_ranks: dict[int, list[float]] = defaultdict(list)

    def noted(found: Ranking) -> Ranking:
        if len(truth) * math.log2(found.scores.shape[1]) <= MAX_RANKED_BITS:
            key_ranks[found.traces].append(found.key_rank(truth)[1])
        return found

    def attack(rows: NDArray[np.int64]) -> Ranking:
        # Summing by value, as a table model does, pays only with more traces than values.
        cpa = Cpa(ranked.model if len(rows) > 256 else partial(predict, ranked.model))
        cpa.update(samples[rows], data[rows])
        return noted(cpa.ranking())

    experiments = min(10, max(1, 20_000 // available))
    steps = halvings(available // 2, 6)
    curves = [success_curve(attack, truth, available, steps, experiments)] if steps else []
    whole = success_curve(lambda _: noted(ranking), truth, 1, [1], 1)
    for curve in *curves, replace(whole, traces=[ranking.traces]):
        for traces, ranks, rates in zip(
            curve.traces, curve.guessing_entropy, curve.success_rate, strict=True
        ):
            recovery.progress.append(
                Progress(
                    traces=traces,
                    key_rank=float(np.mean(key_ranks[traces])) if key_ranks else None,
                    guessing_entropy=math.log2(ranks.mean()),
                    success_rate=float(rates.mean()),
                )
            )
    recovery.notes.append(
        f"Each point against traces but the last is the mean of {experiments} attacks on random subsets, "
        f"at the {len(chosen)} places where the leading guesses peak. The key's rank is an upper bound."
    )
