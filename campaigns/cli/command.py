"""How a command is declared, and the options that several share."""

import argparse
import re
from collections.abc import Callable
from enum import IntEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ..definition.spelling import spelled, whole_number

if TYPE_CHECKING:
    from ...reports.stored import AnyResults
    from ..sources.processing import Processing


class Status(IntEnum):
    HELD = 0
    BROKEN = 1
    BAD_INPUT = 2
    INCONCLUSIVE = 3


VERDICTS = {"not-detected": Status.HELD, "leakage": Status.BROKEN, "inconclusive": Status.INCONCLUSIVE}


class Reply(NamedTuple):
    data: object
    text: str
    status: Status = Status.HELD


Arguments = dict[str, dict[str, Any]]
Handler = Callable[..., Reply]
COMMANDS: dict[str, tuple[Handler, Arguments]] = {}


def command(name: str, arguments: Arguments) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        COMMANDS[name] = handler, arguments
        return handler

    return register


def count(text: str) -> int:
    try:
        return whole_number(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(error) from None


def hexadecimal(text: str) -> bytes:
    try:
        return bytes.fromhex(text.lower().removeprefix("0x"))
    except ValueError:  # argparse would repeat the value, which may be a key
        raise argparse.ArgumentTypeError("invalid hexadecimal: give two digits for each byte") from None


def span(text: str) -> tuple[int, int]:
    start, stop = map(count, text.split(":"))
    if not 0 <= start < stop:
        raise argparse.ArgumentTypeError(f"{text} holds no samples")
    return start, stop


def band(text: str) -> tuple[float | None, ...]:
    low, high = text.split(":")
    return tuple(float(edge) if edge else None for edge in (low, high))


def numbers(text: str) -> list[float]:
    return [float(each) for each in text.split(",")]


def integers(text: str) -> list[int]:
    if re.search(r",0\d", text):
        raise argparse.ArgumentTypeError(f"commas part the numbers in {text}, so they cannot mark thousands")
    return [count(each) for each in text.split(",")]


def option(help: str, kind: Callable[[str], object] = str, **more: Any) -> dict[str, Any]:
    if kind is str and "choices" in more:
        kind = partial(spelled, choices=more["choices"])
    return {"help": help, "type": kind, **more}


def switch(help: str) -> dict[str, Any]:
    return {"help": help, "action": "store_true", "default": None}


class Unneeded(argparse.Action):
    """Checks an option that changes nothing here, so that a script can give every command the same ones."""

    def __call__(
        self, parser: object, namespace: argparse.Namespace, values: object, option_string: object = None
    ) -> None:
        vars(namespace).setdefault("unneeded", {})[self.dest] = values


def reported(results: "AnyResults", out: Path, status: Status) -> Reply:
    from msgspec import Raw

    from ... import reports

    return Reply(
        Raw(reports.encode(results).strip()),
        f"{reports.summary(results)}\nReport: {out / 'report.html'}",
        status,
    )


LEVELS = ("-O0", "-O1", "-O2", "-O3", "-Os")
NONCES = ("hedged", "deterministic", "random")
OUT = {"--out": option("the folder for the report", Path, required=True, metavar="DIR")}
SCHEME = {
    "--scheme": option("ml-dsa-44, -65 or -87, falcon-512 or -1024, qtesla-1 or -3"),
    "--shares": option("how many shares each secret has", count),
    "--gadgets": option("ML-DSA's family of gadgets", choices=("word", "sliced")),
    "--nonce": option("only signing depends on it", choices=NONCES, action=Unneeded),
    "--early-abort": {"help": "only signing depends on it", "action": Unneeded, "nargs": 0},
    "--low-memory": switch("trade ML-DSA's speed for memory"),
}
SIGNING = {
    "--nonce": option("where y comes from; random is not the standard's algorithm", choices=NONCES),
    "--early-abort": switch("stop checking at the first rejected polynomial, which reveals which it was"),
}
FIRMWARE = SCHEME | {
    "--compiler": option("for the built-in firmware", choices=("gcc", "clang")),
    "--optimisation": option("O0, O1, O2, O3 or Os", choices=LEVELS, metavar="LEVEL"),
}
SETTINGS = {
    **FIRMWARE,
    **SIGNING,
    "--board": option("where the traces come from", choices=("sim", "chipwhisperer")),
    "--traces": option("both classes and all fixed values together", count),
    "--model": option("the simulator's leakage model", choices=("cortex-m4", "value")),
    "--noise": option("the simulator's noise: a standard deviation, in bits", float),
    "--masks": option("off runs the positive control alone", choices=("on", "off")),
    "--seed": option("the same seed gives the same results", count),
}
CAMPAIGN = {"campaign": option("a built-in name (see `masklab list`) or a TOML file")}
ORDER = {
    "--order": option("the highest order to test", count),
    "--tuples": option("the most tuples of samples to test at each order above the first", count),
    "--window": option(
        "test all the tuples in this range of samples, and no others", span, metavar="START:STOP"
    ),
    "--points": option("test all the tuples among these samples, and no others", integers, metavar="A,B,…"),
}


CLUSTER = {"--cluster": option("a Dask scheduler, whose workers share the traces", metavar="ADDRESS")}
OVERWRITE = {"--overwrite": switch("replace the file if it exists")}
TRACES = {"traces": option("a trace file of any format that `masklab info` reads", Path)}
ENGINE = {
    "--engine": option("the library that computes the statistic", choices=("native", "lascar", "scared")),
    "--crosscheck": switch("compute it in all three, and report their agreement"),
}
PROCESSING = {
    "--crop": option("read only these samples", span, metavar="START:STOP"),
    "--filter": option(
        "a pass band, in fractions of the sampling rate; leave out either edge", band, metavar="LOW:HIGH"
    ),
    "--align": option(
        "undo jitter of up to so many samples, or a tenth of a trace",
        count,
        nargs="?",
        const=True,
        metavar="SHIFT",
    ),
    "--integrate": option("sum each clock cycle of so many samples", float, metavar="PERIOD"),
}


def take_processing(options: dict[str, Any]) -> "Processing":
    """Remove the options of `PROCESSING`, and return them as one value."""
    from ..sources.processing import Processing

    return Processing(**{flag[2:]: options.pop(flag[2:]) for flag in PROCESSING if flag[2:] in options})
