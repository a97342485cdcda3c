"""TOML files into typed tables, with each mistake put in the file's own terms."""

import functools
import re
import tomllib
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect as kinds

from .spelling import NUMBERS, WINDOWS_PATHS, did_you_mean, read_text, spelled, whole_number

HINTS = {
    "[“”„‘’]": "use straight quotes",
    "\xa0": "replace its no-break spaces",
    r"\\": WINDOWS_PATHS,
    r"=\s*\d+([,. ]\d{3}|[kKM^*])": NUMBERS,
    r"=\s*[A-Za-z]": "text goes in quotes, and true and false in lower case",
}
"""For a line that is not TOML, by the first pattern that it has."""

T = TypeVar("T", bound=msgspec.Struct)
_kind_of = functools.cache(kinds.type_info)


def read_toml(path: Path) -> dict[str, Any]:
    """A number with a point or an exponent stays as it was written, until its key says what it is."""
    text = read_text(path)
    try:
        return tomllib.loads(text, parse_float=Decimal)
    except tomllib.TOMLDecodeError as error:
        message = f"{path} is not valid TOML: {error}"
        if place := re.search(r"at line (\d+)", str(error)):
            line = text.split("\n")[int(place[1]) - 1].strip()[:100]
            hint = next((f": {hint}" for sign, hint in HINTS.items() if re.search(sign, line)), "")
            message += f", in {line!r}{hint}"
        raise ValueError(message) from None


def convert(document: dict[str, Any], table: type[T], origin: str) -> T:
    try:
        return msgspec.convert(_respelled(document, _kind_of(table), ""), table, strict=False)
    except (ValueError, msgspec.ValidationError) as error:
        problem, _, place = str(error).partition(" - at `$.")
        problem = problem.replace("Object missing required field", "missing key").replace(" | null", "")
        raise ValueError(": ".join(filter(None, (origin, place.rstrip("`"), problem)))) from None


def _respelled(value: Any, kind: kinds.Type, place: str) -> Any:
    """A value with its choices and numbers in their standard spellings. msgspec judges all the rest."""

    def mistake(problem: object) -> ValueError:
        return ValueError(f"{place}: {problem}" if place else problem)

    match kind, value:
        case kinds.UnionType(types=members), _:
            for member in () if isinstance(value, str) and kinds.StrType() in members else members:
                value = _respelled(value, member, place)
        case kinds.StructType(), dict():
            fields = {field.name: field.type for field in kind.fields}
            if unknown := [key for key in value if key not in fields]:
                advice = did_you_mean(unknown[0], fields) or f"; the keys here are {', '.join(fields)}"
                raise mistake(f"unknown key `{unknown[0]}`{advice}")
            return {key: _respelled(value[key], fields[key], f"{place}.{key}".lstrip(".")) for key in value}
        case kinds.StructType(), list():
            raise mistake(f"there is only one, so write [{place}]")
        case kinds.ListType(item_type=kinds.StructType() | kinds.DictType()), dict():
            raise mistake(f"there may be several, so write [[{place}]]")
        case (kinds.ListType(item_type=item) | kinds.TupleType(item_types=(item, *_)), list()):
            return [_respelled(each, item, f"{place}[{i}]") for i, each in enumerate(value)]
        case kinds.LiteralType(), _ if value is not None:
            choices = [str(choice) for choice in kind.values]
            if (choice := spelled(str(value), choices)) not in choices:
                raise mistake(f"{choice!r} is not one of {', '.join(choices)}")
            return choice
        case kinds.IntType(), str() | Decimal():
            try:
                return whole_number(str(value))
            except ValueError as error:
                raise mistake(error) from None
        case kinds.FloatType(), Decimal():
            return float(value)
    return value
