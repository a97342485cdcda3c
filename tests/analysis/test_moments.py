import pickle
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings, strategies as st

from analysis import reference
from masklab.analysis.moments import Moments
from masklab.analysis.ttest import welch

RANGES = [
    ("u1", 0, 64), ("u1", 63, 65), ("u1", 0, 255), ("i1", -128, 127), ("i2", -32768, 32767),
    ("i2", -32768, -32767), ("u2", 0, 65535), ("i4", -300, 300), (">i2", -9, 9), ("u8", 65534, 65535),
]  # fmt: skip


def sums(moments):
    """The cells as Python integers."""
    cells = moments.cells
    if cells.dtype.names:
        return (cells["high"].astype(object) << 64) + cells["low"].astype(object)
    return cells.astype(object)


def accumulated(order, samples, labels, groups=2, **options):
    moments = Moments(order, groups)
    moments.update(samples, labels, **options)
    return moments


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    kind=st.sampled_from(RANGES),
    order=st.integers(1, 3),
    traces=st.sampled_from([0, 1, 31, 32, 33, 64, 100, 257]),
    columns=st.integers(1, 37),
    groups=st.integers(1, 6),
    layout=st.sampled_from(["C", "F", "strided", "broadcast"]),
    missing=st.sampled_from([None, 0, 255, -32768]),
    seed=st.integers(0, 99),
)
def test_integer_sums_are_exact(all_kernels, kind, order, traces, columns, groups, layout, missing, seed):
    rng = np.random.default_rng(seed)
    dtype, low, high = kind
    values = rng.integers(low, high + 1, (traces, columns))
    values[:, rng.random(columns) < 0.3] = rng.choice([low, high])
    if missing is not None and np.iinfo(dtype).min <= missing <= np.iinfo(dtype).max:
        values[(rng.random(values.shape) < 0.2) & (rng.random(columns) < 0.5)] = missing
    samples = values.astype(dtype, order="F" if layout == "F" else "C")
    if layout == "strided":
        samples = np.repeat(samples[::-1], 2, axis=1)[::-1, ::2]
    if layout == "broadcast":
        values, samples = (np.broadcast_to(array[:1], array.shape) for array in (values, samples))
    labels = rng.integers(0, groups, traces)
    ids = rng.permutation(columns + 3)[:columns]
    found = sums(accumulated(order, samples, labels, groups, columns=ids, missing=missing))
    for group in range(groups):
        own = values[labels == group].astype(object)
        for power in range(2 * order + 1):
            assert found[group, ids, power].tolist() == (own**power * (own != missing)).sum(axis=0).tolist()


@pytest.mark.parametrize("layout", "CF")
@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize(("dtype", "value"), [("u1", 64), ("u1", 16), ("i2", -32768), ("i2", 32767)])
def test_long_runs_of_extreme_values_do_not_overflow(all_kernels, dtype, value, order, layout):
    samples = np.full((70_001, 17), value, dtype, order=layout)
    samples[::4000] = 0
    count = int(np.count_nonzero(samples[:, 0]))
    found = sums(accumulated(np.int64(order), samples, np.zeros(len(samples), np.uint8)))
    assert found[0].tolist() == [[70_001] + [count * value**p for p in range(1, 2 * order + 1)]] * 17


@pytest.mark.parametrize(("dtype", "order"), [("i2", 1), ("i2", 3), ("u1", 2), ("f4", 3)])
def test_wide_tiles_agree_with_their_columns(all_kernels, rng, dtype, order):
    samples, labels = rng.integers(0, 200, (40, 9001)).astype(dtype), rng.integers(0, 2, 40)
    some = [0, 511, 512, 8191, 8192, 9000]
    whole, alone = accumulated(order, samples, labels), accumulated(order, samples[:, some], labels)
    assert np.array_equal(welch(whole.take(some)).t, welch(alone).t)


SAMPLES = {
    "full-range int16": lambda rng, shape: rng.integers(-32768, 32768, shape).astype(np.int16),
    "offset int16": lambda rng, shape: (30_000 + rng.integers(0, 3, shape)).astype(np.int16),
    "two values": lambda rng, shape: rng.integers(0, 2, shape).astype(np.uint8) * 7,
    "rare values": lambda rng, shape: (rng.random(shape) < 0.01).astype(np.uint8),
    "wide int32": lambda rng, shape: (2**30 + rng.integers(0, 9, shape)).astype(np.int32),
    "float16": lambda rng, shape: rng.normal(size=shape).astype(np.float16),
    "float32": lambda rng, shape: rng.exponential(1e-6, shape).astype(np.float32),
    "offset float64": lambda rng, shape: 1e9 + rng.normal(0, 1e-3, shape),
    "outlier first": lambda rng, shape: np.vstack([np.full(shape[1], 1e4), rng.normal(size=shape)[1:]]),
}


@pytest.mark.parametrize("share", [0.5, 0.05])
@pytest.mark.parametrize("kind", SAMPLES)
def test_t_agrees_with_exact_arithmetic(rng, kind, share):
    samples, labels = SAMPLES[kind](rng, (600, 3)), rng.random(600) < share
    moments = accumulated(3, samples[:250], labels[:250])
    moments.merge(accumulated(3, np.asfortranarray(samples[250:]), labels[250:]))
    exact = [[reference.univariate_t(x[~labels], x[labels], order) for x in samples.T] for order in (1, 2, 3)]
    np.testing.assert_allclose(welch(moments).t, exact, rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize("values", [(-32768, 32767, 12345), (30_000, 30_001), (-32768, 32767)])
def test_a_hundred_million_traces_stay_exact(rng, values):
    moments, weights = Moments(3), [Counter(), Counter()]
    for doublings in (17, 0):
        samples = np.resize(values, 1200) if doublings else rng.choice(values, 1200)
        labels = np.arange(1200) // 600
        part = accumulated(3, samples.astype(np.int16)[:, None], labels)
        for _ in range(doublings):
            part.merge(part)
        moments.merge(part)
        for value, label in zip(samples.tolist(), labels, strict=True):
            weights[label][Fraction(value)] += 2**doublings
    assert moments.counts.sum() > 10**8
    exact = [reference.t_value([reference.summary(w, order) for w in weights]) for order in (1, 2, 3)]
    np.testing.assert_allclose(welch(moments).t[:, 0], exact, rtol=0, atol=1e-8)


def test_any_split_and_merge_order_gives_the_same_bits(rng):
    samples, labels = rng.integers(0, 65, (900, 40)).astype(np.uint8), rng.integers(0, 4, 900)
    tiles = [(slice(r, r + 300), np.arange(c, c + 10)) for r in (0, 300, 600) for c in range(0, 40, 10)]
    merged = Moments(3, 4)
    for index in rng.permutation(len(tiles)):
        rows, ids = tiles[index]
        tile = samples[rows, ids].astype(np.int16 if index % 2 else np.uint8)
        merged.merge(pickle.loads(pickle.dumps(accumulated(3, tile, labels[rows], 4, columns=ids))))
    assert np.array_equal(welch(merged, (0, 2), (1, 3)).t, welch(accumulated(3, samples, labels % 2)).t)


def test_integers_and_floats_mix_and_floats_can_be_missing(rng):
    samples, labels = rng.integers(0, 9, (300, 5)), rng.integers(0, 2, 300)
    samples[:, 0] = 0
    mixed = accumulated(3, samples[:100], labels[:100], missing=0)
    mixed.update(samples[100:200].astype(np.float32), labels[100:200], missing=0)
    mixed.update(samples[200:], labels[200:], missing=0)
    exact = accumulated(3, samples, labels, missing=0)
    assert np.array_equal(mixed.counts, exact.counts)
    np.testing.assert_allclose(welch(mixed).t, welch(exact).t, atol=1e-11)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f8"])
def test_take_selects_and_unseen_columns_are_empty(dtype):
    moments = accumulated(3, np.array([[1, 2], [3, 6]], dtype), [0, 0], columns=[4, 1])
    taken = moments.take([1, 99, 4, 0])
    assert taken.describe()[0, :, :3].tolist() == [[2, 4, 4], [0, 0, 0], [2, 2, 1], [0, 0, 0]]
    assert Moments(1).take([3]).counts.tolist() == [[0], [0]]


def test_simulated_bytes_take_twelve_bytes_a_cell():
    assert accumulated(1, np.zeros((64, 1000), np.uint8), np.zeros(64, np.uint8), 4).nbytes == 48_000


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        ([[0.0, 1.0], [1.0, np.nan]], {"columns": [5, 9]}, "sample 9 of trace 1 is nan"),
        ([[-np.inf, 1.0], [1.0, 2.0]], {}, "sample 0 of trace 0 is -inf"),
        ([[0.0], [1e300]], {}, "sample 0 of trace 1"),
        ([1, 2], {}, "shape"),
        ([[1j], [2j]], {}, "real numbers"),
        ([[1], [2]], {"labels": [0, 2]}, "trace 1 has label 2"),
        ([[1], [2]], {"labels": [-1, 0]}, "trace 0 has label -1"),
        ([[1], [2]], {"labels": [0]}, "each of 2 traces"),
        ([[1], [2]], {"columns": [-1]}, "from 0 up"),
        ([[1], [2]], {"columns": [0, 1]}, "2 column ids"),
        ([[1], [2]], {"columns": [2**40]}, "below"),
        ([[1], [2]], {"missing": np.nan}, "finite"),
    ],
)
def test_bad_tiles_are_refused_and_change_nothing(samples, options, message):
    moments = Moments(1)
    with pytest.raises(ValueError, match=message):
        moments.update(samples, **{"labels": [0, 1], **options})
    assert moments.columns == 0


def test_merging_into_chosen_columns():
    rng = np.random.default_rng(0)
    samples, labels, columns = rng.integers(0, 99, (60, 4), np.uint8), np.arange(60) % 2, [7, 0, 2, 5]
    whole, first, second = Moments(2), Moments(2), Moments(2)
    whole.update(samples, labels, columns)
    first.update(samples[:20, 1:3], labels[:20], columns[1:3])
    first.update(samples[:20, [0, 3]], labels[:20], [7, 5])
    second.update(samples[20:], labels[20:])
    first.merge(second, columns)
    np.testing.assert_array_equal(first.describe(), whole.describe())
    np.testing.assert_array_equal(first.window(2, 6).describe(), whole.describe()[:, 2:6])
    with pytest.raises(ValueError, match="distinct"):
        first.merge(second, [1, 1, 2, 3])
