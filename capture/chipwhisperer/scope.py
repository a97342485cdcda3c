"""Every call to the `chipwhisperer` package, with the differences between its scopes evened out."""

import contextlib
import logging
import logging.handlers
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .faults import Fault, usb_faults
from .settings import Settings


@dataclass(frozen=True)
class Model:
    bits: int
    gains: tuple[float, float]
    buffer: int
    """In samples. A Lite or a Pro reports more than it can deliver."""
    streams: bool = True
    husky: bool = False


MODELS = {
    "ChipWhisperer Lite": Model(10, (-6.5, 56.0), 24_400, streams=False),
    "ChipWhisperer Pro": Model(10, (-6.5, 56.0), 96_000),
    "ChipWhisperer Husky": Model(12, (-15.0, 65.0), 131_070, husky=True),
    "ChipWhisperer Husky Plus": Model(12, (-15.0, 65.0), 327_828, husky=True),
}

# Clipping is judged from each trace's own codes, and a low gain spoils no trace.
_HARMLESS_FLAGS = {"", "ADC clipped", "gain too low error"}
_BOOTLOADER_BAUDS = (115200, 38400)  # some bootloaders manage only the second


def package() -> Any:
    try:
        import chipwhisperer
    except ImportError as error:
        remedy = "install masklab with its `board` extra, which needs numpy 1.26"
        raise ValueError(f"the chipwhisperer package does not load ({error}): {remedy}") from error
    return chipwhisperer


class Scope:
    """A connected scope, which is also the `Port` to its target."""

    def __init__(self, serial_number: str | None) -> None:
        self._cw = package()
        with usb_faults():
            self._scope = self._cw.scope(sn=serial_number)
        with contextlib.ExitStack() as undo, usb_faults():
            undo.callback(self.close)
            nano = isinstance(self._scope, self._cw.scopes.CWNano)
            self.name: str = "ChipWhisperer Nano" if nano else self._scope.get_name()
            self.serial_number: str = self._scope.sn
            self.firmware: str = self._scope.fw_version_str
            self.serial_buffer = 200 if self._scope.check_feature("SERIAL_200_BUFFER") else 128
            undo.pop_all()
        if self.name not in MODELS:
            self.close()
            raise ValueError(f"a {self.name} cannot measure this target: use a Lite, a Pro or a Husky")
        self.model = MODELS[self.name]

    def set_up(self, settings: Settings) -> None:
        """Start the clocks and open the serial port. The target needs a reset afterwards."""
        if settings.stream and not self.model.streams:
            raise ValueError(f"a {self.name} cannot `stream`")
        adc, clock = self._scope.adc, self._scope.clock
        with usb_faults():
            try:
                self._scope.default_setup(verbose=False)
            except OSError as error:
                raise Fault("scope clock", "the scope's clock does not lock") from error
            if self.model.husky:
                clock.adc_mul = settings.samples_per_cycle
                adc.segment_cycle_counter_en = False
            else:
                clock.adc_src = f"clkgen_x{settings.samples_per_cycle}"
            # A scope may keep these from its last user. A Husky that decimates refuses any `presamples`.
            adc.decimate = 1
            adc.presamples = 0
            self._serial = self._cw.target(self._scope, self._cw.targets.SimpleSerial2)
            self.hertz = float(clock.clkgen_freq)
            self.buffer: int = min(self.model.buffer, adc.oa.hwMaxSamples)
            self.segment_buffer: int = adc.oa.hwMaxSegmentSamples if self.model.husky else 0
        self.require_lock()

    def require_lock(self) -> None:
        with usb_faults():
            if not (self._scope.clock.clkgen_locked and self._scope.clock.adc_locked):
                raise Fault("scope clock", "the scope's clock is not locked")

    def set_gain(self, decibels: float) -> None:
        lowest, highest = self.model.gains
        if not lowest <= decibels <= highest:
            raise ValueError(f"`gain_db` must be from {lowest:g} to {highest:g} on a {self.name}")
        with usb_faults():
            self._scope.gain.db = decibels

    def write(self, data: bytes, /) -> None:
        with usb_faults():
            self._serial.write(data)

    def read(self, count: int, milliseconds: int, /) -> str:
        with usb_faults():
            return str(self._serial.read(count, milliseconds))

    def reset_target(self) -> None:
        with usb_faults():
            for level in ("low", "high_z"):
                self._scope.io.nrst = level
                time.sleep(0.05)
            self._serial.reset_comms()

    def program(self, hex: Path) -> None:
        # The programmer prints, and standard output is for results.
        with usb_faults(), contextlib.redirect_stdout(sys.stderr):
            programmer = self._cw.programmers.STM32FProgrammer
            for baud in _BOOTLOADER_BAUDS:
                try:
                    self._cw.program_target(self._scope, programmer, str(hex), baud=baud)
                    break
                except Exception as error:
                    if baud == _BOOTLOADER_BAUDS[-1]:
                        raise Fault("flashing", f"flashing failed ({error})") from error
            # The programmer leaves the port at the bootloader's speed and parity.
            self._serial = self._cw.target(self._scope, self._cw.targets.SimpleSerial2)

    def arm(self, window: range, segments: int, seconds: float) -> None:
        """Await so many triggers, and capture this window of each. One longer than the buffer streams."""
        adc = self._scope.adc
        wanted: dict[str, float] = {"stream_mode": len(window) > self.buffer} if self.model.streams else {}
        wanted |= {"offset": window.start, "samples": len(window), "timeout": seconds}
        with usb_faults():
            if self.model.husky:
                wanted["segments"] = segments
                adc.errors = False
            for name, value in wanted.items():
                if getattr(adc, name) != value:  # most are cached, and a write takes a USB transfer
                    setattr(adc, name, value)
            self._scope.arm()

    def collect(self) -> NDArray[np.int16] | Fault:
        """Wait for the capture and disarm. Return ADC codes, one row a trigger, or why they are void."""
        adc = self._scope.adc
        # Some failures are reported only as a warning in the log.
        log = logging.getLogger("ChipWhisperer Scope")
        warnings = logging.handlers.BufferingHandler(sys.maxsize)
        warnings.setLevel(logging.WARNING)
        log.addHandler(warnings)
        with usb_faults():
            try:
                failed = self._scope.capture(poll_done=self.model.husky)
            finally:
                log.removeHandler(warnings)
            complaints = [record.getMessage() for record in warnings.buffer]
            if any("no trigger" in complaint for complaint in complaints):
                return Fault("no trigger", "the scope saw no trigger")
            if self.model.husky:
                complaints += sorted(set((adc.errors or "").split(", ")) - _HARMLESS_FLAGS)
            if failed or complaints:
                return Fault(
                    "scope overrun", f"the capture failed ({'; '.join(complaints) or 'no reason given'})"
                )
            return np.array(self._scope.get_last_trace(as_int=True), np.int16).reshape(-1, adc.samples)

    def trigger_samples(self) -> int:
        """How long the trigger has been high since the scope was armed, all pulses together."""
        with usb_faults():
            return int(self._scope.adc.trig_count)

    def triggers(self) -> int:
        """How many segments a Husky has begun since it was armed."""
        with usb_faults():
            gaps = self._scope.trigger.get_trigger_times()
        return 0 if gaps is None else len(gaps) + 1

    def close(self) -> None:
        with contextlib.suppress(Fault), usb_faults():  # it may be unplugged
            self._scope.dis()
