import numpy as np
import pytest

from masklab.analysis.preprocessing import Aligner, band_pass, integrate_cycles, window


def test_alignment_undoes_jitter_and_flags_what_does_not_match(rng):
    pattern, delays = rng.normal(0, 100, 440), rng.integers(-10, 11, 60)
    clean = np.stack([pattern[20 - delay :][:400] for delay in delays])
    samples = (clean + rng.normal(20_000, 60, clean.shape)).astype(np.int16)
    aligner = Aligner.fit(samples, max_shift=25)
    found, quality = aligner.locate(samples)
    assert np.array_equal(found, delays - delays[0])
    assert quality.min() > 0.8
    assert aligner(samples)[:, 25:-25].std(0).mean() < 65
    assert aligner.locate([rng.normal(size=400), np.ones(400)])[1].max() < 0.3


@pytest.mark.parametrize(("edges", "kept"), [((None, 0.04), 0), ((0.04, 0.2), 1), ((0.2, None), 2)])
def test_filters_keep_their_band_in_place(edges, kept):
    waves = np.sin(2 * np.pi * np.outer([0.01, 0.1, 0.4], np.arange(1000)))
    filtered = band_pass(waves.sum(0, keepdims=True), *edges)[0]
    np.testing.assert_allclose(filtered[200:-200], waves[kept, 200:-200], atol=0.01)


@pytest.mark.parametrize(("period", "phase"), [(4, 0), (1, 0), (2.5, 0), (3.25, 1.5), (1.25, 0.25)])
def test_cycles_are_integrated(rng, period, phase):
    samples = rng.integers(-32768, 32768, (3, 40), np.int16)
    quarters, step = np.repeat(samples / 4, 4, axis=1)[:, int(4 * phase) :], int(4 * period)
    expected = quarters[:, : quarters.shape[1] // step * step].reshape(3, -1, step).sum(2)
    np.testing.assert_allclose(integrate_cycles(samples, period, phase), expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: window(x, 5, 5), "empty or outside"),
        (lambda x: window(x, 5, 51), "empty or outside"),
        (lambda x: band_pass(x, 0.3, 0.2), "low < high"),
        (lambda x: band_pass(x, None, None), "an edge or two"),
        (lambda x: integrate_cycles(x, 51), "no cycle"),
        (lambda x: Aligner.fit(x, 5), "flat"),
        (lambda x: Aligner([1, 2], 3, 4), "either way"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call(np.zeros((2, 50)))


@pytest.mark.parametrize(("length", "max_shift"), [(3, 9), (50, 0), (47, 6)])
def test_the_match_is_pearsons_at_the_best_shift(rng, length, max_shift):
    samples, pattern = rng.normal(1e6, 1, (5, 80)), rng.normal(size=length)
    windows = np.lib.stride_tricks.sliding_window_view(samples, length, axis=1)
    matches = [
        [np.corrcoef(x, pattern)[0, 1] for x in row[10 - max_shift : 11 + max_shift]] for row in windows
    ]
    np.testing.assert_allclose(
        Aligner(pattern, 10, max_shift).locate(samples)[1], np.max(matches, 1), atol=1e-8
    )
