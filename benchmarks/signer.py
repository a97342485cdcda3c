"""Keccak, the NTT and the whole signer on the simulated STM32F4.

Signatures are averaged over the benchmark messages of C2SP/CCTV, under the key from the all-zero seed. They
include importing the key, sampling masks and the RNG's driver. Hedged rows fix rnd at zero, which gives the
mix of rejections that those messages were chosen for. With a random nonce the number of attempts is luck, so
those rows are moved to the same mix along the fitted cost of an attempt.

    python benchmarks/signer.py CCTV.json.gz [--shares 1 2 3 4] [--schemes ml-dsa-44] [--messages 20]

The file holds {"benchmark": {"ML-DSA-44": [messages], ...}}. Without one, the messages are "0", "1", ...
"""

import argparse
import dataclasses
import functools
import gzip
import json
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
from common import millions, table

from masklab.campaigns import schemes as target
from masklab.capture.board import Operation
from masklab.capture.simulator import Call, Input, Output, Simulator
from masklab.target.build import FAMILIES, Config, build

AUTHORS_INSTRUCTIONS = {2: 38e6, 3: 102e6, 4: 165e6}
"""The C code of [CGLTZ24] at -O3 -flto: Dilithium2, random nonce, early abort. The goal is half."""

PQM4_CYCLES = {"ml-dsa-44": 3.94e6, "ml-dsa-65": 6.19e6, "ml-dsa-87": 7.95e6}
"""pqm4's unmasked signer, as published: measured on a board."""

PQM4_KEYGEN_CYCLES = {"ml-dsa-44": 1.43e6}

GOAL_CYCLES = {"hedged": {2: 16e6, 3: 38e6, 4: 65e6}, "random": {2: 8e6, 3: 16e6, 4: 26e6}}
"""For ML-DSA-44 with the sliced gadgets. The other sets keep the same ratio to pqm4's."""

LOW_MEMORY = {
    ("ml-dsa-44", 2): None,
    ("ml-dsa-65", 2): None,
    ("ml-dsa-87", 2): 32_000,
    ("ml-dsa-87", 8): 128 * 1024,
}
"""The sets and shares that are measured with low memory, and their goals in bytes of RAM."""

KEYGEN = "key generation"
GADGETS = ("word", "sliced")
MODES = {
    "hedged": {"rnd": bytes(32)},
    "hedged, early abort": {"rnd": bytes(32), "early_abort": True},
    "random": {"nonce": "random"},
    "random, early abort": {"nonce": "random", "early_abort": True},
}


def primitives(orders: list[int]) -> Iterator[list[str]]:
    def row(name: str, shares: int, call: Call, masked: bool = False) -> list[str]:
        elf = build(Config(shares=shares, operations=("signer",))).elf
        simulator = Simulator(Operation(elf, "harness_masks", (512,), (512,)))
        inputs = [np.zeros((1, 512), np.uint32)]
        masks = [int(simulator.run(inputs, 0, None).returned[0])] * masked
        outcome = simulator.run(inputs, 0, None, calls=[Call(call.function, [*masks, *call.arguments])])
        counts = outcome.instructions, outcome.cycles, outcome.random_words, outcome.stack_bytes
        return [name, str(shares), *(f"{count[0]:,}" for count in counts)]

    x, out = Input(0), Output(0)
    yield row("NTT", 1, Call("mldsa_ntt", (out, x)))
    yield row("Inverse NTT, to [0, q)", 1, Call("mldsa_inverse_ntt", (out,)))
    yield row("Product, accumulated", 1, Call("mldsa_multiply_add", (out, x, x)))
    yield row("Keccak-f[1600]", 1, Call("keccak_permute", (out,)))
    for shares in sorted(set(orders) - {1}):
        yield row("Keccak-f[1600]", shares, Call("masked_keccak_rounds", (out, 24)), masked=True)


def against(count: float, goal: float) -> str:
    return "met" if count <= goal else f"missed by {count / goal - 1:.0%}"


def at_attempts(signed: list[target.Signed], attempts: float) -> target.Cost:
    """Each count where its line through the signatures' attempts reaches these. RAM is the largest."""
    counts = np.array([dataclasses.astuple(each.cost) for each in signed], float)
    taken = np.array([each.attempts for each in signed], float)
    slope = np.linalg.lstsq((taken - taken.mean())[:, None], counts, rcond=None)[0][0]
    mean = target.Cost(*map(round, counts.mean(axis=0) + slope * (attempts - taken.mean())))
    return dataclasses.replace(mean, ram_bytes=max(each.cost.ram_bytes for each in signed))


def measure(config: Config, messages: list[bytes], sample: int | None) -> dict[str, target.Cost]:
    """By operation. With a sample, every row is moved to the attempts that all the messages take."""
    image = {name: getattr(config, name) for name in ("scheme", "shares", "gadgets", "low_memory")}
    pair = target.keygen(key_seed=bytes(32), **image)
    costs = {KEYGEN: pair.cost}
    attempts = mean_attempts(config.scheme, pair.key, tuple(messages))
    for mode, options in MODES.items():
        if not (config.low_memory and "nonce" in options):
            signed = [target.sign(pair.key, text, **image, **options) for text in messages[:sample]]
            costs[mode] = at_attempts(signed, attempts)
    if config.shares == 1:
        verified = target.verify(pair.public_key, messages[0], signed[0].signature, **image)
        assert verified.valid
        costs["verify"] = verified.cost
    return costs


def goal_of(scheme: str, shares: int, operation: str) -> float | None:
    """In cycles. Early abort has no goal of its own."""
    if (shares, operation) == (1, "hedged"):
        return 1.2 * PQM4_CYCLES[scheme]
    if (shares, operation) == (2, KEYGEN) and scheme in PQM4_KEYGEN_CYCLES:
        return 6 * PQM4_KEYGEN_CYCLES[scheme]
    goal = GOAL_CYCLES.get(operation, {}).get(shares)
    return goal and goal * PQM4_CYCLES[scheme] / PQM4_CYCLES["ml-dsa-44"]


def side_by_side(scheme: str, shares: int, families: list[dict[str, target.Cost]]) -> Iterator[list[str]]:
    for operation in families[0]:
        word, sliced = (costs[operation] for costs in families)
        goal = goal_of(scheme, shares, operation)
        yield [
            *(scheme, str(shares), operation, millions(word.cycles), millions(sliced.cycles)),
            f"{millions(goal)}: {against(sliced.cycles, goal)}" if goal else "",
            f"{sliced.cycles / PQM4_CYCLES[scheme]:.2f}" if operation in MODES else "",
            f"{millions(word.instructions)} / {millions(sliced.instructions)}",
            f"{word.random_words:,} / {sliced.random_words:,}",
            f"{word.ram_bytes / 1024:.1f} / {sliced.ram_bytes / 1024:.1f}",
        ]


def low_memory(scheme: str, shares: int, families: list[dict[str, target.Cost]]) -> Iterator[list[str]]:
    goal = LOW_MEMORY[scheme, shares]
    for operation in families[0]:
        word, sliced = (costs[operation] for costs in families)
        yield [
            *(scheme, str(shares), operation, millions(word.cycles), millions(sliced.cycles)),
            *(f"{cost.ram_bytes:,}" for cost in (word, sliced)),
            f"{goal:,}: {against(max(word.ram_bytes, sliced.ram_bytes), goal)}" if goal else "",
        ]


@functools.cache
def mean_attempts(scheme: str, key: bytes, messages: tuple[bytes, ...]) -> float:
    signed = [target.sign(key, text, scheme=scheme, shares=1, nonce="deterministic") for text in messages]
    return float(np.mean([each.attempts for each in signed]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cctv", nargs="?", type=Path)
    parser.add_argument("--shares", nargs="+", type=int, default=[1, 2, 3, 4])
    parser.add_argument("--schemes", nargs="+", choices=FAMILIES["mldsa"], default=FAMILIES["mldsa"])
    parser.add_argument("--messages", type=int, help="sign only so many, and fit the rest")
    options = parser.parse_args()
    texts = json.loads(gzip.decompress(options.cctv.read_bytes()))["benchmark"] if options.cctv else {}

    @functools.cache
    def families(scheme: str, shares: int, low: bool = False) -> list[dict[str, target.Cost]]:
        messages = [text.encode() for text in texts.get(scheme.upper(), map(str, range(100)))]
        configs = [Config(scheme, shares, gadgets=gadgets, low_memory=low) for gadgets in GADGETS]
        return [measure(config, messages, options.messages) for config in configs]

    def authors() -> Iterator[list[str]]:
        for shares in sorted(AUTHORS_INSTRUCTIONS.keys() & options.shares):
            theirs = AUTHORS_INSTRUCTIONS[shares]
            ours = [costs["random, early abort"].instructions for costs in families("ml-dsa-44", shares)]
            yield [str(shares), millions(theirs), *(f"{theirs / each:.2f}" for each in ours)]

    table(
        "Routine | Shares | Instructions | Cycles | Random words | Stack (bytes)", primitives(options.shares)
    )
    table(
        "Set | Shares | Operation | Cycles, word | Cycles, sliced | Goal for sliced | Sliced over pqm4's | "
        "Instructions, word / sliced | Random words, word / sliced | RAM (KiB), word / sliced",
        (
            row
            for scheme, shares in product(options.schemes, options.shares)
            for row in side_by_side(scheme, shares, families(scheme, shares))
        ),
    )
    table(
        "Set, low memory | Shares | Operation | Cycles, word | Cycles, sliced | RAM (bytes), word | "
        "RAM (bytes), sliced | Goal for RAM",
        (
            row
            for scheme, shares in LOW_MEMORY
            if scheme in options.schemes
            for row in low_memory(scheme, shares, families(scheme, shares, low=True))
        ),
    )
    if "ml-dsa-44" in options.schemes:
        table("Shares | Authors' instructions | Over ours, word (goal 2) | Over ours, sliced", authors())


if __name__ == "__main__":
    main()
