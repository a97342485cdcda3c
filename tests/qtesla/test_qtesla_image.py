"""qTESLA on the simulated STM32F4: its assembly, its commands, what it leaves in RAM and what it reveals."""

import json

import numpy as np
import pytest
from declassification import callers, functions_listed, values_listed
from qtesla.library import Library, workspace_words

from masklab.campaigns import keygen, run, sign, verify
from masklab.campaigns.cli import main
from masklab.campaigns.definition.campaign import load
from masklab.capture.board import Operation
from masklab.capture.simulator import Call, Input, Output, Simulator
from masklab.target.build import Config, build

SEED = bytes(range(32))
SRAM, SRAM_WORDS = 0x20000000, 32768


@pytest.mark.parametrize(("shares", "number"), [(2, 1), (6, 3)])
def test_the_image_agrees_with_the_host_and_keeps_to_its_stack(shares, number):
    lib, options = Library(1, number), {"scheme": f"qtesla-{number}", "shares": shares}
    pair = keygen(key_seed=SEED, **options)
    assert (pair.public_key, pair.key) == (lib.keygen(SEED), lib.export())
    signed = sign(pair.key, b"hello", **options)
    lib.verify(pair.public_key, b"hello", signed.signature)
    assert verify(pair.public_key, b"hello", lib.sign(b"hello"), **options).valid
    assert not verify(pair.public_key, b"hullo", signed.signature, **options).valid

    held = 36 + shares * (32 + 4096 + 4 * lib.secret_words) + 4 * workspace_words(shares, lib.p)
    for cost, made in (pair.cost, pair.public_key), (signed.cost, signed.signature):
        assert 0 < cost.ram_bytes - held - len(made) <= 2560 + 1024 * shares  # MASKLAB_QTESLA_STACK_BYTES


def test_the_commands(tmp_path, capsys):
    files = {
        name: [f"--{name}", str(tmp_path / name)] for name in ("key", "public-key", "message", "signature")
    }

    def command(name, *names):
        status = main([name, "--scheme", "qtesla-1", "--json", *(each for n in names for each in files[n])])
        return status, json.loads(capsys.readouterr().out)

    (tmp_path / "message").write_bytes(b"hello")
    assert command("keygen", "key", "public-key")[0] == 0
    status, reply = command("sign", "key", "message", "signature")
    assert (status, reply["attempts"] > 0) == (0, True)
    assert command("verify", "public-key", "message", "signature")[0] == 0
    (tmp_path / "signature").write_bytes(b"")
    assert command("verify", "public-key", "message", "signature")[0] == 1


def test_y_does_not_follow_from_the_simulated_generator(monkeypatch):
    """z shows most of y, and the simulator's stream follows from a few of its words."""
    monkeypatch.setattr("secrets.randbits", lambda bits: 0)  # which selects that stream
    key = keygen("qtesla-1", key_seed=SEED).key
    assert sign(key, b"", scheme="qtesla-1").signature != sign(key, b"", scheme="qtesla-1").signature


def test_bad_input_is_named():
    for key, message, options, error in [
        (bytes(2368), b"", {}, "has 1216 bytes, but this has 2368; that is the size for qtesla-3"),
        (b"\x55" * 1216, b"", {}, "s or e is too large"),
        (bytes(1216), None, {}, "give a message"),
        (bytes(1216), bytes(2**23 + 1), {}, "up to 8 MiB"),
        (bytes(1216), b"", {"context": b"x"}, "does not take `context`"),
    ]:
        with pytest.raises(ValueError, match=error):
            sign(key, message, scheme="qtesla-1", **options)
    with pytest.raises(ValueError, match="not below q"):
        verify(b"\xff" * 1504, b"", bytes(1376), scheme="qtesla-1")


@pytest.mark.parametrize("operation", ["keygen", "sign"])
def test_no_share_is_left_behind(operation):
    """The traces differ in their masks and secrets alone, so what they leave must be the same."""
    rng, sizes = np.random.default_rng(0), {"keygen": (16,), "sign": (2 * 584, 2 * 256)}[operation]
    elf = build(Config("qtesla-1", 2, ("qtesla_signer",))).elf
    simulator = Simulator(Operation(elf, "harness_masks", sizes, (1, SRAM_WORDS)))
    calls = [
        Call(f"op_qtesla_substituted_{operation}", (*map(Input, range(len(sizes))), Output(0))),
        Call("row_copy", (Output(1), SRAM, SRAM_WORDS)),
    ]
    inputs = [rng.integers(0, 2**32, (4, size), np.uint32) for size in sizes]
    status, dumps = simulator.run(inputs, 0, None, calls=calls).outputs
    assert not status.any()
    assert [hex(SRAM + 4 * word) for word in np.flatnonzero((dumps != dumps[0]).any(axis=0))] == []


@pytest.mark.parametrize("name", ["to-boolean", "to-arithmetic"])
def test_a_conversion_is_clean_with_masks_and_leaks_without(tmp_path, name):
    results = run(f"qtesla/{name}", tmp_path, traces=2000)
    assert results.verdict == "not-detected"
    assert "Masks off" in [control.name for control in results.controls if control.passed]


def test_the_manual_lists_every_unmasking_and_the_campaigns_substitute_those():
    sites = callers(r"unmask_\w+|declassify|sliced_reveal_all|sliced_check_passed", "qtesla")
    assert sites == functions_listed("qtesla.md")
    for campaign, occasions in ("keygen", "Key generation"), ("sign", "Signing|import"):
        substituted = [value.lower() for value in load(f"qtesla/{campaign}").substituted]
        assert substituted == values_listed("qtesla.md", occasions)
