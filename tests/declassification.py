"""What leaves the masks, as the manual tells it and as the firmware does it."""

import re
from pathlib import Path

from masklab.target.build import SOURCES

DOCS = Path(__file__).parents[1] / "docs"
FUNCTION = re.compile(r"^\w[^\n;(]*\b(\w+)\([^;{]*\{(.*?)^\}", re.MULTILINE | re.DOTALL)


def declassified_in(page):
    """A page's table: each value in lower case, its occasion, and the functions that reveal it."""
    table = (DOCS / page).read_text("utf-8").partition("| Declassified |")[2].partition("\n\n")[0]
    rows = [[cell.strip() for cell in row.split("|")[1:4]] for row in table.splitlines()[2:]]
    assert rows
    return [(value.lower(), when, re.findall(r"`(\w+)`", functions)) for value, when, functions in rows]


def functions_listed(page):
    return sorted(name for *_, names in declassified_in(page) for name in names)


def values_listed(page, occasions=""):
    """Those whose occasion matches a pattern."""
    return [value for value, when, _ in declassified_in(page) if re.search(occasions, when)]


def callers(callee, *folders):
    """The C functions of these folders that call one whose name matches, once for each call."""
    return sorted(
        name
        for folder in folders
        for file in (SOURCES / folder).glob("*.c")
        for name, body in FUNCTION.findall(file.read_text("utf-8"))
        for _ in re.findall(rf"\b(?:{callee})\(", body)
    )
