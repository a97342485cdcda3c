"""The command that attacks a trace file."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from ... import campaigns as lab
from .command import (
    ENGINE,
    OUT,
    PROCESSING,
    TRACES,
    Reply,
    Status,
    command,
    count,
    hexadecimal,
    option,
    reported,
    take_processing,
)

if TYPE_CHECKING:
    from ...reports.attack import AttackResults


def attack_status(results: "AttackResults") -> Status:
    """An attack that fails proves no claim, so it is inconclusive."""
    sound = results.confirmed is not False and all(each.agrees for each in results.agreements)
    return Status.HELD if sound else Status.INCONCLUSIVE


@command(
    "cpa",
    TRACES
    | OUT
    | {
        "--attack": option(
            "aes-sbox, aes-last-round, mldsa-cs1, or your model as file.py:function",
            required=True,
            metavar="NAME",
        ),
        "--order": option("2 attacks the centred products of pairs of samples", int, choices=(1, 2)),
        "--data": option("the metadata that the model reads, if not the usual", metavar="NAME"),
        "--key": option("the true key, for the ranks, in place of the file's", hexadecimal, metavar="HEX"),
        "--coefficients": option("mldsa-cs1 attacks just the first so many", count, metavar="N"),
    }
    | ENGINE
    | PROCESSING,
)
def _cpa(traces: Path, out: Path, **options: Any) -> Reply:
    """Recover a key from a trace file. The status is 3 if the key is known to be wrong."""
    results = lab.cpa(traces, out, progress=True, processing=take_processing(options), **options)
    return reported(results, out, attack_status(results))
