"""SNR, χ², timing and the labels of specific tests."""

import math

import numpy as np
import pytest
from analysis.nulls import NULLS, assert_within_level, level
from scipy import stats

from masklab.analysis import labels as specific
from masklab.analysis.classes import ClassSums
from masklab.analysis.histograms import Histograms
from masklab.analysis.moments import Moments
from masklab.analysis.snr import snr
from masklab.analysis.timing import Durations


@pytest.mark.parametrize(
    ("dtypes", "offset"), [("BB", 0), ("hh", 30_000), ("hf", 30_000), ("Hh", 30_000), ("dd", 1e12)]
)
def test_snr_agrees_with_an_analysis_of_variance(kernels, rng, dtypes, offset):
    labels = rng.integers(1, 200, 3000)
    values = rng.integers(0, 20, (3000, 300)) + labels[:, None] % 7 * (np.arange(300) % 2)
    sums, other = ClassSums(256, 300), ClassSums(256, 300)
    for into, rows, dtype in zip(
        [sums, sums, other], np.split(np.arange(3000), 3), dtypes[0] + dtypes[::-1], strict=True
    ):
        into.update((values[rows] + offset).astype(dtype), labels[rows])
    sums.merge(other)
    f = stats.f_oneway(*(values[labels == label] for label in range(1, 200))).statistic
    np.testing.assert_allclose(sums.snr(), f * 198 / (3000 - 199), rtol=1e-10)


@pytest.mark.parametrize("scale", [np.int16(1), 0.1])
def test_snr_without_noise_over_many_traces(scale):
    sums = ClassSums(3, 2)
    sums.update(
        np.tile(np.int16([[4, -32768], [4, -32768], [4, 2]]), (40_000, 1)) * scale, [0, 0, 2] * 40_000
    )
    assert sums.snr()[0] == 0
    assert sums.snr()[1] > 1e10


def test_chi_squared_agrees_with_scipy_after_a_merge(rng):
    samples, labels = rng.integers(0, 6, (2000, 300)), rng.integers(0, 2, 2000)
    histograms, other = Histograms(300, 0, 5, 5), Histograms(300, 0, 5, 5)
    histograms.update(samples[:900], labels[:900], missing=5)
    other.update(samples[900:, :10], labels[900:], missing=5)
    other.update(samples[900:, 10:], labels[900:], first_column=10, missing=5)
    histograms.merge(other)
    result = histograms.chi_squared()
    for column in (0, 299):
        table = [np.bincount(samples[labels == label, column])[:5] for label in (0, 1)]
        expected = stats.chi2_contingency(table)
        assert result.statistic[column] == pytest.approx(expected.statistic, abs=1e-10)
        assert result.freedom[column] == expected.dof
        assert expected.pvalue - 1e-12 <= result.p[column] < expected.pvalue + 0.01


def test_chi_squared_sees_what_three_moments_miss(rng):
    even, odd = (
        rng.choice(values, 500, p=p) for values, p in [([0, 2, 4], [1 / 8, 6 / 8, 1 / 8]), ([1, 3], None)]
    )
    histograms = Histograms(2, 0, 8, 8)
    histograms.update(np.stack([np.r_[even, odd], np.zeros(1000)], axis=1), np.repeat([0, 1], 500))
    result = histograms.chi_squared()
    assert result.exceeds(7).tolist() == [True, False]
    assert result.freedom.tolist() == [4, 0]


@pytest.mark.parametrize("dtype", [np.int16, np.float32])
def test_each_column_gets_bins_of_its_own(rng, dtype):
    labels = np.arange(4000) % 2
    samples = rng.normal(0, 4, (4000, 300)) + rng.integers(-30_000, -1000, 300)
    samples[labels == 0, 280] += rng.choice([-4, 4], 2000)
    samples[:, :2] = -7
    samples[1001::2, 1] -= 1  # the pilot saw a constant
    histograms = Histograms.spanning(samples[:100].astype(dtype), 64)
    histograms.update(samples.astype(dtype), labels)
    assert np.flatnonzero(histograms.chi_squared().exceeds(5)).tolist() == [1, 280]


@pytest.mark.parametrize("counts", [(0, 50), (40, 1000), (300, 300)], ids=str)
@pytest.mark.parametrize("kind", NULLS)
def test_chi_squared_false_alarms_stay_within_the_level(rng, kind, counts):
    histograms = Histograms(3000, -4, 12, 32)
    histograms.update(NULLS[kind](rng, (sum(counts), 3000)), np.repeat([0, 1], counts))
    assert_within_level(histograms.chi_squared().exceeds(level(3)).reshape(1000, 3).any(1))


def timing(a, b):
    durations, other = Durations(), Durations()
    durations.update(a, np.zeros(len(a), int))
    other.update(b, np.ones(len(b), int))
    durations.merge(other)
    return durations.test()


def test_timing_findings(rng):
    base = 10**7
    one_cycle = timing([base] * 40, [base + 1] * 40)
    assert (one_cycle.t, one_cycle.mean_b, one_cycle.exceeds(4.5)) == (-math.inf, base + 1, True)
    same_mean = timing([base] * 200, [base - 1, base + 1] * 100)
    assert (same_mean.t, same_mean.exceeds(4.5)) == (0, True)
    assert timing(*(base + rng.normal(0, spread, 600).astype(int) for spread in (1000, 2000))).exceeds(4.5)
    constant = timing([base] * 40, [base] * 40)
    assert (constant.constant, constant.testable, constant.exceeds(4.5)) == (True, True, False)
    assert not timing([], []).testable


def test_rejection_sampling_raises_no_timing_alarm(rng):
    runs = 5000 + 37 * rng.geometric(0.4, (1000, 300))
    assert_within_level(np.array([timing(run[:60], run[60:]).exceeds(level(1)) for run in runs]))


def test_labels(rng):
    assert specific.hamming_weight([-1, 0x1_0000_0003, 0]).tolist() == [32, 2, 0]
    assert specific.bit_labels([4, 3, -1], 2).tolist() == [1, 0, 1]
    assert specific.value_labels([4, 3], 4).tolist() == [0, 1]
    assert specific.weight_labels([0x01, 0x0F, 0xFE], 8).tolist() == [0, 2, 1]
    assert set(specific.semi_fixed(rng, 200, 8, fixed=0xAB, mask=0xFC).tolist()) == {0xA8, 0xA9, 0xAA, 0xAB}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Histograms(1, 3, 3, 8), "low < high"),
        (lambda: Histograms(10**8, 0, 64, 64), "too many"),
        (lambda: Histograms(1, 0, 4, 4).update([[1, 2]], [0]), "outside"),
        (lambda: ClassSums(2, 3).update([[1]], [0]), "1 columns was given for 3"),
        (lambda: Durations().update([1.5], [0]), "one integer a trace"),
        (lambda: specific.bit_labels([1], 64), "1 to 64 bits"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_snr_from_moments_leaves_out_missing_samples():
    moments = Moments(1, 3)
    moments.update([[4, 1, 0], [4, 1, 2], [4, 2, 4], [4, 9, 6]], [0, 0, 2, 2], [0, 2, 3], missing=9)
    assert snr(moments).tolist() == [0, 0, math.inf, 4]


@pytest.mark.parametrize("layout", "CF")
@pytest.mark.parametrize("dtype", "bBhHfd")
def test_every_type_is_counted_and_summed_alike(kernels, rng, dtype, layout):
    values, labels = rng.integers(0, 40, (203, 259)), rng.integers(0, 3, 203)
    samples = values.astype(dtype, order=layout)
    histograms, sums, moments = Histograms(259, 8, 32, 6, 3), ClassSums(3, 259), Moments(3, 3)
    histograms.update(samples, labels, missing=20)
    bins = np.where(values == 20, -1, ((values - 8) // 4).clip(0, 5))
    expected = [(bins[labels == label, :, None] == np.arange(6)).sum(axis=0) for label in range(3)]
    assert np.array_equal(histograms.counts, np.stack(expected, axis=1))
    sums.update(samples, labels)
    moments.update(np.full((1, 259), 0.5), [0], missing=0.5)  # makes the sums real
    moments.update(samples, labels)
    np.testing.assert_allclose(sums.snr(), snr(moments), rtol=1e-9)
