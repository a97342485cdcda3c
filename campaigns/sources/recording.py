"""What a capture stores beside its traces, so that the file alone gives the same report."""

from msgspec import Struct

from ...capture.chipwhisperer import History, Settings
from ...reports.results import Control, Site
from ..evaluation.rare_paths import Pools
from .source import Span, Subject


class Recording(Struct, kw_only=True):
    """Written once. Its layout is part of the trace file's format, and changes with that version."""

    subject: Subject
    spans: list[Span]
    sites: list[Site]
    estimated: bool
    scope: Settings | None
    """As the driver completed them, so that a resumed capture has the same gain and length."""


class Log(Struct, kw_only=True):
    """Written again with each block."""

    doubts: list[str] = []
    notes: list[str] = []
    discards: dict[str, list[int]] = {}
    history: History | None = None
    controls: list[Control] = []
    """Masks off: after the last trace, and on a scope before the first too. A failure stands."""
    rare_paths: Pools = {}
