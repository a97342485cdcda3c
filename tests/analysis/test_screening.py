"""The screen must keep every pair that the full test would flag."""

import numpy as np
import pytest

from masklab.analysis import screening
from masklab.analysis.products import Products

MISSING = 255


def awkward_traces(rng, count, leak):
    """Weights, rare bits, bits that exclude each other, near copies and constants, some of them linked."""
    weights = rng.binomial(32, 0.5, (count, 20))
    linked = np.where(rng.random((count, 20)) < leak * np.linspace(0, 0.4, 20), weights, weights[::-1])
    rare = rng.random((count, 10)) < 0.004
    one_hot = rng.integers(0, 10 + leak, (count, 1)) == np.arange(10)
    bit = rng.integers(0, 2, (count, 1))
    near_copies = bit ^ (rng.random((count, 10)) < leak * np.linspace(0, 0.03, 10))
    constant = np.full((count, 1), 7 + leak)
    return np.hstack([weights, linked, rare, one_hot, near_copies, constant]).astype(np.uint8)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("limit", [3, 7])
def test_no_pair_beyond_the_limit_is_cleared(all_kernels, monkeypatch, seed, limit):
    monkeypatch.setattr(screening, "PANEL", 1 + seed % 2)
    rng = np.random.default_rng(seed)
    a, b = awkward_traces(rng, 1501, 0), awkward_traces(rng, 1200, 1)
    a[::50, 3] = MISSING
    pairs = np.transpose(np.triu_indices(a.shape[1], 1))
    products = Products(pairs)
    products.update(np.vstack([a, b]), [0] * len(a) + [1] * len(b), missing=MISSING)
    beyond = {tuple(pair) for pair in pairs[np.abs(products.welch().t) > limit]}
    kept = {tuple(pair) for pair in screening.suspect_pairs(a, b, limit, MISSING)}
    assert len(beyond) >= 8
    assert beyond <= kept
    assert len(kept) < len(pairs) / (2 if limit == 3 else 8)


@pytest.mark.parametrize("count", [1, 6, 2100])
def test_the_screens_means_are_exact_and_its_variances_no_greater(all_kernels, rng, count):
    traces = np.hstack([awkward_traces(rng, count, 1), rng.integers(0, 2, (count, 9)) * 127]) - 100
    traces[0, :5] += 90
    centred = traces - traces.mean(axis=0)
    mean = centred.T @ centred / count
    variance = ((centred**2).T @ centred**2 / count - mean**2) / count
    found, least = (x[:80, :80] for x in screening._Class(traces, None).products(slice(3), slice(3)))
    np.testing.assert_allclose(found, mean, atol=screening.ROUNDING, rtol=0)
    assert (least <= variance + 1e-9).all()


def test_a_column_too_wide_for_the_screen_keeps_its_pairs(rng):
    a, b = rng.integers(0, 2, (2, 4000, 3)) * [1, 128, 127]
    assert screening.suspect_pairs(a, b, 20, threads=2).tolist() == [[0, 1], [1, 2]]
    with pytest.raises(ValueError, match="in integers"):
        screening.suspect_pairs(a / 2, b, 7)
