"""A scope and a target that is known to hold the right image."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TypeVar

from ...target import build
from ..board import EquipmentError, Operation
from .faults import Fault
from .harness import Harness
from .scope import Scope
from .settings import Settings

_T = TypeVar("_T")

_RECONNECT_SECONDS = 2.0


class Station:
    """Keeps the equipment fit to run one operation of an image."""

    def __init__(self, operation: Operation, image: bytes) -> None:
        self._operation, self._image = operation, image
        self._scope: Scope | None = None
        self._harness: Harness | None = None  # None whenever the target's state is in doubt
        self._closed = True

    def open(self, settings: Settings) -> Scope:
        self._scope, self._closed = connect(settings), False
        return self._scope

    def close(self) -> None:
        self._closed = True
        self._disconnect()

    def _disconnect(self) -> None:
        if self._scope:
            self._scope.close()
        self._scope = self._harness = None

    def persist(self, settings: Settings, action: Callable[[Scope, Harness], _T]) -> _T:
        """Try until the action succeeds, mending the equipment in between."""
        for _ in range(settings.attempts):
            if self._closed:  # by another thread, as a second Ctrl-C does: reconnecting would defy it
                raise EquipmentError("the scope was closed during a capture")
            harness, self._harness = self._harness, None
            try:
                if self._scope is None:
                    time.sleep(_RECONNECT_SECONDS)
                    self._scope = connect(settings)
                if harness is None:
                    harness = restart(self._scope, self._image)
                    harness.select(self._operation, live=settings.live_randomness)
                result = action(self._scope, harness)
            except Fault as fault:
                last = fault
                if fault.cause == "clipping":
                    self._harness = harness
                elif fault.cause in ("usb", "scope clock"):
                    self._disconnect()
            else:
                self._harness = harness
                return result
        raise EquipmentError(f"gave up after {settings.attempts} attempts; {last}") from last


def connect(settings: Settings) -> Scope:
    with ExitStack() as undo:
        scope = undo.enter_context(closing(Scope(settings.serial_number)))
        scope.set_up(settings)
        if settings.gain_db is not None:
            scope.set_gain(settings.gain_db)
        undo.pop_all()
    return scope


def restart(scope: Scope, image: bytes) -> Harness:
    """Reset the target, and confirm that it runs this image."""
    scope.reset_target()
    harness = Harness(scope, scope.serial_buffer)
    identity = harness.identify()
    if identity.image != image:
        raise EquipmentError("the target holds another image: run again with `flash = true` under [scope]")
    if not identity.has_rng:
        raise ValueError("this image was built for QEMU, and its masks are predictable")
    return harness


def holds(scope: Scope, image: bytes) -> bool:
    """Whether the target holds this image. One lost frame is no reason to erase it."""
    for _ in range(3):
        try:
            restart(scope, image)
        except Fault as fault:
            if fault.cause not in ("no reply", "garbled frame", "no acknowledgement"):
                raise
        except EquipmentError:
            return False
        else:
            return True
    return False


def flash(elf: Path, hex: Path, serial_number: str | None = None) -> None:
    """Erase the target, program an image from `target.build`, and confirm that it runs."""
    image = build.identity(elf)
    hex.stat()  # a missing file must not cost the target its image
    with closing(connect(Settings(serial_number=serial_number))) as scope:
        scope.program(hex)
        restart(scope, image)
