"""The cost of masked binary64 arithmetic: on the simulated STM32F4, and on this machine.

Cycles include the drawing of masks. A host time is that of the portable twin, called through ctypes.

    python benchmarks/falcon_floats.py [--shares 2 3 4]
"""

import argparse
import ctypes
from collections.abc import Callable, Iterator

import numpy as np
from common import host_of, seconds, table

from masklab.campaigns.definition.campaign import builtin_campaigns, load
from masklab.capture.board import Operation
from masklab.capture.simulator import Simulator
from masklab.target.build import Config, build

GOALS = {"inverse": 10}
"""In additions. The paper's inverse costs about 70 of its own."""

PAPER_MICROSECONDS = {
    "add": [3.949, 9.469, 17.143],
    "mul": [2.641, 7.096, 12.686],
    "floor": [2.976, 7.205, 13.125],
    "inverse": [268.209, 740.935, 1283.108],
    "less": [0.732, 1.451, 2.519],
    "scale": [0.649, 1.673, 2.762],
}
"""From 2 shares upwards, on a Core i7-11800H, in Table 5 of Berthet et al."""

COLUMNS = (
    "Gadget | Shares | Instructions | Cycles | Additions | Goal | Random words | Stack (bytes) | "
    "Host (µs) | Paper's host (µs)"
)


def microseconds(function: Callable[..., int], buffers: int, words: int) -> float:
    arguments = [(ctypes.c_uint32 * words)() for _ in range(buffers)]
    return 1e6 * seconds(function, *arguments)


def measure(shares: int) -> Iterator[list[str]]:
    """No gadget's time depends on its operands, so zeros will do."""
    config = Config("falcon-512", shares, ("falcon_float",))
    elf, host = build(config).elf, host_of(config)
    prefix, words, addition = "falcon/float-", 2 * shares, 0
    for name in sorted(each.removeprefix(prefix) for each in builtin_campaigns() if each.startswith(prefix)):
        campaign = load(prefix + name)
        function, inputs, outputs = campaign.target.function, len(campaign.input), len(campaign.output)
        simulator = Simulator(Operation(elf, function, (words,) * inputs, (words,) * outputs))
        outcome = simulator.run([np.zeros((1, words), np.uint32)] * inputs, 0, None)
        addition = addition or outcome.cycles[0]  # "add" sorts first
        figures = [
            shares,
            outcome.instructions[0],
            outcome.cycles[0],
            round(outcome.cycles[0] / addition, 2),
            GOALS.get(name),
            outcome.random_words[0],
            outcome.stack_bytes[0],
            round(microseconds(getattr(host, function), inputs + outputs, words), 1),
            dict(enumerate(PAPER_MICROSECONDS.get(name, []), 2)).get(shares),
        ]
        yield [name, *("" if each is None else f"{each:,}" for each in figures)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shares", type=int, nargs="+", default=[2, 3, 4])
    rows = [row for shares in parser.parse_args().shares for row in measure(shares)]
    print("Simulated Cortex-M4, and this machine, for one operation.")
    table(COLUMNS, sorted(rows, key=lambda row: row[0]))


if __name__ == "__main__":
    main()
