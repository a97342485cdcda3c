"""Suite files: campaigns, each under a matrix of options."""

import glob
import os
import shlex
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from ..definition.campaign import Campaign, Options, Table, builtin_campaigns, load
from ..definition.spelling import did_you_mean, portable_path
from ..definition.tables import convert, read_toml
from ..git import repository_of

DEFAULT = Path("regression/commit.toml")
MAX_RUNS = 2000
EFFORT = ("traces", "tuples", "seed")
"""These leave a run's name alone, so that a change to them is compared with the baseline."""
LIST_VALUED = ("window", "points")
SWITCHES = ("early_abort", "low_memory")
OPTIONS = [name for name in Options.__annotations__ if name not in ("board", "masks")]

Fraction = Annotated[float, Meta(ge=0, lt=1)]
"""Below 1, so that a 5 meant as per cent cannot let six times the cycles pass."""


class Margins(Table, frozen=True):
    """By what fraction of the baseline a figure may get worse."""

    cycles: Fraction = 0.05
    ram: Fraction = 0.05
    other_compiler: Fraction = 0.25
    """Added under another compiler than the baseline's."""


class SuiteFile(Table, frozen=True):
    run: Annotated[list[dict[str, Any]], Meta(min_length=1)]
    margins: Margins = Margins()
    sources: str | None = None
    """The repository's own copy of the built-in firmware."""


@dataclass(frozen=True)
class Entry:
    name: str
    campaign: Campaign
    command: str

    def with_target(self, **keys: Any) -> "Entry":
        return self._with(target=msgspec.structs.replace(self.campaign.target, **keys))

    def with_run(self, **keys: Any) -> "Entry":
        return self._with(run=msgspec.structs.replace(self.campaign.run, **keys))

    def _with(self, **tables: Any) -> "Entry":
        return replace(self, campaign=msgspec.structs.replace(self.campaign, **tables))


@dataclass(frozen=True)
class Suite:
    path: Path
    root: Path
    """The repository, or else the working directory."""
    entries: list[Entry]
    margins: Margins

    @property
    def name(self) -> str:
        return (
            self.path.relative_to(self.root).as_posix() if self.root in self.path.parents else self.path.name
        )

    def chosen(self, only: Sequence[str]) -> list[Entry]:
        by_name = {entry.name: entry for entry in self.entries}
        for pattern in only:
            if not picked(by_name, [pattern]):
                raise ValueError(f"no run of {self.name} has `{pattern}` in its name")
        return [by_name[name] for name in picked(by_name, only)]


def picked(names: Collection[str], only: Sequence[str]) -> list[str]:
    """A whole name picks that run, and another pattern those that contain it. No pattern picks them all."""
    patterns = [glob.escape(each) if each in names else f"*{each}*" for each in only] or ["*"]
    return [name for name in names if any(fnmatchcase(name, pattern) for pattern in patterns)]


def load_suite(file: str | Path | None = None, seed: int | None = None) -> Suite:
    """Read a suite, by default `regression/commit.toml` in the working directory or the nearest above it."""
    path = Path(file or _default_suite()).resolve()
    root = repository_of(path) or repository_of(Path.cwd()) or Path.cwd()
    parsed = convert(read_toml(path), SuiteFile, str(path))

    entries: list[Entry] = []
    for number, table in enumerate(parsed.run, 1):
        try:
            for entry in _expand(table if seed is None else table | {"seed": seed}, path.parent):
                if len(entries) == MAX_RUNS:
                    raise ValueError(f"a suite has at most {MAX_RUNS:,} runs")
                entries.append(entry)
        except ValueError as error:
            raise ValueError(f"{path}, [[run]] {number}: {error}") from None
    if twice := [name for name, count in Counter(entry.name for entry in entries).items() if count > 1]:
        raise ValueError(
            f"{path} has two runs `{twice[0]}`: they must differ in more than traces, tuples or seed"
        )

    sources = (path.parent / portable_path(parsed.sources)).resolve() if parsed.sources else root / "target"
    if (sources / "harness/harness.h").is_file():
        entries = [
            entry if entry.campaign.target.directory else entry.with_target(directory=str(sources))
            for entry in entries
        ]
    elif parsed.sources:
        raise ValueError(f"{path}: `sources` must be a copy of masklab's target folder, and {sources} is not")
    return Suite(path, root, entries, parsed.margins)


def _default_suite() -> Path:
    for folder in Path.cwd(), *Path.cwd().parents:
        if (folder / DEFAULT).is_file():
            return folder / DEFAULT
    raise ValueError(f'there is no {DEFAULT}: write one, with a [[run]] table and campaigns = ["FILE.toml"]')


def _expand(table: dict[str, Any], folder: Path) -> Iterator[Entry]:
    keys = ["campaigns", "except", *OPTIONS]
    if unknown := table.keys() - keys:
        advice = did_you_mean(min(unknown), keys) or f"; the keys are {', '.join(keys)}"
        raise ValueError(f"unknown key `{min(unknown)}`{advice}")
    axes = {key: _choices(key, value) for key, value in table.items()}
    included, excluded = (_campaigns(axes.pop(key, []), folder) for key in ("campaigns", "except"))
    if not included.keys() - excluded.keys():
        raise ValueError("`campaigns` names none")
    for name, campaign in included.items():
        for values in () if name in excluded else product(*axes.values()):
            yield _entry(name, campaign, dict(zip(axes, values, strict=True)))


def _choices(key: str, value: Any) -> list[Any]:
    if value == []:
        raise ValueError(f"`{key}` is empty")
    several = isinstance(value, list) and (key not in LIST_VALUED or isinstance(value[0], list))
    return value if several else [value]


def _campaigns(patterns: list[Any], folder: Path) -> dict[str, str | Path]:
    """By name, each built-in leakage test or file that a pattern matches."""
    found: dict[str, str | Path] = {}
    for pattern in (portable_path(str(each)) for each in patterns):
        builtin = [name for name in builtin_campaigns() if fnmatchcase(name, pattern)]
        files = sorted(glob.glob(pattern, root_dir=folder, recursive=True))  # noqa: PTH207 (it may be absolute)
        if pattern.endswith(".toml") and files:
            found |= {
                Path(os.path.normpath(file)).with_suffix("").as_posix(): folder / file for file in files
            }
        elif tests := [name for name in builtin if not load(name).attack]:
            found |= {name: name for name in tests}
        else:
            raise ValueError(f"`{pattern}` matches no built-in leakage test, and no TOML file in {folder}")
    return found


def _entry(name: str, source: str | Path, options: dict[str, Any]) -> Entry:
    campaign = load(source, **options)
    if campaign.attack or (campaign.run.board, campaign.run.masks) != ("sim", "on"):
        raise ValueError(f"{name} is not a simulated leakage test with masks on")

    named = {"shares": campaign.target.shares}
    for table in campaign.target, campaign.run:
        for field in msgspec.structs.fields(table):
            value = getattr(table, field.name)
            usual = (field.default, campaign.claimed_order) if field.name == "order" else (field.default,)
            if field.name in OPTIONS and field.name not in EFFORT and value not in usual:
                named[field.name] = value
    words = [f"{key}={_text(key, value)}" for key, value in named.items()]
    flags = [f"--{key}={_text(key, value)}" for key, value in options.items() if key not in SWITCHES]
    flags += [f"--{key.replace('_', '-')}" for key in SWITCHES if getattr(campaign.target, key)]
    argument = source if isinstance(source, str) else os.path.relpath(source)
    command = shlex.join(["masklab", "run", argument, *flags, "--out", "out/run"])
    return Entry(" ".join([name, *words]), campaign, command)


def _text(key: str, value: Any) -> str:
    return (":" if key == "window" else ",").join(map(str, value)) if key in LIST_VALUED else str(value)
