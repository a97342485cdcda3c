"""`capture` and `tvla`."""

import h5py
import numpy as np
import pytest
from own_firmware import line_of, write_campaign

from masklab.campaigns import Processing, capture, run, tvla
from masklab.campaigns.cli import main
from masklab.campaigns.sources.frame import Frame


def contents(path):
    with h5py.File(path) as file:
        return {"traces": file["traces"][:], **{name: values[:] for name, values in file["metadata"].items()}}


def interrupt_after(monkeypatch, blocks):
    take, calls = Frame.take, iter(range(blocks))

    def fragile(*arguments):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return take(*arguments)

    monkeypatch.setattr(Frame, "take", fragile)


@pytest.mark.parametrize("function", ["overwrites", "dawdles"])
def test_a_file_gives_the_results_of_a_run(tmp_path, function):
    campaign = write_campaign(tmp_path, function, fixed="[0, 7]")
    live = run(campaign, tmp_path / "live", traces=3000)
    capture(campaign, tmp_path / "t.h5", traces=3000)
    stored = tvla(tmp_path / "t.h5", tmp_path / "stored", crosscheck=function == "dawdles")
    assert (stored.verdict, stored.simulated, stored.cases) == (live.verdict, True, live.cases)
    assert [(f.line, f.channel) for f in stored.findings] == [(f.line, f.channel) for f in live.findings]
    assert np.array_equal(np.load(tmp_path / "live/t.npy"), np.load(tmp_path / "stored/t.npy"))
    assert len(stored.agreements) == (2 if function == "dawdles" else 0)


def test_samples_summed_by_cycle_keep_their_lines(tmp_path):
    described = capture(
        write_campaign(tmp_path, "overwrites"), tmp_path / "t.h5", traces=3000, by_cycle=True, noise=1
    )
    assert described.samples <= 6
    assert line_of("the sibling share") in [each.line for each in tvla(tmp_path / "t.h5", tmp_path).findings]


def test_an_interrupted_capture_is_inconclusive_and_resumes(tmp_path, monkeypatch, capsys):
    campaign = write_campaign(tmp_path, "dawdles")
    command = ["capture", str(campaign), "--traces", "3000", "--noise", "1", "--out"]
    assert main([*command, str(tmp_path / "whole.h5")]) == 0
    with monkeypatch.context() as patch:
        interrupt_after(patch, 3)
        assert main([*command, str(tmp_path / "cut.h5")]) == 3
    assert "keeps 1,536 traces" in capsys.readouterr().err
    assert "stopped at 1,536 of 3,000" in tvla(tmp_path / "cut.h5", tmp_path).doubts[0]

    with pytest.raises(ValueError, match="seed was 0 and is now 1"):
        capture(campaign, tmp_path / "cut.h5", traces=3000, noise=1, seed=1)
    assert main([*command, str(tmp_path / "cut.h5")]) == 0
    np.testing.assert_equal(contents(tmp_path / "cut.h5"), contents(tmp_path / "whole.h5"))


@pytest.fixture
def tvla_of(tmp_path):
    def tvla_of(traces, groups, **options):
        np.save(tmp_path / "traces.npy", traces)
        np.save(tmp_path / "groups.npy", groups)
        return tvla(tmp_path / "traces.npy", tmp_path, groups=tmp_path / "groups.npy", **options)

    return tvla_of


@pytest.fixture
def noise():
    rng = np.random.default_rng(5)
    return rng.normal(0, 20, (6000, 120)), rng.integers(0, 2, 6000)


@pytest.mark.parametrize("engine", ["native", "lascar", "scared"])
def test_t_is_welchs_with_the_population_variance(tvla_of, noise, tmp_path, engine):
    traces, groups = noise
    traces[:, 17] += 6 * groups
    results = tvla_of(traces, groups, engine=engine)
    a, b = traces[groups == 0], traces[groups == 1]
    expected = (a.mean(0) - b.mean(0)) / np.sqrt(a.var(0) / len(a) + b.var(0) / len(b))
    np.testing.assert_allclose(np.load(tmp_path / "t.npy"), [expected], atol=1e-8)
    assert (results.verdict, [each.samples for each in results.findings]) == ("leakage", [[17]])


def test_a_leak_too_weak_for_either_half_is_confirmed_without_new_traces(tvla_of):
    groups = np.arange(4096) % 2
    traces = np.random.default_rng(3).normal(0, 1, (4096, 2000))
    traces[:, 9] = np.resize([1, 1, -1, -1], 4096) + 0.22 * groups  # t is 7, and 5 in each half
    assert [each.samples for each in tvla_of(traces, groups).findings] == [[9]]


def test_a_pair_is_found_inside_the_window_only(tvla_of, noise):
    traces, groups = noise
    traces[groups == 0, 90] = traces[groups == 0, 30]
    assert tvla_of(traces, groups).verdict == "not-detected"
    assert [each.samples for each in tvla_of(traces, groups, order=2).findings] == [[30, 90]]
    assert tvla_of(traces, groups, pairs=(20, 100)).lowest_leaking_order == 2
    outside = tvla_of(traces, groups, pairs=(40, 100))
    assert outside.lowest_leaking_order is None
    assert "from sample 40 up to 100" in outside.tests[-1].coverage


def test_alignment_uncovers_a_smeared_leak(tvla_of, noise):
    traces, groups = noise
    rng = np.random.default_rng(1)
    traces += rng.normal(0, 60, 120)
    traces[:, 60] += 6 * groups
    jittered = np.array(
        [np.roll(row, shift) for row, shift in zip(traces, rng.integers(-5, 6, 6000), strict=True)]
    )
    assert len(tvla_of(jittered, groups).findings) == 1
    assert len(tvla_of(jittered, groups, processing=Processing(align=True)).findings) == 1


@pytest.mark.parametrize("offset", [0, -10_000])
def test_chi_squared_sees_what_the_mean_does_not(tvla_of, noise, offset):
    traces, groups = noise
    traces[groups == 0, 3] *= 1.5
    traces += offset * np.arange(traces.shape[1])
    assert tvla_of(traces, groups).verdict == "not-detected"
    assert "χ²" in tvla_of(traces, groups, chi2=True).doubts[0]


@pytest.mark.parametrize(
    ("spoil", "doubt"),
    [
        (lambda traces: (traces * 3).clip(-128, 127).astype(np.int8), "clipped"),
        (lambda traces: (traces / 100).clip(-0.5, 0.499), "clipped"),
        (lambda traces: (traces / 100).clip(None, 0.2), "clipped"),
        (lambda traces: (traces / 2 + 130).clip(None, 127).astype(np.int8), "clipped"),
        (lambda traces: traces.astype(np.int64) + 2**62, "low bits"),
        (np.zeros_like, "all the same"),
    ],
)
def test_spoiled_traces_are_inconclusive(tvla_of, noise, spoil, doubt):
    results = tvla_of(spoil(noise[0]), noise[1])
    assert results.verdict == "inconclusive"
    assert doubt in results.doubts[0]


def test_bad_samples_and_classes_are_refused_with_their_place(tvla_of, noise):
    traces, groups = noise
    with pytest.raises(ValueError, match="there are 6,000 traces"):
        tvla_of(traces, groups[1:])
    with pytest.raises(ValueError, match="that of trace 0 is 7"):
        tvla_of(traces, np.full(6000, 7))
    assert tvla_of(traces, np.zeros(6000)).verdict == "inconclusive"
    traces[4321, 99] = np.nan
    with pytest.raises(ValueError, match="sample 99 of trace 4321"):
        tvla_of(traces, groups)


def test_trigger_lengths_specific_classes_and_snr(tmp_path, noise):
    traces, groups = noise
    plaintext = np.random.default_rng(2).integers(0, 256, (6000, 2), np.uint8)
    traces[:, 40] += 10 * (plaintext[:, 1] & 1)
    lengths = 100 + np.where(groups, 0, np.resize([-1, 1], 6000))
    np.savez(tmp_path / "t.npz", traces=traces, group=groups, trigger_length=lengths, plaintext=plaintext)
    timed = tvla(tmp_path / "t.npz", tmp_path)
    assert (timed.verdict, [each.kind for each in timed.findings]) == ("leakage", ["timing"])
    specific = tvla(
        tmp_path / "t.npz", tmp_path, groups=lambda data: data["plaintext"][:, 1] & 1, snr="plaintext:1"
    )
    assert [each.samples for each in specific.findings] == [[40]]
    assert "SNR of plaintext:1" in (tmp_path / "report.html").read_text()


def test_a_leak_on_paths_that_the_file_leaves_out_is_no_pass(tmp_path):
    capture(write_campaign(tmp_path, "rarely_recombines"), tmp_path / "t.h5", traces=2000, model="value")
    results = tvla(tmp_path / "t.h5", tmp_path)
    assert results.verdict == "inconclusive"
    assert "Rare paths in rarely_recombines, which the file leaves out" in results.doubts[0]


def test_alignment_that_hides_a_leak_is_no_pass(tvla_of, noise):
    traces, groups = noise
    traces[:, 60] += 6 * groups
    results = tvla_of(traces, groups, processing=Processing(align=True))
    assert (results.verdict, results.findings) == ("inconclusive", [])
    assert "without --align" in results.doubts[0]
    with pytest.raises(ValueError, match="less than half"):
        tvla_of(traces, groups, processing=Processing(align=60))


def test_the_cases_of_a_converted_file_stay_apart(tmp_path, noise):
    traces, groups = noise
    case = np.arange(6000) // 3000
    traces[:, 9] += 10 * (groups == 0) * (2 * case - 1)
    np.savez(tmp_path / "t.npz", traces=traces, group=groups, case=case)
    assert tvla(tmp_path / "t.npz", tmp_path).verdict == "leakage"


@pytest.mark.parametrize("choice", [{"points": [-1, 3]}, {"pairs": (-5, 9)}])
def test_a_negative_sample_is_refused(tmp_path, choice):
    with pytest.raises(ValueError, match="numbered from 0"):
        tvla(tmp_path / "t.npy", tmp_path, **choice)
