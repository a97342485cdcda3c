"""Judging `mldsa-cs1`: against the public key, and for the ranks against the true s₁."""

import math
from dataclasses import replace
from functools import partial
from statistics import NormalDist

import numpy as np

from ...analysis.cpa import Cpa
from ...analysis.engines import engine_correlations
from ...analysis.modular import Candidates
from ...reports.attack import DRAWN_PARTS, Correlations, Part, Progress
from ..parameters.mldsa import Parameters, Q
from . import ring
from .cs1 import Attacker, Searched, parameters_of
from .products import SHORTLIST, STANDS_OUT, Reals, Searcher, deviations
from .recovery import Job, Recovery, agreements, halvings
from .ring import Integers, N

CURVE_PARTS = 4
RESCORED = 8
"""Another library would take minutes over all of Z_q, so it scores this many guesses a coefficient."""


def attack_cs1(job: Job, shares: int, coefficients: int | None) -> Recovery:
    p = parameters_of(job)
    if coefficients is not None and not 1 <= coefficients <= p.ell * N:
        raise ValueError(f"s₁ has 1 to {p.ell * N:,} coefficients to attack, not {coefficients:,}")
    if job.key is not None and len(job.key) != ring.encoded_bytes(p):
        raise ValueError(f"the encoding of s₁ has {ring.encoded_bytes(p)} bytes, not {len(job.key)}")
    attacker = Attacker(job, shares)
    key = job.key or job.constant("key")
    known = key is not None and len(key) == ring.encoded_bytes(p)
    judge = _Judge(
        job, attacker.searcher, ring.ntt(ring.decode(key, p)).ravel() % Q if key and known else None
    )
    for block in attacker.blocks(coefficients):
        for searched in block:
            judge.add(searched)
    return judge.recovery(attacker.s1, p, whole=coefficients in (None, p.ell * N))


class _Judge:
    def __init__(self, job: Job, searcher: Searcher, truth: Integers | None) -> None:
        self.job, self.searcher, self.truth = job, searcher, truth
        self.parts: list[Part] = []
        self.convincing = 0
        self.curves = np.zeros((DRAWN_PARTS, job.file.samples))
        self.drawn = np.zeros(job.file.samples, np.bool_)
        """The samples in the windows of those curves."""
        self.differences = dict.fromkeys(job.libraries, 0.0)
        self.true_peak = 0.0
        """The highest correlation of any true value, at any one sample of its window."""
        self.ranks: dict[int, list[int]] = {traces: [] for traces in halvings(job.file.traces, 4)}

    def add(self, searched: Searched) -> None:
        window, candidates = searched.window, self._rescored(searched)
        guess, variables = int(candidates.guesses[0]), self.searcher.variables(window)
        ties = sorted(self._twins(guess) - {guess})
        columns = window.columns.ravel()[: variables.shape[1]]
        curve = self._correlations(window.c, guess, variables)
        if len(self.parts) < DRAWN_PARTS:
            self.curves[len(self.parts), columns], self.drawn[columns] = curve, True
        part = Part(
            name=window.name,
            guess=guess,
            score=float(candidates.correlations[0]),
            sample=int(columns[curve.argmax()]),
            ties=ties,
            runner_up=float(candidates.correlations[~np.isin(candidates.guesses, [guess, *ties])][0]),
        )
        if self.truth is not None:
            true = int(self.truth[window.index])
            part.rank = self._rank(true, candidates, window.c, searched.column)
            self.true_peak = max(self.true_peak, np.abs(self._correlations(window.c, true, variables)).max())
            for traces, ranks in self.ranks.items():
                if traces == self.job.file.traces:
                    ranks.append(part.rank)
                elif len(ranks) < CURVE_PARTS:
                    head = window.c[:traces], searched.column[:traces]
                    ranks.append(self._rank(true, self.searcher.search(*head), *head))
        self.parts.append(part)
        self.convincing += searched.convincing

    def _twins(self, guess: int) -> set[int]:
        """At order 2 a guess and its negative predict all but the same leakage."""
        return {guess} if self.job.order == 1 else {guess, -guess % Q}

    def _correlations(self, c: Integers, guess: int, variables: Reals) -> Reals:
        cpa = Cpa(partial(self.searcher.predictions, guesses=[guess]))
        cpa.update(variables, c)
        return np.asarray(cpa.correlations()[0, 0])

    def _rank(self, true: int, candidates: Candidates, c: Integers, column: Reals) -> int:
        """Counted within the shortlist. Beyond it, the number of guesses that chance would put ahead."""
        if len(places := np.flatnonzero(np.isin(candidates.guesses, list(self._twins(true))))):
            return int(places[0]) + 1
        z = deviations(self._correlations(c, true, column[:, None])[0], len(c))
        return max(SHORTLIST + 1, round(Q * NormalDist().cdf(-z)))

    def _rescored(self, searched: Searched) -> Candidates:
        """The candidates, with the first few as the chosen engine orders them."""
        candidates = searched.candidates
        guesses, scores = candidates.guesses.copy(), candidates.correlations.copy()
        model = partial(self.searcher.predictions, guesses=candidates.guesses[:RESCORED])
        for library in self.job.libraries:
            batches = [(searched.column[:, None], searched.window.c)]
            theirs = engine_correlations(library, batches.copy, model).ravel()
            gap = float(np.abs(theirs - candidates.correlations[:RESCORED]).max())
            self.differences[library] = max(self.differences[library], gap)
            if library == self.job.engine:
                order = np.argsort(-theirs, kind="stable")
                guesses[:RESCORED], scores[:RESCORED] = guesses[order], theirs[order]
        return replace(candidates, guesses=guesses, correlations=scores)

    def recovery(self, s1: dict[int, Integers], p: Parameters, *, whole: bool) -> Recovery:
        count, sign = len(self.parts), "" if self.job.order == 1 else ", up to sign"
        recovery = Recovery(
            key=b"".join(part.guess.to_bytes(3) for part in self.parts),
            confirmed=None,
            confirmation=f"The public key cannot confirm guesses at {count:,} coefficients{sign}.",
            parts=self.parts,
            correlations=Correlations(self.curves[:count, self.drawn], np.flatnonzero(self.drawn)),
            agreements=agreements(self.differences, f"the {RESCORED} best correlations of each coefficient"),
            notes=[
                f"The best guess stands out from chance in {self.convincing:,} of {count:,} coefficients.",
                "Each curve covers the samples around its own product, and is drawn as 0 elsewhere.",
            ],
        )
        if self.job.file.provenance.get("function") == "op_cs1":
            recovery.notes.append(
                "A trace holds only the products of a signature's accepted attempt, cut out and joined. "
                "The attacker is given that trigger, and the rest of the signer is not attacked."
            )
        if len(s1) == p.ell:
            self._confirm(recovery, np.array([s1[j] for j in range(p.ell)]), p)
        else:
            recovery.notes.append("`key` lists the guesses in the NTT domain, three bytes each.")
            if self.truth is not None:
                right = sum(part.rank == 1 for part in self.parts)
                recovery.confirmed = None if right == count else False
                recovery.confirmation = f"{right:,} of {count:,} coefficients of its NTT are right{sign}."
            elif self.job.order == 1 and whole:
                recovery.confirmed = False
                recovery.confirmation = f"Only {len(s1)} of the {p.ell} polynomials came out within ±η."
        if self.truth is not None:
            self._add_ranks(recovery)
        return recovery

    def _confirm(self, recovery: Recovery, s1: Integers, p: Parameters) -> None:
        recovery.key = ring.encode(s1, p)
        recovery.notes.append(
            f"All {s1.size:,} coefficients of s₁ follow from {ring.block_size(p)} of each polynomial's NTT, "
            "because they are small. `key` is s₁ in the standard encoding."
        )
        public_key = self.job.constant("public_key")
        if public_key is not None and len(public_key) == p.public_key_bytes:
            recovery.confirmed = ring.fits(s1, public_key, p)
            verb = "fits" if recovery.confirmed else "does not fit"
            recovery.confirmation = f"All of s₁ was found, and A·s₁ {verb} t₁ of the public key."
        elif self.truth is not None:
            recovery.confirmed = bool((ring.ntt(s1).ravel() % Q == self.truth).all())
            verb = "equals" if recovery.confirmed else "differs from"
            recovery.confirmation = f"All of s₁ was found, and it {verb} the true one."
        else:
            recovery.confirmation = "All of s₁ came out within ±η, but the file has no public key."

    def _add_ranks(self, recovery: Recovery) -> None:
        recovery.progress = [
            Progress(
                traces=traces,
                guessing_entropy=math.log2(sum(ranks) / len(ranks)),
                success_rate=ranks.count(1) / len(ranks),
            )
            for traces, ranks in self.ranks.items()
        ]
        recovery.notes += [
            f"Ranks above {SHORTLIST} are estimates. Each point against traces but the last is of the first "
            f"{CURVE_PARTS} coefficients, at the points of interest that all the traces gave.",
            f"At single samples, the true values correlate by at most {self.true_peak:.3f}, or "
            f"{deviations(self.true_peak, self.job.file.traces):.1f} standard deviations. "
            f"A guess stands out from {STANDS_OUT}.",
        ]
