"""`masklab build`, `keygen`, `sign` and `verify`, as a script would call them."""

import hashlib
import json
import os
import resource
import subprocess
from pathlib import Path

import pytest
from dilithium_py.ml_dsa import HASH_ML_DSA_44_WITH_SHA512, ML_DSA_44, ML_DSA_65

from masklab.campaigns import keygen
from masklab.campaigns.cli import command, main, parser
from masklab.campaigns.parameters.mldsa import NONCES
from masklab.campaigns.regression.suite import load_suite

SEED = bytes(range(32))
PUBLIC_KEY, KEY = ML_DSA_44.key_derive(SEED)
SIGNATURE = ML_DSA_44.sign(KEY, b"hello", deterministic=True)
COST = {"cycles", "instructions", "ram_bytes", "random_words"}

KEYGEN = "keygen --key new.key --public-key new.pub"
SIGN = "sign --key key --signature new.sig"
VERIFY = "verify --public-key pub --signature sig"
RUN = "run mldsa/decompose --out out"


@pytest.fixture
def masklab(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder with a key pair and a signed message. Gives the status, and what it said."""
    monkeypatch.chdir(tmp_path)
    for name, content in {"key": KEY, "pub": PUBLIC_KEY, "message": b"hello", "sig": SIGNATURE}.items():
        Path(name).write_bytes(content)

    def call(line):
        try:
            status = main([*line.split(), "--json"])
        except SystemExit as refusal:
            status = refusal.code
        out, err = capsys.readouterr()
        return status, err if status > 1 else json.loads(out)

    return call


def read(name):
    return Path(name).read_bytes()


def test_one_set_of_options_serves_all_three_commands(masklab):
    options = "--scheme ml-dsa-65 --shares 2 --gadgets word --nonce deterministic --early-abort"
    status, made = masklab(f"{KEYGEN} --key-seed {SEED.hex().upper()} {options}")
    assert (status, set(made)) == (0, {*COST, "simulated"})
    assert (read("new.pub"), read("new.key")) == ML_DSA_65.key_derive(SEED)
    assert Path("new.key").stat().st_mode & 0o777 == 0o600

    signing = f"--message message --signature new.sig {options}"
    status, signed = masklab(f"sign --key new.key --context 0x00ff {signing}")
    assert (status, set(signed)) == (0, {*COST, "attempts", "simulated"})
    assert all(type(signed[key]) is int and signed[key] > 0 for key in {*COST, "attempts"})
    assert read("new.sig") == ML_DSA_65.sign(read("new.key"), b"hello", b"\0\xff", deterministic=True)

    for context, expected in ("00ff", (0, True)), ("00", (1, False)):
        status, checked = masklab(f"verify --public-key new.pub --context {context} {signing}")
        assert (status, checked["valid"]) == expected


def test_rnd_mu_and_an_empty_message_are_the_standards(masklab):
    Path("empty").touch()
    expected = ML_DSA_44._sign_internal(KEY, b"\0\0", SEED)
    mu = hashlib.shake_256(KEY[64:128] + b"\0\0").hexdigest(64)
    for what in "--message empty --context=", f"--mu {mu}":
        assert masklab(f"{SIGN} --shares 1 --rnd {SEED.hex()} {what}")[0] == 0
        assert read("new.sig") == expected
        assert masklab(f"{VERIFY} --shares 1 --signature new.sig {what}")[0] == 0


def test_a_pre_hash_is_the_standards(masklab):
    assert masklab(f"{SIGN} --shares 1 --message message --pre-hash SHA2-512")[0] == 0
    assert HASH_ML_DSA_44_WITH_SHA512.verify(PUBLIC_KEY, b"hello", read("new.sig"))


def test_early_abort_and_the_random_nonce_reach_the_signer(masklab):
    def cost(options):
        _, signed = masklab(f"{SIGN} --message message {options}")
        assert ML_DSA_44.verify(PUBLIC_KEY, b"hello", read("new.sig"))
        return signed["random_words"] / signed["attempts"]

    assert cost("--nonce deterministic --early-abort") < 0.95 * cost("--nonce deterministic")
    cost("--nonce random")
    assert read("new.sig") != SIGNATURE


@pytest.mark.parametrize(
    "signature",
    [b"", SIGNATURE[:-1], SIGNATURE + b"\0", SIGNATURE + bytes(2**17), b"\0" + SIGNATURE[1:]],
    ids=len,
)
def test_a_damaged_signature_has_status_one(masklab, signature):
    Path("sig").write_bytes(signature)
    assert masklab(f"{VERIFY} --message message")[0] == 1


@pytest.mark.parametrize("line", [KEYGEN, SIGN, VERIFY, "build", RUN])
@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--gadgets table", "invalid choice"),
        ("--nonce fixed", "invalid choice"),
    ],
)
def test_what_does_not_exist_is_refused_by_name(masklab, line, options, complaint):
    status, said = masklab(f"{line} {options}")
    assert (status, complaint in said) == (2, True)


@pytest.mark.parametrize(
    "line", [KEYGEN, f"{SIGN} --message message", VERIFY, "build", "run mldsa/sign-retry --out out"]
)
def test_low_memory_refuses_the_random_nonce(masklab, line):
    status, said = masklab(f"{line} --low-memory --nonce random")
    assert (status, "a random nonce has no seed" in said) == (2, True)


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        (f"{KEYGEN} --key-seed 00", "32 bytes, not 1"),
        (f"{KEYGEN} --key-seed=", "32 bytes, not 0"),
        (f"{KEYGEN} --key-seed xyz", "invalid hexadecimal"),
        (f"{KEYGEN} --scheme sphincs", "not one of ml-dsa-44"),
        (f"{KEYGEN} --shares 0", "shares must be"),
        (f"{KEYGEN} --key key", "give --overwrite"),
        (f"{KEYGEN} --key new.pub", "named twice"),
        (f"{KEYGEN} --key nowhere/key --public-key pub --overwrite", "cannot be written"),
        (f"{KEYGEN} --key key --public-key . --overwrite", "cannot be written"),
        (SIGN, "give a message"),
        (f"{SIGN} --message nothing", "No such file"),
        (f"{SIGN} --message message --key pub", "has 2560 bytes, but this has 1312"),
        (f"{SIGN} --message message --key /dev/zero", "too large to be a key"),
        (f"{SIGN} --message message --scheme ml-dsa-87", "the size for ml-dsa-44"),
        (f"{SIGN} --message message --context {'00' * 256}", "at most 255"),
        (f"{SIGN} --message message --signature key", "named twice"),
        (f"{SIGN} --message message --signature pub", "has the size of a key"),
        (f"{VERIFY} --message message --public-key key", "has 1312 bytes"),
        (f"{RUN} --nonce random", "for mldsa/sign"),
        (f"{RUN} --early-abort", "for mldsa/sign"),
        ("run mldsa/keygen --out out --nonce hedged", "for mldsa/sign"),
    ],
)
def test_bad_input_is_named_and_changes_no_file(masklab, line, complaint):
    before = {name: read(name) for name in Path().iterdir()}
    status, said = masklab(line)
    assert (status, complaint in said) == (2, True), said
    assert {name: read(name) for name in Path().iterdir()} == before


def test_a_key_out_of_range_is_bad_input(masklab):
    Path("key").write_bytes(KEY[:128] + b"\xff" + KEY[129:])
    status, said = masklab(f"{SIGN} --message message")
    assert (status, "out of range" in said, Path("new.sig").exists()) == (2, True, False)


def test_a_signature_never_replaces_the_key_under_another_name(masklab):
    os.link("key", "new.sig")
    assert masklab(f"{SIGN} --message message")[0] == 2
    assert read("key") == KEY


def test_a_full_disk_leaves_the_old_key_pair_whole(masklab):
    assert masklab(KEYGEN)[0] == 0
    before, limits = (
        {name: read(name) for name in Path().iterdir()},
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(KEY) - 1, limits[1]))
    try:
        status, _ = masklab(f"{KEYGEN} --overwrite")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (status, {name: read(name) for name in Path().iterdir()}) == (3, before)


def test_a_key_goes_through_a_link_and_is_private_there(masklab):
    Path("new.key").symlink_to("key")
    assert masklab(f"{KEYGEN} --overwrite --public-key /dev/null")[0] == 0
    assert (read("key") != KEY, Path("key").stat().st_mode & 0o777) == (True, 0o600)


def test_no_secret_gets_into_a_log(masklab):
    status, said = masklab(f"{KEYGEN} --key-seed {SEED.hex()[:-1]}")
    assert (status, SEED.hex()[:16] in said) == (2, False)
    assert repr(KEY) not in repr(keygen(key_seed=SEED))


def test_a_run_takes_the_word_gadgets(masklab):
    status, results = masklab("run mldsa/mod-switch --out out --gadgets word --traces 2000 --model value")
    assert (status, results["verdict"]) == (0, "not-detected")


def test_a_suite_prints_a_command_that_takes_its_signing_options(tmp_path):
    suite = tmp_path / "suite.toml"
    suite.write_text('[[run]]\ncampaigns = "mldsa/sign"\nnonce = "random"\nearly_abort = [false, true]\n')
    parsed = [parser().parse_args(entry.command.split()[1:]) for entry in load_suite(suite).entries]
    assert [(each.nonce, each.early_abort) for each in parsed] == [("random", None), ("random", True)]


def test_the_nonces_are_the_librarys():
    assert command.NONCES == NONCES


def test_a_program_needs_only_the_folder_that_was_built(masklab):
    status, built = masklab("build --out made --gadgets word")
    assert status == 0
    assert all(Path(built[product]).parent == Path("made") for product in ("elf", "hex", "library", "header"))
    assert hashlib.sha256(read(built["elf"])).hexdigest() == built["sha256"]
    assert read(built["hex"]).startswith(b":")
    Path("main.c").write_text(
        "#include <masklab.h>\nmasklab_mldsa_key key;\nvoid _start(void) { masklab_mldsa_wipe(&key); }\n"
    )
    flags = "-mcpu=cortex-m4 -mthumb -ffreestanding -nostdlib -Wl,--gc-sections -DMASKLAB_SHARES=2"
    subprocess.run(f"arm-none-eabi-gcc {flags} -Imade main.c -Lmade -lmasklab".split(), check=True)


def test_a_build_that_cannot_fit_says_so(masklab):
    status, said = masklab("build --out made --scheme ml-dsa-87 --shares 8")
    assert (status, "does not fit" in said, Path("made").exists()) == (2, True, False)
