"""The built-in campaigns on the real image."""

import json
from itertools import product

import pytest

from masklab.campaigns import run, suite, sweep
from masklab.campaigns.definition.campaign import load
from masklab.campaigns.definition.classes import cases_of
from masklab.campaigns.evaluation import multivariate
from masklab.campaigns.parameters.mldsa import PARAMETERS
from masklab.campaigns.runner import MAIN_GADGETS


@pytest.mark.parametrize("shares", [2, 3, 4])
@pytest.mark.parametrize("gadget", MAIN_GADGETS)
def test_a_gadget_is_clean_with_masks_and_leaks_without(tmp_path, gadget, shares):
    traces = 2000 if "keccak" in gadget else 20_000
    results = run(gadget, tmp_path, shares=shares, order=1, traces=traces, model="value")
    assert results.verdict == "not-detected"
    assert [control.name for control in results.controls if control.passed][1] == "Masks off"


def test_the_suite_is_clean_under_the_default_model_and_has_an_index(tmp_path):
    results = suite([], tmp_path, traces=4000)
    assert [(each.model, each.verdict) for each in results] == [("cortex-m4", "not-detected")] * 5
    assert (tmp_path / "index.html").read_text().count("report.html") >= 5


def test_masks_off_is_leakage(tmp_path):
    results = run("mldsa/decompose", tmp_path, masks="off", traces=2000, scheme="ml-dsa-65")
    assert (results.verdict, results.lowest_leaking_order) == ("leakage", 1)


def test_two_shares_leak_in_pairs_beyond_the_input_loads(tmp_path):
    results = run("mldsa/btoaq-delta", tmp_path, order=2, model="value", traces=20_000)
    assert (results.verdict, results.lowest_leaking_order) == ("not-detected", 2)
    assert [test.coverage.split()[0] for test in results.tests if test.variate == 2] == ["all"]
    pairs = [(*each.partners, each) for each in results.findings if each.partners]
    assert any(a.function != "op_btoaq_delta" and not a.instruction.startswith("ldr") for a, _ in pairs)


def test_three_shares_first_leak_in_triples(tmp_path):
    results = run(
        "mldsa/btoaq-delta", tmp_path, shares=3, order=3, model="value", traces=24_000, tuples=100_000
    )
    assert (results.verdict, results.lowest_leaking_order) == ("not-detected", 3)
    pairs, triples = (test for test in results.tests if test.variate > 1)
    assert pairs.max_t < pairs.threshold
    assert triples.max_t == max(abs(each.t) for each in results.findings)


def test_an_order_beyond_the_tests_is_inconclusive(tmp_path):
    results = run("mldsa/shift-mod", tmp_path, shares=6, model="value", traces=1000, tuples=1000)
    assert (results.verdict, results.tested_order) == ("inconclusive", 4)


def test_a_sweep_needs_more_traces_as_the_noise_grows(tmp_path):
    swept = sweep(
        ["mldsa/btoaq-delta"], tmp_path, share_counts=[2], noises=[0, 20, 99], traces=16_000, model="value"
    )
    quiet, noisy, deaf = swept.cells
    assert quiet.traces_needed < noisy.traces_needed
    assert deaf.fixed_values == len(
        json.loads((tmp_path / deaf.folder / "results.json").read_text())["cases"]
    )
    assert (deaf.lowest_leaking_order, deaf.traces_needed) == (None, None)
    assert len(json.loads((tmp_path / "results.json").read_text())["cells"]) == 3


def test_screening_the_pairs_changes_no_finding(tmp_path, monkeypatch):
    def pairs():
        results = run("masking/sec-mult", tmp_path, shares=3, masks="off", traces=3000, tuples=10**6)
        return results.tests[-1], [(each.samples, each.t) for each in results.findings if each.partners]

    plain, found = pairs()
    monkeypatch.setattr(multivariate, "SCREEN_FROM", 0)
    screened, found_after = pairs()
    assert "cleared most" in screened.coverage
    assert (screened.count, screened.max_t) == (plain.count, plain.max_t)
    assert found
    assert found_after == found


def test_the_zero_test_has_a_case_for_each_side_and_position_of_a_rejection():
    p = PARAMETERS["ml-dsa-44"]
    rejected = [
        [
            (name, position, x > 0)
            for name, bound in (("z", p.gamma1 - p.beta), ("r", p.gamma2 - p.beta))
            for position, x in enumerate(case.fixed[name])
            if abs(x) >= bound
        ]
        for case in cases_of(load("mldsa/zero-test-positions"))
    ]
    assert sorted(rejected) == [[each] for each in product("rz", range(67), (False, True))]
