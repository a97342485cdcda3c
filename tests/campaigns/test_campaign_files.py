"""Campaign files and the command line, and mistakes in them."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, strategies as st
from own_firmware import write_campaign

from masklab.campaigns import most_telling
from masklab.campaigns.cli import main
from masklab.campaigns.definition import stimuli
from masklab.campaigns.definition.campaign import TYPES, Input, Target, builtin_campaigns, load
from masklab.campaigns.definition.classes import cases_of
from masklab.campaigns.definition.packing import pack, shares_of
from masklab.campaigns.parameters.mldsa import TELLING, Q


@pytest.fixture
def campaign(tmp_path):
    return write_campaign(tmp_path, "clean")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("shares", "shars", "unknown key `shars`; did you mean `shares`?"),
        ("[target]", "[targte]", "did you mean `target`?"),
        ("fixed = 0", "fixd = 0", "input[0]: unknown key `fixd`"),
        ('"boolean"', '"bool"', "'bool' is not one of arithmetic, boolean, none"),
        ('"boolean"', '"arithmetic"', "needs a `modulus`"),
        ("shares = 2", "shares = 0", "target.shares"),
        ("shares = 2", 'shares = "two"', "target.shares"),
        ("shares = 2", "shares = ", "not valid TOML"),
        ("fixed = 0", "", "the two classes are the same"),
        ("fixed = 0", "fixed = 0x100000000", "magnitude below 4294967296"),
        ("fixed = 0", "fixed = [[1, 2]]", "`a` has 1 words"),
        ("fixed = 0", "fixed = 0\nrange = [5, 5]", "both ends included"),
        ('name = "r"', 'name = "a"', "used twice"),
        ('"clean"', '"claen"', "claen"),
        ("gadgets.elf", "missing.elf", "missing.elf"),
        ("gadgets.elf", "clean.toml", "ELF"),
        ("shares = 2", 'build = ["false", "out\\firmware.elf"]', "Windows path"),
        ('elf = "gadgets.elf"', "", "not a built-in operation"),
    ],
)
def test_a_mistake_in_the_file_is_one_message(campaign, capsys, old, new, message):
    campaign.write_text(campaign.read_text().replace(old, new, 1))
    assert main(["run", str(campaign), "--out", str(campaign.parent)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["mldsa/decompse"], "did you mean `mldsa/decompose`?"),
        (["mldsa/decompose", "--shares", "11"], "shares must be"),
        (["mldsa/decompose", "--traces", "-5"], "traces"),
        (["mldsa/decompose", "--noise", "nan"], "noise"),
        (["mldsa/decompose", "--order", "0"], "order"),
        (["mldsa/decompose", "--scheme", "ml-dsa-45"], "ml-dsa-44, ml-dsa-65"),
    ],
)
def test_a_bad_option_is_one_message(tmp_path, capsys, arguments, message):
    assert main(["run", *arguments, "--out", str(tmp_path), "--json"]) == 2
    printed = capsys.readouterr()
    (line,) = printed.err.splitlines()
    assert message in line
    assert message in json.loads(printed.out)["error"]


def test_an_ascii_locale_does_not_change_the_exit_status():
    command = [sys.executable, "-m", "masklab.campaigns.cli", "list"]
    done = subprocess.run(command, env={**os.environ, "PYTHONIOENCODING": "ascii"}, capture_output=True)
    assert (done.returncode, "w₁" in done.stdout.decode()) == (0, True)


def test_a_missing_compiler_says_what_to_install(tmp_path):
    (tmp_path / "make").symlink_to(subprocess.check_output(["which", "make"], text=True).strip())
    command = [sys.executable, "-m", "masklab.campaigns.cli", "run", "mldsa/decompose", "--out", tmp_path]
    done = subprocess.run(command, env={**os.environ, "PATH": str(tmp_path)}, capture_output=True, text=True)
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert "apt install gcc-arm-none-eabi" in line


@pytest.mark.parametrize(
    ("function", "traces", "status"), [("clean", "2e3", 0), ("overwrites", "2_000", 1), ("clean", "20", 3)]
)
def test_the_exit_status_and_the_json(tmp_path, capsys, function, traces, status):
    campaign = write_campaign(tmp_path, function)
    assert main(["run", str(campaign), "--traces", traces, "--out", str(tmp_path), "--json"]) == status
    assert json.loads(capsys.readouterr().out) == json.loads((tmp_path / "results.json").read_text())


def test_own_firmware_keeps_its_share_count(campaign):
    with pytest.raises(ValueError, match="cannot rebuild"):
        load(campaign, shares=3)


def test_the_listing_has_every_campaign_and_its_operation(capsys):
    assert main(["list", "--json"]) == 0
    listed = json.loads(capsys.readouterr().out)
    assert {"mldsa/btoaq-delta", "mldsa/decompose", "mldsa/zero-test", "mldsa/keccak"} <= set(
        listed["campaigns"]
    )
    assert {load(name).target.function for name in builtin_campaigns()} <= set(listed["operations"])


@given(
    st.sampled_from(["boolean", "arithmetic"]),
    st.sampled_from(TYPES),
    st.sampled_from([{}, {"layout": "interleaved"}, {"via": "value"}, {"via": "pointers"}]),
    st.integers(1, 10),
    st.data(),
)
def test_shares_recombine_to_their_secret(masking, kind, form, shares, data):
    width = np.iinfo(kind).bits
    bits = data.draw(st.just(width) | st.integers(2, width))
    spare = data.draw(st.integers(0, 2)) * (kind[0] == "u" or bits < width)
    size = {"bits": bits} if masking == "boolean" else {"modulus": 2**bits - spare}
    variable = Input(name="x", masking=masking, words=3, type=kind, **size, **form)
    target, rng = Target(function="f", shares=shares), np.random.default_rng(bits)
    secret = rng.integers(0, variable.size, (5, 3), np.uint64)
    sharing = stimuli.share(variable, secret, target, rng)
    elements = shares_of(variable, sharing, target).astype(object)
    total = (np.bitwise_xor if masking == "boolean" else np.add).reduce(elements, axis=1) % variable.size
    assert total.tolist() == stimuli.recombine([variable], [sharing], target)["x"].tolist() == secret.tolist()


@pytest.mark.parametrize(
    ("form", "memory"),
    [
        ({}, "01 02 03 f4 05 06 00 00"),
        ({"layout": "interleaved"}, "01 f4 02 05 03 06 00 00"),
        ({"via": "value"}, "01000000 02000000 03000000 f4ffffff 05000000 06000000"),
    ],
)
def test_elements_lie_as_c_has_them(form, memory):
    variable = Input(name="x", masking="boolean", words=3, type="int8_t", **form)
    rows = pack(variable, np.array([[[1, 2, 3], [0xF4, 5, 6]]], np.uint32), Target(function="f"))
    assert rows.tobytes() == bytes.fromhex(memory)


def test_values_of_64_bits(tmp_path):
    fixed = '[[0xffff_ffff_ffff_fffe, -1, 5]]\ntype = "uint64"\nrange = [-2, 1]'
    path = write_campaign(tmp_path, "clean", fixed=fixed)
    path.write_text(path.read_text().replace("words = 1", "words = 3"))
    campaign = load(path)
    drawn = stimuli.draw(campaign, cases_of(campaign)[0], 0, 100)
    values = stimuli.recombine(campaign.input, drawn.inputs, campaign.target)["a"]
    assert values[drawn.groups == 0].tolist() == [[2**64 - 2, 2**64 - 1, 5]] * 50
    assert set(values[drawn.groups == 1].ravel().tolist()) == {2**64 - 2, 2**64 - 1, 0, 1}


def test_long_fixed_values_that_start_alike_keep_names_of_their_own(tmp_path):
    path = write_campaign(tmp_path, "clean", fixed="[[0, 0, 0, 0, 1], 7, [0, 0, 0, 0, 2]]")
    names = [case.name for case in cases_of(load(path))]
    assert names == ["a = [0, 0, 0, 0, …] (case 1)", "a = 7", "a = [0, 0, 0, 0, …] (case 3)"]


def test_classes_are_interleaved_and_semi_fixed_bits_hold(tmp_path):
    campaign = load(write_campaign(tmp_path, "clean", fixed="0xa5\nfixed_bits = 0xff"))
    drawn = stimuli.draw(campaign, cases_of(campaign)[0], 0, 1000)
    fixed = stimuli.recombine(campaign.input, drawn.inputs, campaign.target)["a"][drawn.groups == 0]
    assert len(fixed) == 500
    assert 430 < np.count_nonzero(np.diff(drawn.groups)) < 570
    assert set((fixed & 0xFF).ravel()) == {0xA5}
    assert len(np.unique(fixed >> 8)) > 490


def test_the_most_telling_value_is_the_one_that_brute_force_finds():
    weights = np.array([x.bit_count() for x in range(97)], float)
    weights -= weights.mean()
    a, b = np.indices((97, 97))
    moments = np.abs([(weights[a] * weights[b] * weights[(x - a - b) % 97]).mean() for x in range(97)])
    assert moments[most_telling(97, 3)] == pytest.approx(moments.max())


def test_the_table_of_telling_values():
    assert most_telling(Q, 3, -95153, 95153) == TELLING[3]
