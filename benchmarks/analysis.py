"""The statistics beside SCALib, scared and lascar, in one run: `python benchmarks/analysis.py [WORD ...]`.

Words select the rows whose names hold one of them. Every library gets one thread and the same random int16
traces in memory. A time is the best of a few in CPU-seconds, from an empty accumulator to the result,
and a peer's result must agree with ours.
"""

import os

for variable in ("OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS", "SCALIB_NUM_THREADS"):
    os.environ[variable] = "1"
# ruff: noqa: E402

import functools
import itertools
import logging
import sys
import time

import lascar
import numpy as np
import scalib.attacks
import scalib.config
import scalib.metrics
import scared
from common import table

from masklab.analysis import aes
from masklab.analysis.classes import ClassSums
from masklab.analysis.cpa import Cpa
from masklab.analysis.modular import ModularCpa, weight_model
from masklab.analysis.moments import Moments
from masklab.analysis.products import Products
from masklab.analysis.screening import suspect_pairs
from masklab.analysis.ttest import welch
from masklab.analysis.tuples import count_tuples, tuple_blocks

Q = 8380417
SLOW_PEER_SAMPLES = 10**7  # scared and lascar get only the first columns, up to so many samples
rng = np.random.default_rng(1)


def seconds(run, budget=2.0):
    """The best time of up to nine runs, and the result. A second run leaves out any compiling."""
    times = []
    while len(times) < 2 or (sum(times) < budget and len(times) < 9):
        start = time.process_time()
        result = run()
        times.append(time.process_time() - start)
    return min(times), result


@functools.lru_cache(maxsize=1)
def traces(count, columns, bits):
    return rng.integers(-(2 ** (bits - 1)), 2 ** (bits - 1), (count, columns), np.int16)


def moments_of(samples, labels, order):
    moments = Moments(order)
    moments.update(samples, labels)
    return moments


def fitted(metric, samples, labels):
    metric.fit_u(samples, labels.astype(np.uint16))
    return metric


def in_lascar(engine, samples, values, dtype=np.float64):
    """The returned function feeds an engine that is compiled once. Feeding the same traces again changes
    only t, which is scaled back."""
    batch = lascar.TraceBatchContainer(samples.astype(dtype), values)
    session = lascar.Session(batch, engine=engine, progressbar=False)
    for each in session.engines.values():
        each.initialize(session)
    runs = itertools.count(1)

    def run():
        for start in range(0, len(samples), 2000):
            for each in session.engines.values():
                each.update(batch[start : min(start + 2000, len(samples))])
        return engine.finalize() / (next(runs) ** 0.5 if isinstance(engine, lascar.TTestEngine) else 1)

    return run


def in_scared(distinguisher, samples, data):
    distinguisher.update(samples, data)
    return distinguisher.compute()


def scared_t(samples, labels):
    a, b = classes = [scared.ttest.TTestThreadAccumulator("float64") for _ in range(2)]
    for label, accumulator in enumerate(classes):
        accumulator.update(samples[labels == label])
        accumulator.compute()
    return (a.mean - b.mean) / np.sqrt(a.var / a.processed_traces + b.var / b.processed_traces)


# Each case gives, for masklab and its peers, a function to time. Columns are a result's last axis.


def t_test(samples, few, order):
    labels = rng.integers(0, 2, len(samples), np.uint8)
    engine = lascar.TTestEngine("t", lambda value: value[0], analysis_order=order)
    return {
        "masklab": lambda: welch(moments_of(samples, labels, order)).t[-1],
        "SCALib": lambda: fitted(scalib.metrics.Ttest(order), samples, labels).get_ttest()[-1],
        "scared": (lambda: scared_t(few, labels)) if order == 1 else None,
        "lascar": in_lascar(engine, few, labels[:, None]),
    }


def all_pairs(samples, few):
    labels = rng.integers(0, 2, len(samples), np.uint8)
    (pairs,) = tuple_blocks(np.arange(samples.shape[1]), 2)
    points = np.ascontiguousarray(pairs.T, np.uint32)

    def ours():
        products = Products(pairs)
        products.update(samples, labels)
        return products.welch().t

    return {
        "masklab": ours,
        "SCALib": lambda: fitted(scalib.metrics.MTtest(2, points), samples, labels).get_ttest(),
    }


def signal_to_noise(samples, few):
    labels = rng.permutation(len(samples)).astype(np.uint8)

    def ours():
        sums = ClassSums(256, samples.shape[1])
        sums.update(samples, labels)
        return sums.snr()

    return {
        "masklab": ours,
        "SCALib": lambda: fitted(scalib.metrics.SNR(256), samples, labels[:, None]).get_snr()[0],
        "scared": lambda: in_scared(scared.SNRDistinguisher(range(256), "float64"), few, labels[:, None])[0],
        "lascar": in_lascar(
            lascar.SnrEngine("snr", lambda value: value[0], range(256)), few, labels[:, None]
        ),
    }


def byte_cpa(samples, few):
    # SCALib takes the model's variance over uniform texts, so it agrees only on balanced ones.
    texts = rng.permutation(len(samples)).astype(np.uint8)[:, None]
    predicted = aes.sbox_weight.table
    weights = np.tile(predicted[None, :, :1].astype(np.float64), (1, 1, samples.shape[1]))

    def ours():
        cpa = Cpa(aes.sbox_weight)
        cpa.update(samples, texts)
        return cpa.correlations()[0]

    def theirs():
        cpa = fitted(scalib.attacks.Cpa(256, scalib.attacks.Cpa.Xor), samples, texts)
        return cpa.get_correlation(weights)[0]

    engine = lascar.CpaEngine("cpa", lambda value, guess: predicted[value[0], guess], range(256))
    return {
        "masklab": ours,
        "SCALib": theirs,
        "scared": lambda: in_scared(scared.CPADistinguisher("float64"), few, predicted[texts[:, 0]]),
        "lascar": in_lascar(engine, few, texts),
    }


TALL, WIDE = (20_480, 5000, 12), (512, 200_000, 12)  # traces, samples and bits
BYTE_WIDE = (2560, 40_000, 12)
CASES = [
    ("t-test, order 1", 5, functools.partial(t_test, order=1), [TALL, WIDE]),
    ("t-test, orders 1 to 3", 3, functools.partial(t_test, order=3), [TALL, WIDE, (20_480, 5000, 16)]),
    (
        "t-test, all pairs",
        3,
        all_pairs,
        [(20_000, 500, 6), (20_000, 500, 12), (4000, 1200, 12), (20_000, 500, 16)],
    ),
    ("SNR, 256 classes", 2, signal_to_noise, [TALL, BYTE_WIDE]),
    ("CPA, 256 guesses", 2, byte_cpa, [TALL, BYTE_WIDE]),
]


def judged(ratio, goal):
    return f"{ratio:,.1f}×", f"{goal}×" + ("" if ratio >= goal else ", missed")


def against_peers(cases):
    for name, goal, case, shapes in cases:
        for count, columns, bits in shapes:
            samples = traces(count, columns, bits)
            few = np.ascontiguousarray(samples[:, : SLOW_PEER_SAMPLES // count])
            rates, results = {}, {}
            for library, run in case(samples, few).items():
                if run:
                    elapsed, results[library] = seconds(run)
                    rates[library] = (
                        (few if library in ("scared", "lascar") else samples).size / elapsed / 1e6
                    )
            if case is byte_cpa:  # SCALib's correlations are Pearson's times √(N/(N − 1))
                results["SCALib"] *= np.sqrt(1 - 1 / count)
            for library, result in results.items():
                ours = results["masklab"][..., : result.shape[-1]]
                np.testing.assert_allclose(result, ours, rtol=0, atol=1e-8, err_msg=f"{library}: {name}")
            cells = (rates.get(library) for library in ("masklab", "SCALib", "scared", "lascar"))
            yield (
                name,
                f"{count:,} × {columns:,}",
                str(bits),
                *(f"{rate:,.{1 if rate < 100 else 0}f}" if rate else "" for rate in cells),
                *judged(rates["masklab"] / rates["SCALib"], goal),
            )


def full_range(count=1000, tried=20_000):
    model = weight_model(Q, "centred")
    attack, c = ModularCpa(model), rng.integers(0, Q, count)
    samples = model[c * 777 % Q, None] + rng.normal(0, 4, (count, 1))
    guesses, weights = np.arange(1, tried + 1), model.astype(np.uint8)
    direct, expected = seconds(
        lambda: in_scared(scared.CPADistinguisher("float64"), samples, weights[c[:, None] * guesses % Q])
    )
    direct *= Q / tried
    every, correlations = seconds(lambda: attack.correlations(c, samples))
    best, found = seconds(lambda: attack.search(c, samples))
    np.testing.assert_allclose(correlations[guesses], expected, rtol=0, atol=1e-8)
    assert found.guesses[0] == 777
    table(
        f"CPU-seconds a coefficient, {count:,} traces | masklab | scared, scaled from {tried:,} guesses | "
        "Against scared | Goal",
        (
            (f"CPA over Z_q, {name}", f"{elapsed:.2f}", f"{direct:.0f}", *judged(direct / elapsed, 100))
            for name, elapsed in (("every correlation", every), ("the best guesses", best))
        ),
    )


def simulated_tiles():
    for count, columns in ((64, 16_000), (256, 1000), (1024, 1000)):
        tile = rng.binomial(32, 0.5, (count, columns)).astype(np.uint8, order="F")
        tile[:, rng.random(columns) < 0.3] = 7
        arguments = tile, rng.integers(0, 2, count, np.uint8), np.arange(columns), 255
        updates = (functools.partial(Moments(order, 4).update, *arguments) for order in (1, 2, 3))
        times = (seconds(lambda update=update: [update() for _ in range(100)])[0] for update in updates)
        yield (
            f"tiles of {count:,} × {columns:,} bytes",
            *(f"{100 * tile.size / t / 1e6:,.0f}" for t in times),
        )


def simulated_pairs():
    def weights(count, columns):
        return rng.binomial(32, 0.5, (columns, count)).astype(np.uint8).T

    def rate(products, run):
        return f"{products / seconds(run, budget=0.5)[0] / 1e9:.1f}"

    labels = rng.integers(0, 2, 1024, np.uint8)
    for name, columns, window in (("all among 1,000", 1000, None), ("within 4 of 20,000", 20_000, 4)):
        pairs = np.concatenate(list(tuple_blocks(np.arange(columns), 2, window)))
        update = functools.partial(Products(pairs).update, weights(len(labels), columns), labels)
        yield f"{name} columns", rate(len(pairs) * len(labels), update)
    a, b = weights(4096, 4000), weights(4096, 4000)
    screen = functools.partial(suspect_pairs, a, b, limit=7.5)
    yield "the screen, all among 4,000 columns", rate(count_tuples(4000, 2) * 2 * len(a), screen)


if __name__ == "__main__":
    logging.disable(logging.INFO)
    scalib.config.default_config(show_progress=False)

    def wanted(name):
        return any(word in name for word in sys.argv[1:] or [""])

    if cases := [case for case in CASES if wanted(case[0])]:
        table(
            "Millions of samples a CPU-second | Traces × samples | Bits | masklab | SCALib | scared | "
            "lascar | Against SCALib | Goal",
            against_peers(cases),
        )
    if wanted("CPA over Z_q"):
        full_range()
    if wanted("simulated tiles"):
        orders = "Order 1 | Orders 1 to 2 | Orders 1 to 3"
        table(f"Millions of simulated samples a CPU-second | {orders}", simulated_tiles())
    if wanted("simulated pairs"):
        table("Pairs of simulated samples | Billions of pairs × traces a CPU-second", simulated_pairs())
