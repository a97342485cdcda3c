"""The rules for a verdict, each on firmware that breaks it."""

import json
import os
import signal

import numpy as np
import pytest
from own_firmware import line_of, write_campaign

from masklab.campaigns import run
from masklab.campaigns.evaluation import tally
from masklab.campaigns.evaluation.assessment import permute
from masklab.campaigns.sources.bench import Bench


@pytest.fixture
def evaluate(tmp_path):
    def evaluate(function, *, traces=4000, campaign=None, **options):
        path = write_campaign(tmp_path, function, **(campaign or {}))
        return run(path, tmp_path / "out", traces=traces, **options)

    return evaluate


def test_clean_code_passes_with_both_controls(evaluate, tmp_path):
    results = evaluate("clean")
    assert (results.verdict, results.lowest_leaking_order, results.traces) == ("not-detected", None, 4000)
    assert [control.passed for control in results.controls] == [True, True]
    assert results.tests[0].threshold >= 4.5
    assert 0.1 < results.tests[0].detectable_effect < 0.3
    assert json.loads((tmp_path / "out/results.json").read_text())["instructions_per_trace"] == 13
    assert np.load(tmp_path / "out/t.npy").shape == (1, results.samples)


def test_a_finding_names_its_line_and_channel(evaluate):
    results = evaluate("overwrites")
    assert (results.verdict, results.lowest_leaking_order) == ("leakage", 1)
    (finding,) = [each for each in results.findings if each.channel == "register-overwrite"]
    assert (finding.function, finding.line) == ("overwrites", line_of("the sibling share"))
    assert finding.source.endswith("the sibling share")
    assert finding.address in dict(finding.disassembly)


def test_the_value_model_sees_no_overwrite_but_sees_the_secret(evaluate):
    assert evaluate("overwrites", model="value").verdict == "not-detected"
    assert line_of("// the secret") in [each.line for each in evaluate("recombines", model="value").findings]


def test_opposite_fixed_values_do_not_cancel(evaluate):
    results = evaluate("recombines", model="value", campaign={"fixed": "[0, 0xffffffff]"})
    assert results.verdict == "leakage"
    assert [case.max_t > 50 for case in results.cases] == [True, True]


def test_a_blind_fixed_value_is_never_a_pass(evaluate):
    """Sixteen ones is the mean weight, so this leak shows nothing at the first order."""
    assert evaluate("recombines", model="value", campaign={"fixed": "0xffff"}).verdict == "inconclusive"


def test_a_branch_on_the_secret_is_a_timing_finding(evaluate):
    results = evaluate("branches", model="value")
    assert results.verdict == "leakage"
    assert ("timing", line_of("on the secret")) in [(each.kind, each.line) for each in results.findings]


def test_a_random_delay_is_a_note(evaluate):
    results = evaluate("dawdles")
    assert results.verdict == "not-detected"
    assert any("different paths in dawdles" in note for note in results.notes)


def test_traces_that_cannot_be_aligned_are_inconclusive(evaluate):
    results = evaluate("scatters", model="value")
    assert results.verdict == "inconclusive"
    assert "cannot be aligned" in results.doubts[0]


def test_a_leak_on_rare_paths_is_no_pass(evaluate):
    results = evaluate("rarely_recombines", model="value")
    assert "Rare paths in rarely_recombines seem to leak" in results.doubts[0]


def test_a_loop_on_a_rare_path_is_no_alarm(evaluate):
    runs = [evaluate("rarely_lingers", model="value", traces=1000, seed=seed) for seed in range(4)]
    assert not [doubt for each in runs for doubt in each.doubts if "Rare paths" in doubt]
    assert all("pooled by instruction" in each.notes[-1] for each in runs)


def test_masks_off_must_reach_every_function(evaluate):
    assert evaluate("remasks", model="value").verdict == "not-detected"
    results = evaluate("remasks", model="value", campaign={"role": ""})
    assert results.verdict == "inconclusive"
    assert "silent in inner" in results.controls[1].detail


def test_code_that_never_sees_the_secret_is_inconclusive(evaluate):
    assert evaluate("ignores").verdict == "inconclusive"
    assert evaluate("ignores", masks="off").verdict == "inconclusive"


def test_masks_off_leaks(evaluate):
    assert evaluate("clean", masks="off").verdict == "leakage"


def test_too_few_traces_are_inconclusive(evaluate):
    results = evaluate("clean", traces=150)
    assert results.verdict == "inconclusive"
    assert "Too few traces" in results.doubts[0]


def test_a_leak_that_fires_is_never_a_pass(evaluate):
    """Around the threshold, where neither half of the traces shows the leak alone."""
    runs = [evaluate("seldom_recombines", model="value", traces=n, seed=n) for n in range(3000, 9000, 500)]
    fired = [each for each in runs if each.tests[0].max_t > each.tests[0].threshold + 0.3]
    assert len(fired) >= 5
    assert "not-detected" not in [each.verdict for each in fired]
    assert sum(each.verdict == "leakage" for each in fired) >= len(fired) - 2


def test_differing_public_outputs_are_refused(evaluate):
    with pytest.raises(ValueError, match="public output `c` differs"):
        evaluate("recombines", campaign={"more": "public = true"})


def test_a_wrong_result_is_refused(evaluate, tmp_path):
    (tmp_path / "check.py").write_text(
        "def copied(target, inputs, outputs): return inputs['a'] == outputs['c']"
    )
    campaign = {"more": '[classes]\nreference = "check.py:copied"'}
    assert evaluate("clean", campaign=campaign).verdict == "not-detected"
    with pytest.raises(ValueError, match="disagrees with its reference"):
        evaluate("overwrites", campaign=campaign)


def test_drift_fails_the_null_control(evaluate, monkeypatch):
    draw = Bench.draw

    def in_moods(self, span, start, stop):
        drawn = draw(self, span, start, stop)
        if start == 0:
            drawn.inputs[1][:] = 0
        return drawn

    monkeypatch.setattr(Bench, "draw", in_moods)
    results = evaluate("remasks", model="value", traces=40_000)
    assert (results.verdict, results.controls[0].passed) == ("inconclusive", False)


def test_ctrl_c_still_reports(evaluate, monkeypatch, tmp_path):
    block = Bench.block

    def interrupt(self, span, start, stop):
        if start == 8192:
            os.kill(os.getpid(), signal.SIGINT)
        return block(self, span, start, stop)

    monkeypatch.setattr(Bench, "block", interrupt)
    results = evaluate("clean", traces=10**8)
    assert (results.verdict, results.doubts) == ("inconclusive", ["The run was interrupted."])
    assert 8192 <= results.traces < 10**8
    assert (tmp_path / "out/report.html").exists()


@pytest.mark.parametrize("noise", [0, 2.5])
def test_threads_do_not_change_the_results(tmp_path, monkeypatch, noise):
    campaign = write_campaign(tmp_path, "dawdles", fixed="[0, 1]")
    written = []
    for threads, seed in (1, 7), (5, 7), (5, 8):
        monkeypatch.setenv("MASKLAB_THREADS", str(threads))
        run(campaign, tmp_path, traces=20_000, noise=noise, seed=seed, order=2)
        written.append([(tmp_path / name).read_bytes() for name in ("t.npy", "results.json")])
    assert written[0] == written[1]
    assert written[1][0] != written[2][0]


def test_a_window_without_pairs_is_inconclusive(evaluate):
    assert evaluate("clean", order=2, window=(900, 2**31)).verdict == "inconclusive"
    assert evaluate("clean", order=2, points=[900, 901]).verdict == "inconclusive"
    assert evaluate("clean", order=2, window=(0, 2**31)).lowest_leaking_order == 2
    with pytest.raises(ValueError, match="must start before it stops"):
        evaluate("clean", order=2, window=(5, 2))


def test_the_tested_order_is_one_that_was_tested(evaluate):
    assert evaluate("clean", order=9, model="value").tested_order == 4


@pytest.mark.parametrize(
    ("code", "message"),
    [("def check(:", "raised SyntaxError"), ("def check(*_):\n  return {}['x']", "KeyError in line 2")],
)
def test_a_mistake_in_a_campaigns_python_is_bad_input(evaluate, tmp_path, code, message):
    (tmp_path / "check.py").write_text(code)
    with pytest.raises(ValueError, match=message):
        evaluate("clean", campaign={"more": '[classes]\nreference = "check.py:check"'})


@pytest.mark.parametrize("function", ["dawdles", "overwrites"])
def test_strips_and_parts_do_not_change_the_results(evaluate, tmp_path, monkeypatch, function):
    whole, t = evaluate(function, order=2), np.load(tmp_path / "out/t.npy")
    for name, value in {"WIDE": 5, "PART": 5, "RUN_BYTES": 0}.items():
        monkeypatch.setattr(tally, name, value)
    monkeypatch.setattr(tally, "STRIP_BYTES", 12 * 320)
    assert evaluate(function, order=2) == whole
    assert np.array_equal(np.load(tmp_path / "out/t.npy"), t)


@pytest.mark.parametrize("seed", range(8))
def test_curves_are_put_in_order_in_place(seed):
    chance = np.random.default_rng(seed)
    t, order = chance.normal(size=(2, 50)), chance.permutation(50)
    expected = t[:, order]
    permute(t, order, step=1 + 9 * seed)
    assert np.array_equal(t, expected)
