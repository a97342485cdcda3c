"""Falcon's masked sampler and signer: cycles on the simulated STM32F4, and times of the host build.

SamplerZ starts from σ, so it includes the inverse, and is averaged over its rejections. A signature includes
importing the key. Each takes the simulator some seconds.

    python benchmarks/falcon.py [--shares 1 2 3 4] [--sign 512:1 512:2 1024:2]
"""

import argparse
import ctypes
import struct
from collections.abc import Iterator
from importlib import import_module

import numpy as np
from common import host_of, millions, seconds, table

from masklab.campaigns import sign, verify
from masklab.campaigns.parameters.falcon import PARAMETERS
from masklab.campaigns.schemes.calls import share
from masklab.capture.board import Operation
from masklab.capture.simulator import Call, Input, Output, Simulator
from masklab.target.build import Config, build

GOAL_ADDITIONS = 40
TRACES = 2048
MU_AND_SIGMA = struct.pack("<d", -91.9), struct.pack("<d", 1.7)

PAPER_MICROSECONDS = {
    "Addition": [3.949, 9.469, 17.143],
    "ApproxExp": [94.236, 239.578, 441.347],
    "BerExp": [112.061, 288.597, 522.388],
    "SamplerZ": [417.141, 1071.943, 1974.423],
}
PAPER_SECONDS = {(512, 2): 3.199, (512, 3): 6.368, (1024, 2): 6.909, (1024, 3): 12.927}
"""From 2 shares upwards on an i7-11800H, in Tables 5 and 6 of Berthet et al."""


def gadgets(shares: int) -> Iterator[list[str]]:
    config = Config("falcon-512", shares, operations=("falcon_float", "falcon_sampler"))
    host, words = host_of(config), 2 * shares
    simulator = Simulator(Operation(build(config).elf, "harness_masks", (2 * words, 1), (words, 1)))
    secrets = b"".join(share(each, shares) for each in MU_AND_SIGMA)
    inputs = [np.tile(np.frombuffer(secrets, "<u4"), (TRACES, 1)), np.zeros((TRACES, 1), np.uint32)]
    masks = int(simulator.run(inputs, 0, None).returned[0])
    x, out = Input(0), Output(0)
    on_host = {
        masks: ctypes.c_void_p(host.harness_masks()),
        x: secrets,
        Input(1): bytes(4),
        out: ctypes.create_string_buffer(4 * words),
        Output(1): ctypes.create_string_buffer(4),
    }
    calls = {
        "Addition": Call("float_add", (masks, out, x, x)),
        "BaseSampler": Call("op_base_sampler", (x, x, out)),
        "ApproxExp": Call("op_approx_exp", (x, x, out)),
        "BerExp": Call("op_ber_exp", (x, x, x, out)),
        "SamplerZ": Call("op_sampler_z", (x, Input(1), out, Output(1))),
    }
    addition = None
    for name, call in calls.items():
        outcome = simulator.run(inputs, 0, None, calls=[call])
        arguments = [on_host[each] for each in call.arguments]
        elapsed = seconds(getattr(host, call.function), *arguments) - seconds(host.rng_status, *arguments)
        addition = addition or (outcome.cycles.mean(), elapsed)
        ratio = float(outcome.cycles.mean() / addition[0])
        goal = f" (goal {GOAL_ADDITIONS}{', missed' * (ratio > GOAL_ADDITIONS)})" * (name == "SamplerZ")
        paper = dict(enumerate(PAPER_MICROSECONDS.get(name, []), 2)).get(shares)
        yield [
            *(name, str(shares), f"{outcome.cycles.mean():,.0f}", f"{ratio:.1f}{goal}"),
            *(f"{outcome.random_words.mean():,.0f}", f"{1e6 * elapsed:.1f}", f"{elapsed / addition[1]:.1f}"),
            f"{paper:.1f}" if paper else "",
        ]


def signatures(n: int, shares: int) -> Iterator[list[str]]:
    scheme, peer = f"falcon-{n}", import_module(f"pqcrypto.sign.falcon_{n}")
    public_key, key = peer.generate_keypair()
    signed = sign(key, b"", scheme=scheme, shares=shares)
    verified = verify(public_key, b"", signed.signature, scheme=scheme, shares=shares)
    assert verified.valid
    assert peer.verify(public_key, b"", signed.signature)

    host = host_of(Config(scheme, shares, operations=("falcon_signer",)))
    outputs = [ctypes.create_string_buffer(size) for size in (PARAMETERS[scheme].signature_bytes, 4, 4)]
    elapsed = seconds(host.op_falcon_sign, bytes(8), share(key[1:], shares), *outputs, calls=1)
    assert peer.verify(public_key, b"", outputs[0].raw)
    yield [
        *(scheme, str(shares), millions(signed.cost.cycles), millions(signed.cost.random_words)),
        *(f"{signed.cost.ram_bytes / 1024:.1f}", millions(verified.cost.cycles), f"{elapsed:.2f}"),
        str(PAPER_SECONDS.get((n, shares), "")),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shares", nargs="*", type=int, default=[1, 2, 3, 4])
    parser.add_argument("--sign", nargs="*", metavar="DEGREE:SHARES", default=["512:1", "512:2", "1024:2"])
    options = parser.parse_args()
    table(
        "Gadget | Shares | Cycles | In additions | Random words | Host (µs) | In additions | Paper (µs)",
        (row for shares in options.shares for row in gadgets(shares)),
    )
    table(
        "Set | Shares | Cycles to sign | Random words | RAM (KiB) | Cycles to verify | Host (s) | Paper (s)",
        (row for each in options.sign for row in signatures(*map(int, each.split(":")))),
    )


if __name__ == "__main__":
    main()
