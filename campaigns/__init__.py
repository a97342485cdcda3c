"""Campaigns, their runner and the command line. Every command is a function of this package."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

_HOMES = {
    "..capture.chipwhisperer": ["doctor"],
    "..capture.files": ["convert", "info"],
    ".attacks.file_attack": ["cpa"],
    ".definition.campaign": ["Target"],
    ".capturing": ["capture"],
    ".definition.classes": ["Case", "Draw", "Rules", "Values", "most_telling", "uniform"],
    ".file_test": ["tvla"],
    ".sources.processing": ["Processing"],
    ".profiling": ["profile"],
    ".starter": ["new"],
    ".sweeping": ["sweep"],
    ".building": ["build", "flash"],
    ".regression.gate": ["regress"],
    ".regression.timeline": ["bisect", "history"],
    ".runner": ["listing", "run", "suite"],
    ".schemes": ["keygen", "sign", "verify"],
}

if TYPE_CHECKING:
    from ..capture.chipwhisperer import doctor as doctor
    from ..capture.files import convert as convert, info as info
    from .attacks.file_attack import cpa as cpa
    from .building import build as build, flash as flash
    from .capturing import capture as capture
    from .definition.campaign import Target as Target
    from .definition.classes import (
        Case as Case,
        Draw as Draw,
        Rules as Rules,
        Values as Values,
        most_telling as most_telling,
        uniform as uniform,
    )
    from .file_test import tvla as tvla
    from .profiling import profile as profile
    from .regression.gate import regress as regress
    from .regression.timeline import bisect as bisect, history as history
    from .runner import listing as listing, run as run, suite as suite
    from .schemes import keygen as keygen, sign as sign, verify as verify
    from .sources.processing import Processing as Processing
    from .starter import new as new
    from .sweeping import sweep as sweep
else:
    __all__ = sorted(name for names in _HOMES.values() for name in names)

    def __getattr__(name: str) -> Any:
        """Import on first use, so that a command loads only the libraries that it needs."""
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(module, __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
