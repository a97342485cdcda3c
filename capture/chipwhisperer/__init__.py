"""Traces of an STM32F4 target, measured by a ChipWhisperer Lite, Pro or Husky."""

from .doctor import Check, doctor
from .driver import ChipWhisperer, Reference
from .history import Discard, History
from .settings import Settings
from .station import flash

__all__ = ["Check", "ChipWhisperer", "Discard", "History", "Reference", "Settings", "doctor", "flash"]
