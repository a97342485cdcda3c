"""Names, numbers and paths as people write them, in a file or on the command line."""

import difflib
import re
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path, PureWindowsPath

NUMBERS = "write a number as 1000000, 1_000_000 or 1e6"
WINDOWS_PATHS = "write a Windows path in single quotes, or with /"


def spelled(word: str, choices: Iterable[str]) -> str:
    """The choice that differs from a word only in case and punctuation, or else the word itself."""

    def bare(text: str) -> str:
        return re.sub(r"[\W_]", "", text.lower())

    return next((choice for choice in choices if bare(choice) == bare(word)), word)


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    close = difflib.get_close_matches(word.lower(), list(choices), n=1)
    return f"; did you mean `{close[0]}`?" if close else ""


def whole_number(text: str) -> int:
    """Read 1000000, 1_000_000, 1,000,000, 1e6 or 0xf4240, exactly."""
    digits = text.strip().lower().replace("_", "")
    if re.fullmatch(r"[-+]?0x[0-9a-f]+", digits):
        return int(digits, 16)
    if re.fullmatch(r"[-+]?[1-9]\d{0,2}\.\d{3}", digits):
        raise ValueError(f"the point in {text} may be a decimal one or mark thousands: leave it out")
    if re.fullmatch(r"[-+]?([1-9]\d{0,2}(,\d{3})+|\d+(\.\d*)?(e[-+]?\d{1,2})?)", digits):
        number = Decimal(digits.replace(",", ""))
        if number == int(number):
            return int(number)
    raise ValueError(f"{text!r} is not a whole number: {NUMBERS}")


def portable_path(text: str) -> str:
    """A path with slashes, however it was written, and with the home folder in place of ~."""
    if re.search(r"[\b\t\n\f\r]", text):
        raise ValueError(f"the path {text!r} has a control character: {WINDOWS_PATHS}")
    if re.match(r"[A-Za-z]:[\\/]", text) and not Path(text).is_absolute():
        raise ValueError(
            f"the path {text} is on the Windows drive {PureWindowsPath(text).drive}, which this system "
            "does not have: write it relative to the file that names it"
        )
    text = text.replace("\\", "/")
    return str(Path.home() / text[2:]) if text.startswith("~/") else text


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(
            f"{path} is not UTF-8 text: save it with that encoding (in PowerShell, `-Encoding utf8`)"
        ) from None
