"""The real image on the simulator, through the Python functions."""

import dataclasses
import hashlib

import pytest
from dilithium_py import ml_dsa
from signer import vectors
from signer.samples import SEED, quick_message

from masklab.campaigns import schemes
from masklab.campaigns.schemes.mldsa import MAX_TARGET_MESSAGE
from masklab.target.build import Config, build

PUBLIC_KEY, KEY = ml_dsa.ML_DSA_44.key_derive(SEED)


@pytest.mark.parametrize(("number", "shares"), [(44, 1), (44, 2), (65, 2), (87, 2)])
def test_the_image_equals_the_reference(number, shares):
    options, reference = {"scheme": f"ml-dsa-{number}", "shares": shares}, getattr(ml_dsa, f"ML_DSA_{number}")
    pair = schemes.keygen(key_seed=SEED, **options)
    assert (pair.public_key, pair.key) == reference.key_derive(SEED)
    signed = schemes.sign(pair.key, b"hello", context=b"abc", nonce="deterministic", **options)
    assert signed.signature == reference.sign(pair.key, b"hello", b"abc", deterministic=True)
    assert schemes.verify(pair.public_key, b"hello", signed.signature, context=b"abc", **options).valid
    assert not schemes.verify(pair.public_key, b"hello", signed.signature, **options).valid
    assert signed.cost.cycles > signed.cost.instructions > 10**6 * signed.attempts / 4
    assert (signed.cost.random_words > 0) == (shares > 1)


@pytest.mark.parametrize(("gadgets", "low_memory"), [("word", False), ("sliced", True)])
def test_a_sample_of_the_vectors_passes_on_the_image(shared, gadgets, low_memory):
    cases = [case for case in vectors.cases(shared / "vectors" / "mldsa") if case.valid and case.key]
    sample = [case for case in cases if case.kind == "sign" and (case.message is None or not case.internal)][
        ::53
    ]
    assert {case.set for case in sample} == {44, 65, 87}
    assert any(case.pre_hash for case in sample)
    assert any(case.message is None for case in sample)
    for case in sample:
        signed = schemes.sign(
            case.key,
            case.message,
            scheme=f"ml-dsa-{case.set}",
            context=case.context,
            pre_hash=case.pre_hash,
            mu=case.mu if case.message is None else None,
            rnd=case.rnd,
            nonce="hedged" if case.rnd else "deterministic",
            early_abort=True,
            gadgets=gadgets,
            low_memory=low_memory,
        )
        assert signed.signature == case.signature, case.name


@pytest.mark.parametrize("nonce", ["hedged", "random"])
def test_fresh_signatures_never_repeat(nonce):
    first, second = (schemes.sign(KEY, b"", nonce=nonce, early_abort=True).signature for _ in range(2))
    assert first != second
    assert ml_dsa.ML_DSA_44.verify(PUBLIC_KEY, b"", first)


@pytest.mark.parametrize("size", [200_001, MAX_TARGET_MESSAGE + 1])
def test_a_message_may_be_longer_than_the_ram(size):
    message = hashlib.shake_128().digest(size)
    signed = schemes.sign(KEY, message, shares=1, context=b"c", nonce="deterministic")
    assert signed.signature == ml_dsa.ML_DSA_44.sign(KEY, message, b"c", deterministic=True)
    assert signed.cost.ram_bytes < 64 * 1024


@pytest.mark.parametrize(("name", "shares"), [("ml-dsa-65", 4), ("ml-dsa-87", 4), ("ml-dsa-44", 8)])
def test_the_largest_configurations_fit_the_sram(name, shares):
    pair = schemes.keygen(name, shares=shares, key_seed=SEED)
    quick = quick_message(int(name[-2:]))
    signed = schemes.sign(pair.key, quick, scheme=name, shares=shares, nonce="deterministic")
    assert getattr(ml_dsa, name.upper().replace("-", "_")).verify(pair.public_key, quick, signed.signature)
    assert max(pair.cost.ram_bytes, signed.cost.ram_bytes) <= 126 * 1024


def test_a_configuration_that_cannot_fit_fails_to_build():
    with pytest.raises(ValueError, match="does not fit"):
        build(Config("ml-dsa-87", 8, operations=("signer",)))


@pytest.mark.parametrize("signature", [b"", bytes(2419), bytes(2420), bytes(100_000)])
def test_a_malformed_signature_is_invalid(signature):
    verified = schemes.verify(PUBLIC_KEY, b"", signature)
    assert not verified.valid
    assert set(dataclasses.asdict(verified.cost)) == {"cycles", "instructions", "ram_bytes", "random_words"}


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"key": KEY[:-1]}, "has 2560 bytes, but this has 2559"),
        ({"key": bytes(4032)}, "the size for ml-dsa-65"),
        ({"key": SEED}, "if it is a seed"),
        ({"key": KEY[:128] + b"\x07" + KEY[129:]}, "out of range"),
        ({"scheme": "ml-dsa-45"}, "not one of"),
        ({"shares": 11}, "shares must be"),
        ({"context": bytes(256)}, "at most 255"),
        ({"message": None}, "give a message"),
        ({"mu": bytes(64)}, "give it alone"),
        ({"message": None, "mu": bytes(32)}, "mu must have 64 bytes"),
        ({"pre_hash": "md5"}, "pre-hash must be"),
        ({"rnd": bytes(31)}, "rnd must have 32 bytes"),
        ({"rnd": bytes(32), "nonce": "random"}, "rnd is for the hedged"),
        ({"nonce": "fixed"}, "nonce must be"),
    ],
)
def test_bad_input_is_named(options, complaint):
    with pytest.raises(ValueError, match=complaint):
        schemes.sign(**{"key": KEY, "message": b""} | options)


@pytest.mark.parametrize("gadgets", ["word", "sliced"])
def test_a_random_nonce_does_not_rest_on_the_simulated_generator(monkeypatch, gadgets):
    def signature():
        return schemes.sign(KEY, b"", nonce="random", gadgets=gadgets).signature

    monkeypatch.setattr("secrets.randbits", lambda _: 7)  # the simulator repeats its stream
    assert signature() != signature()
    monkeypatch.setattr("secrets.token_bytes", lambda size: hashlib.shake_128().digest(size))
    assert signature() == signature()
