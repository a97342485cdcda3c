"""Masked qTESLA: cycles on the simulated STM32F4, waits for the RNG included, and times of the host build.

The number of attempts is luck, so a signature's cycles are given twice: as the mean of those made, and where
the line through them reaches the expected number of attempts. Both include importing the key, which checks it
and which a signer need do only once. Key generation is the mean over a few seeds, with the export.

    python benchmarks/qtesla.py [--shares 1 2 3 4] [--schemes qtesla-1] [--signatures 40]
"""

import argparse
import ctypes
from collections.abc import Iterator

import numpy as np
from common import host_of, millions, seconds, table
from signer import at_attempts

from masklab.campaigns import keygen, sign, verify
from masklab.campaigns.parameters.qtesla import PARAMETERS
from masklab.campaigns.schemes.calls import share
from masklab.target.build import Config

PAPER_CYCLES = {("qtesla-1", 1): 11_304_025, ("qtesla-1", 2): 23_519_583}
"""Table 4 of Gérard and Rossi, measured on a Cortex-M4. The goal is half of the second."""

SEEDS = [bytes([i]) * 32 for i in range(4)]


def host_milliseconds(config: Config, key: bytes, public_key: bytes, signature: bytes) -> list[str]:
    """To generate a key, to import it and sign, and to verify, with a fast generator that is not secure."""
    host, shares = host_of(config), config.shares
    out = [ctypes.create_string_buffer(shares * 4096) for _ in range(4)]
    request = bytes(4) + len(signature).to_bytes(4, "little")
    secret = share(key[:-64] + key[-32:], shares)
    times = [
        np.mean([seconds(host.op_qtesla_keygen, share(seed, shares), *out, calls=1) for seed in SEEDS]),
        seconds(host.op_qtesla_sign, bytes(8), key[-64:-32], secret, *out[:3], calls=50),
        seconds(host.op_qtesla_verify, request, public_key, signature, out[0], calls=50),
    ]
    return [f"{1000 * each:.2f}" for each in times]


def row(scheme: str, shares: int, signatures: int) -> list[str]:
    pairs = [keygen(scheme, shares=shares, key_seed=seed) for seed in SEEDS]
    key, public_key = pairs[0].key, pairs[0].public_key
    signed = [sign(key, b"", scheme=scheme, shares=shares) for _ in range(signatures)]
    verified = verify(public_key, b"", signed[0].signature, scheme=scheme, shares=shares)
    assert verified.valid
    expected, paper = at_attempts(signed, PARAMETERS[scheme].attempts), PAPER_CYCLES.get((scheme, shares))
    (imported,) = (each.total_cycles for each in signed[0].cost.profile() if each.function == "qtesla_import")
    config = Config(scheme, shares, operations=("qtesla_signer",))
    return [
        scheme,
        str(shares),
        f"{millions(np.mean([each.cost.cycles for each in signed]))} "
        f"({np.mean([each.attempts for each in signed]):.2f})",
        millions(expected.cycles),
        millions(imported),
        f"{expected.cycles / paper:.2f}" if paper else "",
        f"{expected.random_words:,}",
        f"{expected.ram_bytes / 1024:.1f}",
        millions(np.mean([each.cost.cycles for each in pairs])),
        millions(verified.cost.cycles),
        " / ".join(host_milliseconds(config, key, public_key, signed[0].signature)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shares", nargs="+", type=int, default=[1, 2, 3, 4])
    parser.add_argument("--schemes", nargs="+", choices=PARAMETERS, default=PARAMETERS)
    parser.add_argument("--signatures", type=int, default=40)
    options = parser.parse_args()

    def rows() -> Iterator[list[str]]:
        for scheme in options.schemes:
            for shares in options.shares:
                yield row(scheme, shares, options.signatures)

    table(
        "Set | Shares | Sign, mean (attempts) | Sign, expected | Of which import | Over the paper's | "
        "Random words | RAM (KiB) | Generate | Verify | Host: generate / sign / verify (ms)",
        rows(),
    )


if __name__ == "__main__":
    main()
