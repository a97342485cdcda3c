import itertools
import pickle
import tracemalloc

import numpy as np
import pytest
from analysis.nulls import NULLS, assert_within_level, level
from hypothesis import given, strategies as st

from analysis import reference
from masklab.analysis.columns import Distinct, Rows
from masklab.analysis.products import Products
from masklab.analysis.ttest import detectable_effect
from masklab.analysis.tuples import count_tuples, tuple_blocks


def every(points, order):
    return np.array(list(itertools.combinations(range(points), order)))


def accumulated(tuples, samples, labels, groups=2, threads=1, **options):
    products = Products(tuples, groups, threads)
    products.update(samples, labels, **options)
    return products


SAMPLES = {
    "weights": lambda rng, shape: rng.binomial(32, 0.5, shape).astype(np.uint8),
    "bits": lambda rng, shape: rng.integers(0, 2, shape, np.uint8) * 64,
    "mixed spans": lambda rng, shape: rng.integers(0, 200, shape) >> np.arange(shape[1]) % 3 * 2,
    "bytes": lambda rng, shape: rng.integers(-128, 128, shape, np.int8),
    "12 bits": lambda rng, shape: rng.integers(0, 4096, shape, np.int16),
    "16 bits": lambda rng, shape: rng.integers(-32768, 32768, shape, np.int16),
    "offset integers": lambda rng, shape: rng.integers(30_000, 30_003, shape, np.int16),
    "offset floats": lambda rng, shape: 1e9 + rng.normal(0, 1e-3, shape),
    "float32": lambda rng, shape: rng.standard_normal(shape, np.float32),
}


@pytest.mark.parametrize("order", [2, 3, 4])
@pytest.mark.parametrize("kind", SAMPLES)
def test_t_agrees_with_exact_arithmetic(kernels, rng, kind, order):
    samples, labels = SAMPLES[kind](rng, (90, 5)), rng.choice(3, 90, p=[0.2, 0.5, 0.3])
    samples[:, 1:4:2][rng.random((90, 2)) < 0.15] = 100
    tuples = every(5, order)
    products = accumulated(tuples, samples[:50], labels[:50], 3, missing=100)
    products.merge(accumulated(tuples, np.asfortranarray(samples[50:]), labels[50:], 3, missing=100))
    result = products.welch((0,), (1, 2))
    for index, members in enumerate(tuples):
        rows, whole = samples[:, members], (samples[:, members] != 100).all(1)
        a, b = rows[whole & (labels == 0)], rows[whole & (labels > 0)]
        assert (result.n_a[index], result.n_b[index]) == (len(a), len(b))
        assert result.t[index] == pytest.approx(reference.multivariate_t(a, b), abs=1e-10)


@pytest.mark.parametrize(("order", "points"), [(2, 100), (3, 36), (4, 12)])
def test_blocks_threads_and_shuffled_lists_agree_with_numpy(kernels, rng, order, points):
    samples, labels = SAMPLES["weights"](rng, (300, points)), rng.integers(0, 2, 300)
    tuples = every(points, order)
    a, b = ((x - x.mean(0))[:, tuples].prod(2) for x in (samples[labels == 0], samples[labels == 1]))
    expected = (a.mean(0) - b.mean(0)) / np.sqrt(a.var(0) / len(a) + b.var(0) / len(b))
    for chosen in (slice(None), rng.integers(0, len(tuples), 300)):
        found = accumulated(
            1000 * tuples[chosen], samples, labels, threads=2, columns=1000 * np.arange(points)
        )
        np.testing.assert_allclose(found.welch().t, expected[chosen], atol=1e-10)


@pytest.mark.parametrize(
    ("order", "span"),
    [
        (2, 64),
        (2, 255),
        (2, 4095),
        (2, 4900),
        (2, 65535),
        (3, 9),
        (3, 64),
        (3, 65),
        (3, 9741),
        (4, 64),
        (4, 456),
    ],
)
def test_any_split_and_merge_order_gives_the_same_bits(kernels, rng, order, span):
    labels = rng.integers(0, 2, 9000)
    samples = np.abs(rng.integers(0, 2, (9000, 5)) * span - rng.integers(0, 3, (9000, 5))).astype(np.uint16)
    samples[:40] = 0  # pivots at an extreme
    tuples = every(5, order)
    merged = Products(tuples)
    for rows in (slice(40), slice(7000, None), slice(40, 7000)):
        merged.merge(pickle.loads(pickle.dumps(accumulated(tuples, samples[rows], labels[rows]))))
    streamed = accumulated(tuples, samples[:40], labels[:40])
    assert not streamed.welch().t.any()
    for start in range(40, 9000, 256):
        streamed.update(samples[start : start + 256], labels[start : start + 256])
    assert np.array_equal(merged.welch().t, streamed.welch().t)
    assert np.array_equal(merged.welch().t, accumulated(tuples, samples, labels).welch().t)


def test_a_hundred_million_traces_do_not_overflow(rng):
    products = accumulated(every(3, 2), SAMPLES["16 bits"](rng, (400, 3)), rng.integers(0, 2, 400))
    before = products.welch().t
    for _ in range(18):
        products.merge(products)
    np.testing.assert_allclose(products.welch().t, before * 2**9, rtol=1e-12)


@pytest.mark.parametrize("shares", [2, 3, 4])
def test_only_the_tuple_of_all_shares_leaks(rng, shares):
    labels = rng.integers(0, 2, 6000)
    bits = rng.integers(0, 2, (6000, 6))
    bits[:, 5] = (bits[:, : shares - 1].sum(1) + labels * bits[:, 5]) % 2
    for order in range(2, shares + 1):
        tuples = every(6, order)
        fired = tuples[accumulated(tuples, bits, labels).welch().exceeds(5)]
        assert fired.tolist() == ([[*range(shares - 1), 5]] if order == shares else [])


@pytest.mark.parametrize("counts", [(5, 5), (10, 400), (200, 200)], ids=str)
@pytest.mark.parametrize("kind", NULLS)
def test_false_alarms_stay_within_the_level(rng, kind, counts):
    samples = NULLS[kind](rng, (sum(counts), 4000))
    ids = np.arange(4000).reshape(1000, 4)
    # A column with itself is the degenerate case of two that are fully dependent.
    for members in (
        [[0, 1], [0, 2], [3, 3]],
        [[0, 1, 2], [0, 0, 1], [3, 3, 3]],
        [[0, 1, 2, 3], [0, 0, 1, 1]],
    ):
        tuples = ids[:, members].reshape(-1, len(members[0]))
        result = accumulated(tuples, samples, np.repeat([0, 1], counts)).welch()
        assert_within_level(result.exceeds(level(len(members))).reshape(1000, -1).any(1))


def test_no_tuples_is_no_error():
    assert accumulated(np.zeros((0, 2), int), [[1], [2]], [0, 1]).welch().t.shape == (0,)


@pytest.mark.parametrize("power", [0.5, 0.9])
def test_effects_of_the_detectable_size_are_found_at_the_stated_power(rng, power):
    effect = detectable_effect(2000, 2000, 5, power)
    samples = rng.standard_normal((4000, 2000), np.float32)
    # A product of normals with correlation r has the mean r and the variance 1 + r².
    r = effect / np.sqrt(1 - effect**2 / 2)
    samples[:2000, 1::2] = r * samples[:2000, ::2] + np.sqrt(1 - r**2) * samples[:2000, 1::2]
    result = accumulated(np.arange(2000).reshape(-1, 2), samples, np.arange(4000) // 2000).welch()
    assert result.exceeds(5).mean() == pytest.approx(power, abs=0.05)


def test_constants_and_absent_columns():
    result = accumulated([(0, 1), (0, 9)], np.tile([[0.1, 0.7], [0.3, 0.7]], (50, 1)), [0, 1] * 50).welch()
    assert result.t.tolist() == [0, 0]
    assert result.testable.tolist() == [True, False]


@given(points=st.integers(0, 14), order=st.integers(2, 4), window=st.none() | st.integers(4, 16))
def test_blocks_hold_every_tuple_once(points, order, window):
    blocks = tuple_blocks(np.arange(points) * 3, order, window, memory=1_100_000)
    expected = [[3 * i for i in t] for t in every(points, order).tolist() if t[-1] - t[0] < (window or 99)]
    assert [t for block in blocks for t in block.tolist()] == expected
    assert count_tuples(points, order, window) == len(expected)


@pytest.mark.parametrize(("points", "window"), [(500, None), (3000, 4)])
def test_a_block_stays_under_the_memory_cap(rng, points, window):
    samples, labels = SAMPLES["16 bits"](rng, (4500, points)), rng.integers(0, 2, 4500)
    tracemalloc.start()
    blocks = tuple_blocks(np.arange(points), 2, window, memory=60_000_000)
    accumulated(next(blocks), samples, labels).welch()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 60_000_000
    assert len(next(blocks))


@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_distinct_columns_across_tiles_and_workers(rng, dtype):
    samples = rng.integers(0, 3, (200, 7)).astype(dtype)
    samples[:, [2, 3, 4]] = samples[:, [0]]
    samples[150, 3] += 1
    samples[20, 4] = 255
    samples[:, 1] = 5
    samples[7, 1] = 255
    samples[:, 6] = samples[::-1, 5]
    found, other = Distinct(), Distinct()
    found.update(samples[:100, :2], 0, missing=255)
    found.update(samples[:100, 2:], 0, np.arange(2, 7), missing=255)
    other.update(samples[100:], 100, missing=255)
    found.merge(other)
    assert found.representative.tolist() == [0, -1, 0, 3, 4, 5, 6]
    assert found.distinct.tolist() == [0, 3, 4, 5, 6]


def test_a_broadcast_tile_is_fingerprinted_like_any_other():
    found = Distinct()
    found.update(np.broadcast_to(np.uint8(3), (9, 1)), 0)
    found.update(np.full((9, 1), 3), 0, [1])
    found.update([[4, 4]], 9)
    assert found.representative.tolist() == [0, 0]


def test_rows_gather_tiles():
    rows = Rows([2, 5, 9], 2, np.uint8, 255)
    rows.put(np.array([[1, 2, 3], [4, 5, 6]]), [5, 77, 2])
    rows.put(np.array([[7]]), [9], first=1)
    assert rows.samples.tolist() == [[3, 1, 255], [6, 4, 7]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Products([(1, 2, 3, 4, 5)]), "2 to 4"),
        (lambda: Products([1, 2]), "shape"),
        (lambda: Products([(0, 1)]).merge(Products([(0, 2)])), "same tuples"),
        (lambda: Products([(0, 1)]).update([[0, np.nan]], [0]), "sample 1 of trace 0"),
        (lambda: tuple_blocks(np.arange(10**4), 4), "fewer points"),
        (lambda: tuple_blocks(np.arange(100), 2, memory=1000), "too few"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_wide_traces_wait_in_small_chunks_with_the_same_result(monkeypatch):
    rng = np.random.default_rng(0)
    samples, labels = rng.integers(0, 33, (3000, 40), np.uint8), rng.integers(0, 2, 3000)
    pairs = np.stack([np.arange(39), np.arange(1, 40)], axis=1)

    def summed():
        products = Products(pairs)
        products.update(samples, labels)
        return sum(part.size for group in products._waiting for part in group), products.welch().t

    _, expected = summed()
    monkeypatch.setattr("masklab.analysis.products._WAITING_SAMPLES", 1000)
    waiting, t = summed()
    assert waiting <= 2000
    np.testing.assert_array_equal(t, expected)


@pytest.mark.parametrize("missing", [None, 0, 255])
@pytest.mark.parametrize(("traces", "groups"), [(33, 2), (2048, 2), (4100, 4), (700, 256)])
def test_pairs_of_small_bytes_give_the_bits_of_the_general_kernel(kernels, rng, traces, groups, missing):
    samples = rng.integers(0, 64, (traces, 150), np.uint8)
    samples[:, :4] = 63 - (rng.random((traces, 4)) < 0.01)  # the lanes at their fullest
    samples[1:, 4:8] = rng.choice([0, 16, 65, 254, 255], (traces - 1, 4))
    samples[1:, 8], samples[1:, 9] = 255, 16
    labels = (rng.random(traces) ** 8 * groups).astype(int)
    tuples = np.vstack([every(12, 2), rng.integers(0, 150, (200, 2)), np.arange(149)[:, None] + [0, 1]])
    classes = (0,), tuple(range(1, groups))
    expected = accumulated(tuples, samples.astype(np.int16), labels, groups, missing=missing)
    ids = rng.permutation(150)
    for tile, columns in ((np.asfortranarray(samples), None), (samples[:, ids], ids)):
        found = accumulated(tuples, tile, labels, groups, 2, columns=columns, missing=missing)
        assert not found._pivots.any()
        for field, values in vars(expected.welch(*classes)).items():
            assert np.array_equal(getattr(found.welch(*classes), field), values)


@pytest.mark.parametrize("peak", [32_767, 41_000, 65_535])
def test_full_range_pairs_are_exact_on_any_processor(kernels, rng, peak):
    """The first traces put the pivots `peak` below the others, which fill the lanes."""
    labels = rng.integers(0, 2, 1500)
    samples = (65_535 - rng.integers(0, 4, (1500, 7))).astype(np.uint16)
    samples[:8], labels[:8] = 65_535 - peak, np.arange(8) % 2
    products = accumulated(every(7, 2), samples[:8], labels[:8])
    products.welch()
    products.update(samples[8:], labels[8:])
    products.welch()
    centred = samples[labels == 0].astype(object) - (65_535 - peak)
    for (i, j), sums in zip(products.tuples, products._sums[0], strict=True):
        expected = [(centred[:, i] ** a * centred[:, j] ** b).sum() for a in range(3) for b in range(3)]
        assert [int(high) << 64 | int(low) for low, high in sums] == expected


@pytest.mark.parametrize("missing", [None, 255])
def test_columns_are_told_apart_alike_in_any_type_and_layout(rng, missing):
    samples = rng.integers(0, 3, (300, 8), np.uint8)
    samples[:, 1], samples[:, 2], samples[:, 3] = 255, 0, np.where(samples[:, 3], 255, 9)
    samples[:, 5:] = samples[:, [0]]
    samples[299, 6], samples[7, 7] = samples[299, 6] + 1, 255
    columns = Distinct()
    for index, (dtype, layout) in enumerate(["BF", "BC", "hF", "fC"]):
        columns.update(samples.astype(dtype, order=layout), 0, 8 * index + np.arange(8), missing)
    assert columns.representative.tolist() == [0, -1, -1, -1 if missing else 3, 4, 0, 6, 7] * 4
