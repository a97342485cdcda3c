"""The low-memory build: its RAM on the image, and its workspace on the host."""

import ctypes

import pytest
from dilithium_py.ml_dsa import ML_DSA_44, ML_DSA_87
from signer import library
from signer.library import (
    BAD_ARGUMENT,
    DETERMINISTIC,
    RANDOM,
    RANDOM_FAILED,
    SMALL_WORKSPACE,
    Library,
    status_of,
)
from signer.samples import HELLO, SEED, Generator, quick_message, with_t0

from masklab.campaigns import schemes


@pytest.fixture
def lib():
    return Library(2, low_memory=True)


@pytest.mark.parametrize(
    ("gadgets", "shares", "limit"), [("word", 2, 32_000), ("sliced", 2, 32_000), ("sliced", 8, 126 * 1024)]
)
def test_the_largest_set_keeps_to_its_ram(gadgets, shares, limit):
    options = {"scheme": "ml-dsa-87", "shares": shares, "gadgets": gadgets, "low_memory": True}
    pair, text = schemes.keygen(key_seed=SEED, **options), quick_message(87)
    assert (pair.public_key, pair.key) == ML_DSA_87.key_derive(SEED)
    signed = schemes.sign(pair.key, text, nonce="deterministic", **options)
    assert signed.signature == ML_DSA_87.sign(pair.key, text, deterministic=True)
    verified = schemes.verify(pair.public_key, text, signed.signature, **options)
    assert verified.valid
    assert max(each.cost.ram_bytes for each in (pair, signed, verified)) < limit


def test_any_workspace_gives_the_same_signature_and_keeps_only_the_matrix(lib):
    key, _ = lib.keygen(44, SEED)
    assert not any(lib.workspace)
    expected = ML_DSA_44.sign(lib.export_raw(44, key), b"hello", deterministic=True)
    for quarters in range(0, 190, 3):
        left = set()
        for _ in range(2):  # the masks differ, so a share that stayed would too
            assert lib.sign(44, key, HELLO, DETERMINISTIC, spare=quarters / 4) == expected
            left.add(bytes(lib.workspace))
        assert len(left) == 1
    assert lib.attempts.value > 1


def test_an_attempt_that_fails_on_its_hints_spoils_nothing(lib):
    raw = with_t0(ML_DSA_44.key_derive(SEED)[1], 3300)
    signature = lib.sign(44, lib.import_raw(44, raw), HELLO, DETERMINISTIC)
    assert signature == ML_DSA_44.sign(raw, b"hello", deterministic=True)


@pytest.mark.parametrize("offset", [1, 2, 3])
def test_the_signature_needs_no_alignment(lib, offset):
    key, _ = lib.keygen(44, SEED)
    expected, memory = lib.sign(44, key, HELLO, DETERMINISTIC), library.buffer(offset + 2420)
    arguments = [ctypes.byref(each) for each in (HELLO, library.Options(DETERMINISTIC))]
    lib.call("sign", lib.least(44, "sign"), key, *arguments, ctypes.byref(memory, offset))
    assert bytes(memory) == b"\xa5" * offset + expected


def test_a_generator_that_fails_while_z_is_made_again_gives_no_signature(lib):
    key, _ = lib.keygen(44, SEED)
    sound = Generator(lib)
    lib.sign(44, key, HELLO, DETERMINISTIC)
    for breaks_at in sound.calls - 100, sound.calls:
        Generator(lib, breaks_at)
        assert status_of(lib.sign, 44, key, HELLO, DETERMINISTIC) == RANDOM_FAILED
        assert not any(lib.output)


def test_the_random_nonce_and_a_short_workspace_are_refused(lib):
    key, _ = lib.keygen(65, SEED)
    assert status_of(lib.sign, 65, key, HELLO, RANDOM) == BAD_ARGUMENT
    assert not any(lib.output)
    assert status_of(lib.sign, 65, key, HELLO, short=1) == SMALL_WORKSPACE
    assert status_of(lib.keygen, 65, short=1) == SMALL_WORKSPACE
    with pytest.raises(ValueError, match="has no seed"):
        schemes.sign(bytes(2560), b"", nonce="random", low_memory=True)
