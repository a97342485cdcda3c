"""Campaigns with `--board chipwhisperer`, on the virtual scope."""

from types import SimpleNamespace

import h5py
import pytest
from virtual_scope import Sampler, plug_in

from masklab.campaigns import capture, info, run, tvla
from masklab.campaigns.cli import main
from masklab.campaigns.sources.measured import MeasuredBench
from masklab.capture.board import EquipmentError

GADGET = "mldsa/btoaq-delta"
OWN_CAMPAIGN = """
target = { function = "op_btoaq_delta", shares = 2 }
input = [{ name = "x", masking = "boolean", fixed = 0, range = [0, 262143] }]
output = [{ name = "y", masking = "arithmetic", modulus = 8380417 }]
[scope]
gain_db = 25.0
"""
SIBLINGS_MEET = """
#include "harness/harness.h"
HARNESS_OPERATION(op_meet, const uint32_t *a, const uint32_t *b) {
    __asm__ volatile("ldr r2, [%0]; ldrd r4, r5, [%1]; ldr r3, [%0, #4]; mov r4, #0; mov r5, #0"
                     : : "r"(a), "r"(b) : "r2", "r3", "r4", "r5");
}
"""


@pytest.fixture
def lab(monkeypatch):
    return plug_in(monkeypatch)


@pytest.fixture
def spoil(lab, monkeypatch):
    """Arranges for the scope to miss so many triggers, or have another fault, on reaching a trace."""
    execute, pending = MeasuredBench.execute, {}

    def execute_with_faults(self, span, start, *rest):
        if start in pending:
            fault, times = pending.pop(start)
            lab.inject(fault, times=times)
        return execute(self, span, start, *rest)

    monkeypatch.setattr(MeasuredBench, "execute", execute_with_faults)
    return lambda times, at=200, fault="missed trigger": pending.update({at: (fault, times)})


def test_a_recovered_run_counts_its_discards(spoil, tmp_path):
    spoil(1)
    results = run(GADGET, tmp_path, board="chipwhisperer", traces=800)
    assert (results.verdict, results.simulated, results.traces) == ("not-detected", False, 800)
    assert any("Discarded and taken again" in note for note in results.notes)


def test_a_measured_finding_has_an_estimated_line(lab, tmp_path):
    results = run(GADGET, tmp_path, board="chipwhisperer", traces=800, masks="off")
    assert results.verdict == "leakage"
    assert results.findings[0].estimated
    assert results.findings[0].line


def test_equipment_that_keeps_failing_ends_with_status_3_and_a_report(spoil, tmp_path):
    spoil(1000)
    assert main(["run", GADGET, "--board", "chipwhisperer", "--traces", "800", "--out", str(tmp_path)]) == 3
    assert "The equipment failed" in (tmp_path / "report.html").read_text()


def test_discards_that_depend_on_the_class_are_a_doubt(lab, tmp_path, monkeypatch):
    execute = MeasuredBench.execute

    def biased(self, *arguments):
        self.discards["time-out"] = [30, 2]
        return execute(self, *arguments)

    monkeypatch.setattr(MeasuredBench, "execute", biased)
    results = run(GADGET, tmp_path, board="chipwhisperer", traces=800)
    assert (results.verdict, results.doubts) == (
        "inconclusive",
        ["The discarded traces depend on the class."],
    )


def test_a_capture_resumes_after_the_equipment_failed(spoil, tmp_path):
    command = ["capture", GADGET, "--board=chipwhisperer", "--traces=800", f"--out={tmp_path / 't.h5'}"]
    spoil(8)
    assert main(command) == 3
    assert info(tmp_path / "t.h5").traces == 200
    assert main(command) == 0
    capture(GADGET, tmp_path / "simulated.h5", traces=800)
    with h5py.File(tmp_path / "t.h5") as measured, h5py.File(tmp_path / "simulated.h5") as simulated:
        for name in "group", "input_x":
            assert (measured["metadata"][name][:] == simulated["metadata"][name][:]).all()
    assert tvla(tmp_path / "t.h5", tmp_path).verdict == "not-detected"


def test_a_resumed_capture_takes_new_segments_and_judges_clipping_over_all_its_traces(lab, spoil, tmp_path):
    campaign, out = tmp_path / "c.toml", tmp_path / "t.h5"

    def capture_with(scope):
        campaign.write_text(OWN_CAMPAIGN + scope)
        lab.armings = 0
        capture(campaign, out, board="chipwhisperer", traces=1000)

    spoil(8, at=256)
    spoil(1, at=0, fault="clipping")
    with pytest.raises(EquipmentError):
        capture_with("")
    assert "1 attempts clipped" in tvla(out, tmp_path).doubts[0]
    capture_with("segments = 1")
    assert lab.armings > 1000 - 256
    assert not any("clipped" in doubt for doubt in tvla(out, tmp_path).doubts)


def test_a_capture_of_nothing_but_noise_is_no_pass(monkeypatch, tmp_path):
    plug_in(monkeypatch, noise=500)
    capture(GADGET, tmp_path / "t.h5", board="chipwhisperer", traces=800)
    results = tvla(tmp_path / "t.h5", tmp_path)
    assert (results.verdict, results.doubts) == ("inconclusive", ["A control failed (masks off)."])


def test_a_probe_that_comes_loose_during_a_capture_is_no_pass(lab, monkeypatch, tmp_path):
    execute, observe = MeasuredBench.execute, Sampler.observe

    def deaf(self, pulses, faults):
        observe(self, [SimpleNamespace(leakage=0 * pulse.leakage) for pulse in pulses], faults)

    def loose_after_the_control(self, span, *rest):
        if span.masks:
            monkeypatch.setattr(Sampler, "observe", deaf)
        return execute(self, span, *rest)

    monkeypatch.setattr(MeasuredBench, "execute", loose_after_the_control)
    capture(GADGET, tmp_path / "t.h5", board="chipwhisperer", traces=800)
    assert tvla(tmp_path / "t.h5", tmp_path).doubts == ["A control failed (masks off)."]


def test_a_resume_under_another_image_is_refused_before_it_flashes(lab, tmp_path):
    capture(GADGET, tmp_path / "t.h5", board="chipwhisperer", traces=400)
    with pytest.raises(ValueError, match=r"cannot be resumed.*image sha256 was"):
        capture(GADGET, tmp_path / "t.h5", board="chipwhisperer", traces=400, shares=3)
    assert lab.flashes == 1


@pytest.mark.parametrize("option", [{"model": "value"}, {"noise": 2.0}])
def test_an_option_of_the_simulator_is_refused(lab, tmp_path, option):
    with pytest.raises(ValueError, match="is for simulated traces"):
        run(GADGET, tmp_path, board="chipwhisperer", **option)


def test_a_fixed_value_of_average_weight_is_no_pass(lab, tmp_path):
    """The shares of b follow each other on the bus. With masks off, a alone makes the control fire."""
    (tmp_path / "meet_operations.c").write_text(SIBLINGS_MEET)

    def evaluate(b):
        (tmp_path / "c.toml").write_text(
            'run = { model = "value" }\n'
            'target = { function = "op_meet", sources = ["meet_operations.c"] }\n'
            'input = [{ name = "a", masking = "boolean", fixed = 0 },'
            f'{{ name = "b", masking = "boolean", fixed = {b} }}]'
        )
        return run(tmp_path / "c.toml", tmp_path, board="chipwhisperer", traces=600)

    assert evaluate(0).verdict == "leakage"
    blind = evaluate(0xFFFF)
    assert blind.verdict == "inconclusive"
    assert "constant in the fixed class" in blind.doubts[0]
