"""With no option given, nothing passes that should not, and nothing of the user's is lost."""

import numpy as np
import pytest
from own_firmware import write_campaign

from masklab import reports
from masklab.campaigns import Processing, capture, run, suite, tvla


def jittery(folder, leak, jitter):
    """Traces of one pattern, with a leak in one sample."""
    rng = np.random.default_rng(0)
    groups = rng.integers(0, 2, 1000)
    traces = rng.normal(0, 4, 500) + rng.normal(size=(1000, 500))
    traces[:, 250] += leak * groups
    delays = rng.integers(-jitter, jitter + 1, 1000)
    np.save(folder / "traces.npy", [np.roll(*each) for each in zip(traces, delays, strict=True)])
    return folder / "traces.npy", groups


@pytest.mark.parametrize(
    ("leak", "jitter", "verdict", "aligned"),
    [(2, 20, "leakage", True), (0, 20, "not-detected", False), (0, 0, "not-detected", False)],
)
def test_jitter_hides_no_leak(tmp_path, leak, jitter, verdict, aligned):
    traces, groups = jittery(tmp_path, leak, jitter)
    results = tvla(traces, tmp_path / "out", groups=groups)
    assert (results.verdict, any("Each trace was aligned" in note for note in results.notes)) == (
        verdict,
        aligned,
    )
    assert any("jitter" in note for note in results.notes) == bool(jitter)


def test_a_cropped_file_is_a_partial_claim(tmp_path):
    traces, groups = jittery(tmp_path, 2, 0)
    said = reports.summary(tvla(traces, tmp_path / "out", groups=groups, processing=Processing(crop=(0, 99))))
    assert said.splitlines()[0].endswith("a partial claim")
    assert "Only samples 0 up to 99" in said
    assert "does not say how many shares" in said


def test_a_masked_input_without_a_fixed_value_is_a_partial_claim(tmp_path):
    campaign = write_campaign(tmp_path, "clean", role="")
    campaign.write_text(campaign.read_text().replace('"none"', '"boolean"'))
    said = reports.summary(run(campaign, tmp_path, traces=1000))
    assert said.splitlines()[0].endswith("a partial claim")
    assert "`r` is drawn alike" in said


def test_a_simulated_capture_has_the_control_of_a_run(tmp_path):
    capture(write_campaign(tmp_path, "overwrites"), tmp_path / "t.h5", traces=400, noise=100)
    assert tvla(tmp_path / "t.h5", tmp_path).doubts == ["A control failed (masks off)."]


@pytest.mark.parametrize("command", [run, lambda path, out, **more: suite([path], out, **more)])
def test_a_pass_does_not_outlive_a_failed_run_and_is_not_lost(tmp_path, command):
    campaign, out = write_campaign(tmp_path, "clean"), tmp_path / "out"

    def files():
        return {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}

    command(campaign, out, traces=1000)
    before, elf = files(), (tmp_path / "gadgets.elf").read_bytes()
    (tmp_path / "gadgets.elf").write_bytes(b"no longer builds")
    for _ in range(2):
        with pytest.raises(ValueError, match=r"gadgets\.elf"):
            command(campaign, out, traces=1000)
        assert not files().keys() & before.keys()
        assert set(files().values()) == set(before.values())
    (tmp_path / "gadgets.elf").write_bytes(elf)
    command(campaign, out, traces=1000)
    assert files().keys() == before.keys()


@pytest.mark.parametrize("beside_a_report", [False, True])
def test_traces_named_like_the_t_values_are_not_overwritten(tmp_path, beside_a_report):
    traces, groups = jittery(tmp_path, 0, 0)
    if beside_a_report:
        tvla(traces, tmp_path, groups=groups)
    content = traces.read_bytes()
    with pytest.raises(ValueError, match="would be overwritten"):
        tvla(traces.replace(tmp_path / "t.npy"), tmp_path, groups=groups)
    assert (tmp_path / "t.npy").read_bytes() == content
