"""The image on an emulator that is not ours. QEMU has the serial port, but no clocks, pins or RNG."""

import os
import random
import re
import select
import shutil
import struct
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import probe
import pytest

from masklab.capture.chipwhisperer.faults import Fault
from masklab.capture.chipwhisperer.harness import Harness
from masklab.capture.chipwhisperer.link import Link, Status, decode, encode
from masklab.target.build import SOURCES, Config, build, identity, operations

pytestmark = pytest.mark.skipif(not shutil.which("qemu-system-arm"), reason="needs qemu-system-arm")

VERSION_REQUEST = bytes.fromhex("02 76 01 02 79 00")
VERSION_REPLY = bytes.fromhex("05 72 01 03 4e 00 03 65 01 02 eb 00")  # as NewAE's firmware sends it


class Pipes:
    def __init__(self, process):
        self.process = process

    def write(self, data):
        self.process.stdin.write(data)

    def take(self, count, seconds=20.0):
        data, deadline = b"", time.monotonic() + seconds
        while len(data) < count:
            if not select.select([self.process.stdout], [], [], max(0, deadline - time.monotonic()))[0]:
                break
            more = os.read(self.process.stdout.fileno(), count - len(data))
            assert more, "QEMU ended"
            data += more
        return data

    def read(self, count, _milliseconds):
        return self.take(count).decode("latin-1")  # a busy machine is no fault of the target

    def status(self, frame):
        self.write(frame)
        return decode(self.take(6))[2]


@contextmanager
def boot(image, *options):
    command = ["qemu-system-arm", "-M", "netduinoplus2", "-nodefaults", "-display", "none"]
    command += ["-serial", "stdio", "-device", f"loader,file={image.hex}", *options]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        try:
            port = Pipes(process)
            for _ in range(400):  # bytes are lost until the firmware has opened its port
                port.write(b"\0")
                if port.take(1, 0.05):
                    break
            port.write(VERSION_REQUEST)
            seen = b""
            while not seen.endswith(VERSION_REPLY):
                byte = port.take(1)
                assert byte, "the image does not answer"
                seen += byte
            yield port
        finally:
            process.kill()


@pytest.fixture(scope="module")
def image(probe_sources):
    return build(Config(platform="qemu"), probe_sources)


@pytest.fixture
def port(image):
    with boot(image) as port:
        yield port


def run(harness, records, **options):
    harness.put(records)
    harness.start(len(records), **options)
    harness.finish(1)
    return harness.get(len(records))[:, 1:]


def test_the_whole_image_boots_and_names_itself():
    image = build(Config(platform="qemu"), SOURCES)
    with boot(image) as port:
        found = Harness(port).identify()
    assert (found.image, found.has_rng) == (identity(image.elf), False)
    assert operations(image.elf)


def test_the_image_for_the_board_reports_a_missing_clock(probe_sources):
    with boot(build(Config(), probe_sources)) as port, pytest.raises(Fault, match="no clock"):
        Harness(port).identify()


@pytest.mark.parametrize(("compiler", "level"), [("gcc", "-O2"), ("gcc", "-O0"), ("clang", "-Os")])
def test_records_pass_through_eight_pointers(probe_sources, compiler, level):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    image = build(Config(platform="qemu", compiler=compiler, optimisation=level), probe_sources)
    x = np.random.default_rng(1).integers(2**32, size=(3, 104), dtype=np.uint32)
    x[1] = 0  # the stuffing's worst case
    with boot(image) as port:
        harness = Harness(port)
        harness.select(probe.operation(image, "op_eight"), live=False)
        results = run(harness, x)
    assert np.array_equal(results, np.column_stack([x[:, 0] + x[:, 1], x[:, 2] + x[:, 3], ~x[:, 4:]]))


def test_each_record_has_one_trigger_and_rehearsals_have_none(image, tmp_path):
    with boot(image, "-d", "unimp", "-D", str(tmp_path / "log")) as port:
        harness = Harness(port)
        harness.select(probe.operation(image, "op_draws"), live=False)
        run(harness, np.zeros((3, 1)))
    writes = re.findall(r"GPIOA.*write.*offset 0x0*18, value 0x(\w+)", (tmp_path / "log").read_text())
    levels = "".join({0: "", 1 << 12: "H", 1 << 28: "L"}[int(value, 16)] for value in writes)
    assert levels == "LHLHLHL"


@pytest.mark.parametrize("live", [False, True])
def test_draws_are_fresh_and_masks_off_spares_the_nonces(image, port, live):
    harness = Harness(port)
    harness.select(probe.operation(image, "op_draws"), live=live)
    on, off = (run(harness, np.zeros((4, 1)), masks=masks) for masks in (True, False))
    assert len(np.unique(on)) == on.size
    assert not off[:, :29].any()
    assert len(np.unique([on[:, 29:], off[:, 29:]])) == 24
    assert max(on[:, 29:].max(), off[:, 29:].max()) < 1000003
    assert run(harness, np.zeros((1, 1)))[0, :29].all()


def test_another_window_repeats_the_draws(image, port):
    harness = Harness(port)
    harness.select(probe.operation(image, "op_draws"), live=False)
    first, again, later = (run(harness, np.zeros((1, 1)), same_draws=same) for same in (False, True, False))
    assert (first == again).all()
    assert (first != later).all()


def test_a_tape_that_cannot_serve_is_refused(image, port):
    harness = Harness(port)
    with pytest.raises(ValueError, match=r"takes 132,264 bytes.*live_randomness"):
        harness.select(probe.operation(image, "op_greedy"), live=False)
    with pytest.raises(Fault):
        run(harness, np.zeros((1, 1)))
    harness.select(probe.operation(image, "op_fickle"), live=False)
    with pytest.raises(ValueError, match="vary in size"):
        run(harness, np.ones((1, 1)))


def test_a_crash_is_reported_until_a_reset(image, port):
    harness = Harness(port)
    harness.select(probe.operation(image, "op_crash"), live=False)
    with pytest.raises(Fault, match="crashed"):
        run(harness, np.ones((1, 1)))
    assert port.status(VERSION_REQUEST) == Status.CRASHED


def test_bad_requests_get_their_status(image, port):
    def request(command, *words, tail=b""):
        data = struct.pack(f"<{len(words)}I", *words) + tail
        return port.status(encode(bytes([ord(command), 0, len(data)]) + data))

    assert port.status(b"\0") == Status.STRAY_ZERO
    assert port.status(bytes.fromhex("04 10 02 04 02 ab 03 ff df 00")) == Status.BAD_CRC
    assert port.status(bytes.fromhex("04 10 02 04 02 aa 03 ff df 00")) == Status.UNKNOWN_COMMAND
    assert port.status(encode(b"v\0\5")) == Status.BAD_LENGTH
    assert port.status(b"\1" * 600 + b"\0") == Status.BAD_LENGTH
    assert request("X", 1, 0, 0) == Status.NOT_SELECTED
    assert request("S", 0, 0, 0, 0, 0, 0, tail=b"op_draw") == Status.UNKNOWN_OPERATION
    assert request("S", 0, 9 << 16, 0, 0, 0, 0, tail=b"op_draws") == Status.OUT_OF_RANGE

    harness = Harness(port)
    harness.select(probe.operation(image, "op_draws"), live=False)
    assert request("X", harness.capacity + 1, 0, 0) == Status.OUT_OF_RANGE
    assert request("P", 2**32 - 1, 0, 0) == Status.OUT_OF_RANGE
    assert request("P", 0, tail=bytes(245)) == Status.BAD_LENGTH
    assert request("G", 128 * 256, 1) == Status.OUT_OF_RANGE
    assert request("G", 0, 45) == Status.BAD_LENGTH


def test_noise_on_the_line_does_no_harm(port):
    chance = random.Random(2)
    for size in range(0, 300, 7):
        assert port.status(bytes(chance.choices(range(1, 256), k=size)) + b"\0") != 0
    link = Link(port)
    link.send("H", bytes(249))
    assert len(link.receive(96)) == 96
