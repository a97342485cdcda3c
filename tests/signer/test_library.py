"""The public header's promises, on the host build. dilithium-py and cryptography are the references."""

import ctypes
import hashlib

import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric import mldsa
from dilithium_py import ml_dsa
from hypothesis import given, settings, strategies as st
from scipy import stats
from signer import library
from signer.library import (
    BAD_ARGUMENT,
    BAD_KEY,
    BAD_SIGNATURE,
    DETERMINISTIC,
    HEDGED,
    INTERNAL,
    MU,
    OK,
    RANDOM,
    RANDOM_FAILED,
    SETS,
    SMALL_WORKSPACE,
    TOO_MANY_ATTEMPTS,
    Library,
    buffer,
    message,
    status_of,
    xor,
)
from signer.samples import HELLO, SEED, Generator, with_t0


@pytest.fixture
def lib():
    return Library(2)


def reference(number):
    return getattr(ml_dsa, f"ML_DSA_{number}")


def verify_independently(number, public_key, signature, data, context=None):
    getattr(mldsa, f"MLDSA{number}PublicKey").from_public_bytes(public_key).verify(signature, data, context)


@pytest.mark.parametrize("number", SETS)
@settings(max_examples=4)
@given(
    shares=st.integers(1, 3),
    seed=st.binary(min_size=32, max_size=32),
    data=st.binary(max_size=300),
    context=st.binary(max_size=255),
    early_abort=st.booleans(),
)
def test_keys_and_signatures_equal_the_reference(number, shares, seed, data, context, early_abort):
    lib = Library(shares)
    key, public_key = lib.keygen(number, seed)
    raw = lib.export_raw(number, key)
    assert (public_key, raw) == reference(number).key_derive(seed)
    signature = lib.sign(number, key, message(data, context), DETERMINISTIC, early_abort=early_abort)
    assert signature == reference(number).sign(raw, data, context, deterministic=True)
    lib.verify(number, public_key, message(data, context), signature)


@pytest.mark.parametrize("number", [44, 65])
def test_the_most_shares_equal_the_reference(number):
    lib, (public_key, raw) = Library(10), reference(number).key_derive(SEED)
    key, made = lib.keygen(number, SEED)
    assert made == public_key
    assert lib.sign(number, key, HELLO, DETERMINISTIC) == reference(number).sign(
        raw, b"hello", deterministic=True
    )


@pytest.mark.parametrize("number", SETS)
@pytest.mark.parametrize("nonce", [HEDGED, RANDOM])
def test_fresh_signatures_differ_and_verify(lib, number, nonce):
    key, public_key = lib.keygen(number)
    assert public_key != lib.keygen(number)[1]
    signatures = {lib.sign(number, key, HELLO, nonce, early_abort=early) for early in (False, True, True)}
    assert len(signatures) == 3
    for signature in signatures:
        verify_independently(number, public_key, signature, b"hello")


def test_the_random_nonce_gives_a_uniform_z_and_geometric_attempts(lib):
    key, public_key = lib.keygen(44, SEED)
    attempts, fields = [], []
    for _ in range(400):
        signature = lib.sign(44, key, HELLO, RANDOM, early_abort=True)
        verify_independently(44, public_key, signature, b"hello")
        attempts.append(lib.attempts.value)
        fields.append(np.unpackbits(np.frombuffer(signature[32:2336], np.uint8), bitorder="little"))
    bound = 2**17 - 78
    z = 2**17 - np.reshape(fields, (-1, 18)) @ (1 << np.arange(18))
    assert bound - 10 < z.max() < bound
    assert -bound < z.min() < 10 - bound
    assert stats.kstest(z, stats.uniform(-bound, 2 * bound).cdf).pvalue > 1e-4
    assert stats.chisquare(np.bincount(z % 256)).pvalue > 1e-4
    assert abs(np.corrcoef(z[1:], z[:-1])[0, 1]) < 4 / len(z) ** 0.5

    # FIPS 204 expects 4.25 attempts from the two bounds alone. Too many hints add about 2%.
    law, edges = stats.geom(1 / 4.35), [0, 1, 2, 3, 5, 8, 12, 10**6]
    counts = np.histogram(attempts, np.add(edges, 0.5))[0]
    assert stats.chisquare(counts, len(attempts) * np.diff(law.cdf(edges))).pvalue > 1e-4


@pytest.mark.parametrize("spare", [0, 0.75, 12, 13, 13.5, 23.75, 24, 25, 28.5, 32, 200])
def test_the_size_of_the_cache_changes_nothing(lib, spare):
    key, _ = lib.keygen(44, SEED)
    expected = lib.sign(44, key, HELLO, DETERMINISTIC)
    assert lib.attempts.value > 1
    assert lib.sign(44, key, HELLO, DETERMINISTIC, spare=spare) == expected


def test_a_streamed_message_gives_the_same_mu(lib):
    key, public_key = lib.keygen(65, SEED)
    pieces, size = [b"", b"a" * 135, b"b", b"c" * 1000], ctypes.c_size_t
    streams = buffer(208), buffer(208)
    assert lib.c.masklab_mldsa_stream_for_signing(streams[0], key, bytes(256), size(256)) == BAD_ARGUMENT
    assert lib.c.masklab_mldsa_stream_for_signing(streams[0], key, b"ctx", size(3)) == OK
    assert lib.c.masklab_mldsa_stream_for_verifying(streams[1], public_key, size(1952), b"ctx", size(3)) == OK
    for stream in streams:
        for piece in pieces:
            lib.c.masklab_mldsa_stream_add(stream, piece, size(len(piece)))
        lib.c.masklab_mldsa_stream_finish(stream, mu := buffer(64))
        signature = lib.sign(65, key, message(bytes(mu), form=MU))
        verify_independently(65, public_key, signature, b"".join(pieces), b"ctx")


def test_a_key_gets_new_masks_whenever_it_signs_or_moves(lib):
    key, _ = lib.keygen(44, SEED)
    raw, before = lib.export_raw(44, key), np.array(key)
    lib.sign(44, key, HELLO)
    assert np.count_nonzero(before.view(np.uint32) != np.array(key).view(np.uint32)) == 2 * 200

    (public, first), (_, second) = lib.export_shares(44, key), lib.export_shares(44, key)
    assert bytes(first) != bytes(second)
    assert (public, xor(bytes(first[:800]), bytes(first[800:]))) == library.split(raw, 44)
    assert lib.export_raw(44, lib.import_shares(44, public, second)) == raw
    assert raw[32:64] not in bytes(lib.import_raw(44, raw))


@pytest.mark.parametrize("number", SETS)
def test_every_value_out_of_range_is_refused_wherever_it_is(lib, number):
    raw = reference(number).key_derive(SEED)[1]
    width, limit = (4, 8) if number == 65 else (3, 4)
    count = 256 * (SETS[number].k + SETS[number].ell)
    for position in 0, 10, 63, 64, 255, 256, count // 2 + 21, count - 1:
        for field in range(2**width):
            shift = 8 * 128 + width * position
            altered = int.from_bytes(raw, "little") & ~((2**width - 1) << shift) | field << shift
            status = status_of(lib.import_raw, number, altered.to_bytes(len(raw), "little"))
            assert status == (OK if field <= limit else BAD_KEY)
            assert any(lib.key) == (field <= limit)


def test_attempts_with_too_many_hints_are_rejected_and_not_for_ever():
    lib, raw = Library(1), reference(44).key_derive(SEED)[1]
    large = with_t0(raw, 3300)
    signature = lib.sign(44, lib.import_raw(44, large), HELLO, DETERMINISTIC)
    assert signature == reference(44).sign(large, b"hello", deterministic=True)
    assert lib.attempts.value > 8

    hopeless = lib.import_raw(44, with_t0(raw, 4095))
    assert status_of(lib.sign, 44, hopeless, HELLO, DETERMINISTIC) == TOO_MANY_ATTEMPTS
    assert lib.attempts.value == 1000
    assert not any(lib.output)


def test_no_secret_stays_in_the_workspace(lib):
    key, _ = lib.keygen(44, SEED)
    assert not any(lib.workspace)
    lib.sign(44, key, HELLO)
    least, matrix = 1024 * (9 * 2 + 1), 1024 * 16
    assert not any(lib.workspace[:least] + lib.workspace[least + matrix :])
    lib.c.masklab_mldsa_wipe(key)
    assert not any(key)
    assert status_of(lib.sign, 44, key, HELLO) == BAD_KEY
    assert status_of(lib.export_raw, 44, key) == status_of(lib.export_shares, 44, key) == BAD_KEY


def test_bad_arguments_are_refused(lib):
    key, public_key = lib.keygen(44, SEED)
    signature = lib.sign(44, key, HELLO)
    digest = hashlib.sha256().digest()
    for bad in (
        message(b"", bytes(256)),
        message(digest[1:], form=1),
        message(digest, form=MU),
        message(2 * digest, b"ctx", MU),
        message(b"", b"ctx", INTERNAL),
        message(digest, form=15),
        message(digest, form=-1),
    ):
        assert status_of(lib.sign, 44, key, bad) == BAD_ARGUMENT
        assert not any(lib.output)
        assert status_of(lib.verify, 44, public_key, bad, signature) == BAD_ARGUMENT
    assert status_of(lib.sign, 44, key, HELLO, nonce=3) == BAD_ARGUMENT
    assert status_of(lib.sign, 44, key, HELLO, DETERMINISTIC, rnd=SEED) == BAD_ARGUMENT
    assert status_of(lib.import_raw, 45, bytes(2560)) == BAD_ARGUMENT
    assert status_of(lib.import_raw, 65, bytes(2560)) == BAD_KEY
    assert status_of(lib.verify, 65, public_key, HELLO, signature) == BAD_KEY
    assert status_of(lib.verify, 44, public_key, HELLO, signature + b"\0") == BAD_SIGNATURE
    assert status_of(lib.verify, 44, public_key, message(b"hellO"), signature) == BAD_SIGNATURE
    assert status_of(lib.sign, 44, key, HELLO, spare=0, short=1) == SMALL_WORKSPACE
    assert status_of(lib.verify, 44, public_key, HELLO, signature, short=1) == SMALL_WORKSPACE
    assert status_of(lib.keygen, 44, short=1) == SMALL_WORKSPACE


@pytest.mark.parametrize("stuck", [None, 0x00, 0x5A, 0xFF])
@pytest.mark.parametrize("nonce", [HEDGED, RANDOM])
def test_a_broken_generator_gives_an_error_and_no_signature(lib, nonce, stuck):
    key, _ = lib.keygen(44, SEED)
    raw, sound = lib.export_raw(44, key), Generator(lib)
    lib.sign(44, key, HELLO, nonce, early_abort=True)
    for breaks_at in 1, 10, 40, sound.calls // 3, sound.calls - 12, sound.calls:
        Generator(lib, breaks_at, stuck)
        assert status_of(lib.sign, 44, key, HELLO, nonce, early_abort=True) == RANDOM_FAILED
        assert not any(lib.output)
    Generator(lib)
    assert lib.export_raw(44, key) == raw


@pytest.mark.parametrize("stuck", [None, 0x00, 0xFF])
@pytest.mark.parametrize("shares", [1, 2])
def test_a_broken_generator_gives_an_error_and_no_key(shares, stuck):
    lib = Library(shares)
    sound = Generator(lib)
    lib.keygen(44)
    for breaks_at in {1, sound.calls // 2 + 1, sound.calls}:
        Generator(lib, breaks_at, stuck)
        assert status_of(lib.keygen, 44) == RANDOM_FAILED
        assert not any(lib.key)
        assert not any(lib.output)
