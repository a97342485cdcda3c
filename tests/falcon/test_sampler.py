"""The masked sampler against the specification's, on the host."""

import io
import math
import struct
from collections import Counter

import numpy as np
import pytest
from falcon import reference
from falcon.host import Host, known_answers
from hypothesis import given, strategies as st
from scipy.stats import chisquare

from masklab.campaigns.parameters import falcon as specified
from masklab.campaigns.parameters.falcon import PARAMETERS, RCDT, SIGMA_MAX

SIGMA_MIN = PARAMETERS["falcon-512"].sigma_min
LN2 = int(math.log(2) * 2**63)


@pytest.fixture(scope="module", params=[1, 2, 3])
def host(request):
    return Host(512, request.param)


def test_the_base_sampler_at_each_entry_and_each_length(host):
    edges = [edge + step for edge in (*RCDT, *(2**k for k in range(73))) for step in (-1, 0, 1)]
    scattered = [int.from_bytes(host.rng.bytes(9)) >> shift for shift in range(72) for _ in range(8)]
    for u in (u for u in edges + scattered if u < 2**72):
        ignored = int.from_bytes(host.rng.bytes(7)) << 8
        assert host.gadget("base_sampler", u % 2**64, u >> 64 | ignored) == specified.base_sampler(u), u


@given(st.integers(0, LN2) | st.just(LN2), st.integers(0, 2**63) | st.just(2**63))
def test_approx_exp_is_exact(host, x, ccs):
    assert host.gadget("approx_exp", x, ccs) == specified.approx_exp(x, ccs)


@given(st.integers(0, 127), st.integers(0, 2**56 - 1), st.floats(0.7, 1))
def test_ber_exp_accepts_below_the_specified_threshold(host, s, fraction, ccs):
    x = s << 56 | fraction
    threshold = specified.acceptance(x / 2**56 * math.log(2), ccs)
    margin = 1 + (threshold >> 44)  # the specification rounds x to binary64
    for coins in threshold - margin - 1, threshold + margin:
        if 0 <= coins < 2**64:
            assert host.gadget("ber_exp", x, int(ccs * 2**63), coins) == (coins < threshold)


@pytest.mark.parametrize(("n", "shares"), [(512, 1), (512, 2), (512, 3), (1024, 2)])
def test_known_answers(shared, n, shares):
    host = Host(n, shares)
    for test in known_answers(shared, f"samplerz_{n}"):
        mu, sigma, sigma_min = struct.unpack(
            ">3d", bytes.fromhex(test["muBits"] + test["sigmaBits"] + test["sigminBits"])
        )
        _, attempts = reference.sampler_z(mu, sigma, sigma_min, io.BytesIO(bytes.fromhex(test["octets"])))
        assert host.sampler_z(mu, sigma, attempts) == (int(test["z"]), 0), test["tcId"]


@given(
    st.floats(-2000, 2000, allow_subnormal=False) | st.sampled_from([0.0, -0.0, -1e-17, -3.0, 2.0**40 + 0.5]),
    st.floats(SIGMA_MIN, SIGMA_MAX) | st.sampled_from([SIGMA_MIN, SIGMA_MAX]),
    st.sampled_from([*RCDT[:8], 0]),
    st.integers(0, 1),
)
def test_an_attempt_has_the_specified_chance_to_44_bits(host, mu, sigma, u, b):
    z, threshold = specified.candidate(mu, sigma, SIGMA_MIN, u, b)
    margin = 1 + (threshold >> 44)
    if threshold > margin:
        assert host.sampler_z(mu, sigma, [(u, b, threshold - margin - 1)]) == (z, 0)
    if threshold + margin < 2**64:
        assert host.sampler_z(mu, sigma, [(u, b, threshold + margin)])[1] == -1


def test_endless_rejection_is_a_failure():
    rejected, accepted = (0, 0, 2**64 - 1), (RCDT[0], 0, 0)
    assert Host(512, 2).sampler_z(0.5, 1.5, [rejected] * 127 + [accepted]) == (0, 0)
    assert Host(512, 2).sampler_z(0.5, 1.5, [rejected] * 128 + [accepted])[1] == -1


@pytest.mark.parametrize(("mu", "sigma"), [(-0.0, SIGMA_MAX), (-91.7, SIGMA_MIN), (12.5, 1.55)])
def test_the_distribution_passes_a_chi_squared_test(mu, sigma):
    host, draws, centre = Host(512, 2), 8000, round(mu)
    counts = Counter(np.clip([host.sampler_z(mu, sigma)[0] - centre for _ in range(draws)], -4, 4))
    observed, offsets = [counts[k] for k in range(-4, 5)], np.arange(-30, 31)

    def fit(mu, sigma):
        weights = np.exp(-((centre + offsets - mu) ** 2) / (2 * sigma**2))
        expected = np.bincount(np.clip(offsets, -4, 4) + 4, weights)
        return chisquare(observed, draws * expected / expected.sum()).pvalue

    assert fit(mu, sigma) > 1e-3
    assert max(fit(mu + 0.2, sigma), fit(mu, 1.1 * sigma)) < 1e-6
