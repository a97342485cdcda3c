"""Falcon on the simulated STM32F4: the command line, the campaigns, and what signing reveals and leaves."""

import json

import numpy as np
import pytest
from declassification import callers, functions_listed, values_listed
from pqcrypto.sign import falcon_512

from masklab.campaigns import keygen, run, sign, verify
from masklab.campaigns.cli import main
from masklab.campaigns.definition.campaign import load
from masklab.capture.board import Operation
from masklab.capture.simulator import Simulator
from masklab.target.build import Config, build

PUBLIC_KEY, KEY = falcon_512.generate_keypair()
FLASH, SRAM, SRAM_WORDS = 0x08000000, 0x20000000, 32768


def test_two_shares_sign_within_the_chips_memory(tmp_path, capsys):
    for name, content in ("key", KEY), ("public-key", PUBLIC_KEY), ("message", b"hello"):
        (tmp_path / name).write_bytes(content)

    def command(name, key):
        files = [f"--{each}={tmp_path / each}" for each in (key, "message", "signature")]
        status = main([name, "--scheme=falcon-512", "--json", *files])
        return status, json.loads(capsys.readouterr().out)

    status, signed = command("sign", "key")
    assert status == 0
    assert falcon_512.verify(PUBLIC_KEY, b"hello", (tmp_path / "signature").read_bytes())
    workspace, keys, stack = 4 * 15 * 512, 8196 + 2 * 1280, 4096 + 512 * 4  # as in masklab_falcon.h
    assert 0 < signed["ram_bytes"] - workspace - keys - 666 <= stack
    assert command("verify", "public-key")[0] == 0
    (tmp_path / "message").write_bytes(b"hellO")
    assert command("verify", "public-key")[0] == 1


@pytest.mark.parametrize(
    ("key", "options", "cause"),
    [
        (PUBLIC_KEY, {}, "has 1281 bytes, but this has 897"),
        (bytes(2305), {}, "that is the size for falcon-1024"),
        (b"\x09" + KEY[1:], {}, "starts with the byte 0x59"),
        (KEY[:-1] + bytes([KEY[-1] ^ 1]), {}, "no short G solves"),
        (KEY, {"context": b"a"}, "does not take `context`"),
        (KEY, {"message": None}, "give a message"),
        (KEY, {"message": bytes(2**23 + 1)}, "up to 8 MiB"),
        (KEY, {"shares": 10}, "does not fit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_to_signing_names_its_cause(key, options, cause):
    with pytest.raises(ValueError, match=cause):
        sign(key, **{"message": b"", "scheme": "falcon-512"} | options)


def test_verification_takes_unpadded_signatures_and_refuses_a_bad_public_key():
    signature = falcon_512.sign(KEY, b"")
    assert verify(PUBLIC_KEY, b"", signature, scheme="falcon-512").valid
    assert not verify(PUBLIC_KEY, b"", signature + bytes(5000), scheme="falcon-512").valid
    with pytest.raises(ValueError, match="not below q"):
        verify(b"\x09\xff" + PUBLIC_KEY[2:], b"", signature, scheme="falcon-512")


def test_there_is_no_key_generation():
    with pytest.raises(ValueError, match="does not generate falcon-1024 keys"):
        keygen("falcon-1024")


def test_the_sampler_with_all_its_gadgets_is_clean_with_masks_and_leaks_without(tmp_path):
    results = run("falcon/sampler-z", tmp_path, traces=2000)
    assert results.verdict == "not-detected"
    assert "Masks off" in [control.name for control in results.controls if control.passed]


def test_signing_leaves_no_share_behind():
    """Between traces with other keys, coins and masks, only addresses, moduli and counters may differ."""
    elf = build(Config("falcon-512", operations=("falcon_toy",))).elf
    inputs = [np.random.default_rng(0).integers(0, 2**32, (4, words), np.uint32) for words in (10, 192)]
    simulator = Simulator(Operation(elf, "op_falcon_toy_sign", (10, 192), (1,)))
    status, ram = simulator.run(inputs, 0, None, inspect=[(SRAM, SRAM_WORDS)]).outputs
    assert not status.any()
    public = (ram <= 256) | np.isin(ram, [12289, 104857601]) | np.isin(ram >> 20, [FLASH >> 20, SRAM >> 20])
    assert np.flatnonzero((ram != ram[0]).any(axis=0) & ~public.all(axis=0)).tolist() == []


def test_the_manual_and_the_campaign_list_each_value_that_is_revealed():
    sites = callers(r"\w*unmask\w*|declassify|falcon_reveal_at_most", "falcon")
    assert [name for name in sites if name != "falcon_reveal_at_most"] == functions_listed("falcon.md")
    assert load("falcon/sign-toy").substituted == values_listed("falcon.md")
