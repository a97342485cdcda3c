"""The command line. It parses and prints; each command's work is a function of `masklab.campaigns`."""

import argparse
import errno
import io
import os
import sys
import traceback
from collections.abc import Sequence
from typing import NoReturn

from . import attack, equipment, evaluation, profiling, regression, signing  # noqa: F401 (they register)
from .command import COMMANDS, Reply, Status

NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(Status.BAD_INPUT, f"{self.prog}: {message} (see `{self.prog} --help`)\n")


def parser() -> Parser:
    top = Parser(
        prog="masklab",
        description="A side-channel evaluation lab for masked Cortex-M4 firmware.",
        epilog="Exit status: 0 the claim held; 1 it did not; 2 bad input; "
        "3 inconclusive, or the equipment failed.",
    )
    commands = top.add_subparsers(required=True, metavar="COMMAND", parser_class=Parser)
    for name, (handler, arguments) in sorted(COMMANDS.items()):
        command = commands.add_parser(
            name, help=handler.__doc__, description=handler.__doc__, allow_abbrev=False
        )
        for flag, settings in arguments.items():
            command.add_argument(flag, **settings)
        command.add_argument("--json", action="store_true", help="print one JSON object")
        command.set_defaults(handler=handler)
    return top


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # the titles have subscripts, whatever the locale
        sys.stdout.reconfigure(encoding="utf-8")
    arguments = vars(parser().parse_args(argv))
    handler, as_json = arguments.pop("handler"), arguments.pop("json")

    import msgspec

    from ...capture.board import EquipmentError
    from ..environment import collect_seldom

    collect_seldom()
    try:
        if nonce := arguments.pop("unneeded", {}).get("nonce"):
            from ..parameters.mldsa import check_nonce

            check_nonce(nonce, low_memory=bool(arguments["low_memory"]))
        reply: Reply = handler(**{key: value for key, value in arguments.items() if value is not None})
    except (ValueError, OSError, EquipmentError, MemoryError, KeyboardInterrupt) as error:
        bad_input = isinstance(error, ValueError | OSError) and getattr(error, "errno", 0) not in NO_ROOM
        message = _explain(error)
        print(f"masklab: {message}", file=sys.stderr)
        if as_json:
            print(msgspec.json.encode({"error": message}).decode())
        return Status.BAD_INPUT if bad_input else Status.INCONCLUSIVE
    except Exception:  # Python's own status for this is 1, which would read as a verdict
        traceback.print_exc()
        return Status.INCONCLUSIVE
    try:
        print(msgspec.json.encode(reply.data, enc_hook=str).decode() if as_json else reply.text, flush=True)
    except BrokenPipeError:  # the reader has seen enough, and the status must still be the verdict's
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return reply.status


def _explain(error: BaseException) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error) or {KeyboardInterrupt: "interrupted", MemoryError: "out of memory"}.get(
        type(error), repr(error)
    )
