"""Leaks of a higher order that a pilot capture could overlook, and passes that cover less than the claim."""

from itertools import combinations

import numpy as np
import pytest
from own_firmware import line_of, write_campaign

from masklab import reports
from masklab.campaigns import capture, run, sweep, tvla
from masklab.campaigns.cli import main
from masklab.campaigns.evaluation import survey
from masklab.campaigns.evaluation.stragglers import straggler_tuples

TRACES = 20_000


def stored(folder, samples, groups, **options):
    np.save(folder / "traces.npy", samples.astype(np.int16))
    return tvla(folder / "traces.npy", folder / "out", groups=groups, **options)


@pytest.fixture
def three_shares(tmp_path):
    campaign = write_campaign(tmp_path, "seldom_joins")
    campaign.write_text(campaign.read_text().replace("shares = 2", "shares = 3"))
    return campaign


@pytest.mark.parametrize("noise", [0, 0.5])
def test_pairs_on_a_rare_path_are_tested(three_shares, tmp_path, noise):
    results = run(three_shares, tmp_path, model="value", traces=60_000, noise=noise)
    assert (results.verdict, results.lowest_leaking_order) == ("leakage", 2)
    assert line_of("two of three shares") in [each.line for each in results.findings]


def test_a_file_keeps_the_rare_paths_that_pairs_need(three_shares, tmp_path):
    capture(three_shares, tmp_path / "t.h5", model="value", traces=60_000, seed=1)
    assert tvla(tmp_path / "t.h5", tmp_path).lowest_leaking_order == 2


def test_noise_that_would_hide_any_leak_of_a_claimed_order_is_no_pass(three_shares, tmp_path):
    results = run(three_shares, tmp_path, model="value", traces=20_000, noise=15)
    assert all(control.passed for control in results.controls)
    assert [doubt for doubt in results.doubts if "plainest leak of order 2" in doubt] == results.doubts != []


def test_a_point_beyond_the_trace_is_no_pass(tmp_path):
    results = run(write_campaign(tmp_path, "clean"), tmp_path, order=2, points=[*range(20), 999], traces=1000)
    assert results.doubts == [f"Sample 999 was asked for, and a trace has only {results.samples}."]


@pytest.mark.parametrize("order", [2, 3])
def test_a_sample_that_the_pilot_saw_constant_is_tested(tmp_path, monkeypatch, order):
    monkeypatch.setattr(survey, "_pilot_blocks", lambda _: [(0, 0, 1000)])
    rng = np.random.default_rng(0)
    groups, samples = rng.integers(0, 2, TRACES), rng.choice([-1, 1], (TRACES, 12))
    samples[groups == 0, 7] = samples[groups == 0, 1:order].prod(axis=1)
    samples[:, 7] *= rng.random(TRACES) < 0.05
    samples[:1000, 7] = 0
    results = stored(tmp_path, samples, groups, order=order)
    assert [each.samples for each in results.findings] == [[*range(1, order), 7]]


def test_a_file_in_order_of_class_keeps_samples_that_are_equal_in_the_first(tmp_path):
    groups, samples = np.arange(TRACES) // (TRACES // 2), np.random.default_rng(0).integers(0, 9, (TRACES, 6))
    samples[groups == 0, 4] = samples[groups == 0, 1]
    assert [each.samples for each in stored(tmp_path, samples, groups, order=2).findings] == [[1, 4]]


def test_a_pass_reports_no_t_beyond_its_threshold(tmp_path):
    """The third-order t of a fair bit is twice too large."""
    rng = np.random.default_rng(0)
    groups, samples = rng.integers(0, 2, 2000), rng.integers(0, 2, (2000, 2000))
    results = stored(tmp_path, samples, groups, order=3, tuples=100)
    assert results.verdict == "not-detected"
    assert np.abs(np.load(tmp_path / "out/t.npy")[2]).max() > results.tests[0].threshold
    assert [test for test in results.tests if test.max_t > test.threshold] == []


def test_a_leak_in_the_third_moment_alone_fires(tmp_path):
    """Both classes are two-valued, and have the same mean and variance."""
    rng = np.random.default_rng(0)
    groups, samples = rng.integers(0, 2, 2000), rng.choice([-1, -1, -1, -1, 4], (2000, 3))
    samples[:, 1] *= 1 - 2 * groups
    results = stored(tmp_path, samples, groups, order=3)
    assert [(each.order, each.samples) for each in results.findings] == [(3, [1])]


@pytest.mark.parametrize(
    ("options", "ending"),
    [
        ({}, "at orders 1 to 2"),
        ({"tuples": 40}, "a partial claim, on some of the pairs"),
        ({"pairs": (2, 9)}, "a partial claim, on some of the pairs"),
    ],
)
def test_the_headline_says_if_tuples_were_left_out(tmp_path, options, ending):
    rng = np.random.default_rng(0)
    results = stored(tmp_path, rng.normal(0, 9, (1000, 20)), rng.integers(0, 2, 1000), order=2, **options)
    assert reports.summary(results).splitlines()[0].endswith(ending)


def test_a_suite_and_a_sweep_say_so_too(three_shares, tmp_path, capsys):
    options = {"model": "value", "traces": 1000, "tuples": 3}
    main(["suite", str(three_shares), f"--out={tmp_path}", *(f"--{k}={v}" for k, v in options.items())])
    assert "seldom_joins: not-detected, a partial claim" in capsys.readouterr().out
    swept = sweep([three_shares], tmp_path / "sweep", share_counts=[3], **options)
    assert reports.summary(swept).splitlines()[0].endswith("a partial claim")


def test_the_headline_names_a_weaker_simulation(tmp_path):
    results = run(write_campaign(tmp_path, "overwrites"), tmp_path, model="value", noise=2, traces=1000)
    assert reports.summary(results).splitlines()[0].endswith("under the value model, at a noise of σ = 2")


@pytest.mark.parametrize("order", [2, 3, 4])
@pytest.mark.parametrize("budget", [60, 10**6])
def test_each_tuple_with_a_straggler_comes_once(order, budget):
    columns = np.random.default_rng(order).permutation(30)
    late, points = columns[[0, 7, 8, 29]], np.delete(columns, [0, 7, 8, 29])[:22]
    listed, complete = straggler_tuples(late, survey.Survey(points, points[:2]), columns, order, budget)
    wanted = {frozenset(each) for each in combinations([*late, *points], order) if set(each) & set(late)}
    distinct = set(map(frozenset, listed))
    assert len(distinct) == len(listed) <= budget
    assert distinct <= wanted
    assert complete == (distinct == wanted) == (budget > 60)
    assert set(late) <= set(listed.ravel())
