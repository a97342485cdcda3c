"""The gate, on a firmware team's own repository."""

import json
import os
import re
import signal

import msgspec
import pytest
from regression_project import BRANCH, LEAK, RUN, edit

from masklab.campaigns import regress
from masklab.campaigns.cli import main
from masklab.campaigns.definition.firmware import firmware_of
from masklab.campaigns.regression import cache
from masklab.campaigns.regression.compare import changes
from masklab.campaigns.regression.measure import measure
from masklab.campaigns.regression.suite import Margins, load_suite
from masklab.campaigns.sources.bench import Bench


@pytest.fixture
def accepted(project):
    assert main(["regress", "--accept"]) == 0
    return project


def kinds(gate):
    return {change.kind for run in gate.runs for change in run.objections}


def test_nothing_passes_until_it_is_accepted(project, capsys, monkeypatch):
    assert main(["regress"]) == 3
    assert "--accept" in capsys.readouterr().out
    assert not project.baseline.exists()
    assert main(["regress", "--accept"]) == 0
    monkeypatch.chdir(project.source.parent)
    capsys.readouterr()
    assert main(["regress", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["outcome"] == "passed"


def test_a_new_leak_fails_at_its_line_and_leaves_the_baseline(accepted, capsys):
    before = accepted.baseline.read_bytes()
    accepted.write(inside=LEAK)
    assert main(["regress"]) == 1
    line = accepted.source.read_text().splitlines().index(f"    {LEAK}") + 1
    said = capsys.readouterr().out
    assert re.search(rf"in first_share \(.*\) at firmware/copy share.S:{line}, called from copy", said)
    assert accepted.baseline.read_bytes() == before


def test_a_known_leak_may_move_but_not_spread(project):
    project.write(inside=LEAK)
    assert regress().outcome == "regressed"
    assert regress(accept=True).accepted
    project.write(inside=LEAK, above="\n\n.space 4096")
    assert regress().outcome == "passed"
    project.write(inside=LEAK, ending="ldr r3, [r0]")
    assert {change.finding.function for change in regress().runs[0].changes if change.finding} == {"copy"}
    project.write()
    (run,) = regress().runs
    assert not run.objections
    assert "No longer found" in run.changes[0].text


def test_twenty_seeds_raise_no_alarm_beside_a_faint_known_leak(project):
    """One trace in 16 shows the secret, which at these traces is near the threshold on some channels."""
    project.write(
        ending="ldr r1, [r1]; and r1, #15; sub r1, #1; asr r1, #31; and r3, r1; ldr r4, [r0]; and r3, r4, r1"
    )
    project.campaign.write_text(project.campaign.read_text().replace("[0, 1]", "0"))
    assert regress(accept=True).runs[0].after.leaks
    assert {regress(seed=seed).outcome for seed in range(1, 21)} == {"passed"}


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ({"inside": BRANCH}, "timing"),
        ({"ending": ".rept 9; nop; .endr"}, "cycles"),
        ({"above": ".bss; .space 64; .text"}, "ram"),
        ({"ending": "bl copy"}, "doubt"),
        ({"ending": "no such instruction"}, "doubt"),
    ],
)
def test_changes_to_the_code(accepted, code, kind):
    accepted.write(**code)
    gate = regress()
    assert kind in kinds(gate)
    assert gate.outcome == ("inconclusive" if kind == "doubt" else "regressed")


def test_margins_are_the_suites_and_renaming_is_not_news(accepted):
    accepted.write(ending=".rept 9; nop; .endr", helper="renamed")
    accepted.suite.write_text("[margins]\ncycles = 0.5\n" + accepted.suite.read_text())
    assert regress().outcome == "passed"


def test_a_control_that_stops_firing_fails_and_cannot_be_accepted(accepted):
    edit(accepted.source, "ldr r3, [r0]", "mov r3, #0")
    assert "control" in kinds(regress())
    assert main(["regress", "--accept"]) == 1


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("suite", "2000", "1900", "Traces fell"),
        ("campaign", "[0, 1]", "0", "no longer tested: a = 1"),
        ("suite", "traces", 'model = "value"\ntraces', "the suite does not"),
        ("source", 'bl "first_share"', "", "no longer reaches first_share"),
    ],
)
def test_coverage_must_not_shrink(project, file, old, new, said):
    project.write(ending="SCRUB; ldr r3, [r0]; str r3, [r2]")
    regress(accept=True)
    edit(getattr(project, file), old, new)
    gate = regress()
    assert gate.outcome == "regressed"
    assert any(c.kind == "coverage" and said in c.text for run in gate.runs for c in run.changes)
    assert regress(accept=True).accepted
    assert regress().outcome == "passed"


def test_fewer_pairs_are_shrunken_coverage(project):
    edit(project.campaign, "function =", "shares = 3\nfunction =")
    project.write(ending="SCRUB; ldr r3, [r0, #8]; str r3, [r2, #8]")
    assert regress(accept=True).accepted
    edit(project.suite, "traces", "tuples = 8\ntraces")
    assert "now on a sample" in regress().runs[0].changes[0].text


def test_an_inconclusive_run_is_never_accepted(project, capsys):
    edit(project.suite, "2000", "40")
    assert main(["regress", "--accept"]) == 3
    assert "Nothing was accepted" in capsys.readouterr().out
    assert not project.baseline.exists()


def test_a_known_leak_does_not_excuse_traces_that_cannot_be_aligned(project):
    paths = "ldr r1, [r1]; and r1, #0xff0; adr r12, 1f + 1; add r12, r12, r1, lsl #3; bx r12; .balign 4; 1:"
    project.write(inside=LEAK, ending=paths + ".rept 256; .rept 31; add.w r3, #1; .endr; b.w 2f; .endr; 2:")
    gate = regress(accept=True)
    assert {"leakage", "doubt"} <= kinds(gate)
    assert not gate.accepted


def test_a_known_leak_does_not_excuse_a_new_one_on_rare_paths(project):
    """In each of 400 rounds, it shows the secret with a chance of 1 in 512."""
    rounds = "push {r5, r6}; ldr r1, [r1]; movw r5, #26125; movt r5, #25; mov r6, #400; 1: mla r1, r1, r5, r5"
    rarely = "lsrs r3, r1, #23; bne 2f; ldr r3, [r0]; ldr r4, [r0]; eor r3, r4; 2: subs r6, #1; bne 1b"
    edit(project.suite, "traces = 2000", 'traces = 4000\nmodel = "value"')
    project.write(inside="ldr r4, [r0, #4]; eor r3, r4", ending=f"{rounds}; {rarely}; pop {{r5, r6}}")
    edit(project.source, "ldr r3, [r0, #4]\n", "ldr r3, [r0]\n")  # so that the control fires in `copy`
    assert regress(accept=True).runs[0].after.leaks
    assert regress().outcome == "passed"
    edit(project.source, "ldr r4, [r0];", "ldr r4, [r0, #4];")
    (objection,) = regress().runs[0].objections
    assert "Rare paths in copy" in objection.text


def test_a_leak_is_not_accepted_from_too_few_traces(project):
    project.write(inside=LEAK)
    edit(project.suite, "2000", "360")
    gate = regress(accept=True)
    assert (kinds(gate), gate.accepted) == ({"leakage", "doubt"}, False)


def test_another_compiler_widens_the_margins_and_excuses_no_leak(project):
    (entry,) = load_suite().entries
    now = measure(entry)
    before = msgspec.structs.replace(now.record, cycles=int(now.record.cycles / 1.2))
    other = msgspec.structs.replace(before, compiler="another")
    assert [change.kind for change in changes(before, now, Margins())] == ["cycles"]
    assert not list(changes(other, now, Margins()))
    project.write(inside=LEAK)
    assert "leakage" in {change.kind for change in changes(other, measure(entry), Margins())}


def test_only_leaves_the_rest_of_the_baseline(project):
    edit(project.suite, "traces", 'model = ["value", "cortex-m4"]\ntraces')
    assert regress(accept=True, only=["value"]).left_out == 1
    assert [run.outcome for run in regress().runs] == ["passed", "inconclusive"]
    regress(accept=True)
    regress(accept=True, only=["value"])
    assert list(json.loads(project.baseline.read_text())["runs"]) == [RUN, f"{RUN} model=value"]


def test_the_cache_misses_whenever_a_result_could_change(accepted, monkeypatch):
    def cached(**options):
        return regress(**options).runs[0].cached

    assert cached()
    assert not cached(fresh=True)
    assert not cached(seed=1)
    generator = "def cases(_): return [Case('c', {'a': int(open('a').read())}, {})]"
    (accepted.root / "lab/classes.py").write_text(f"from masklab.campaigns import Case\n{generator}")
    (accepted.root / "a").write_text("0")
    for change in (
        lambda: accepted.write(above=".section .rodata; .word 1; .text"),
        lambda: accepted.write(above=".section .rodata; .word 2; .text"),
        lambda: edit(accepted.suite, "2000", "2002"),
        lambda: edit(accepted.campaign, "fixed = [0, 1]", '[classes]\ngenerator = "classes.py:cases"'),
        lambda: edit(accepted.root / "lab/classes.py", "Case\n", "Case # edited\n"),
        lambda: (accepted.root / "a").write_text("7"),
        lambda: monkeypatch.setattr(cache, "_lab", lambda: "another lab"),
        lambda: [path.write_text("{") for path in accepted.root.parent.glob("cache/results/*/*")],
    ):
        change()
        assert [cached(), cached()] == [False, True]


def test_a_run_whose_elf_is_rebuilt_under_it_is_not_kept(accepted, monkeypatch):
    """Its control and its cycles are those of the other image."""
    slow, block = "nop; " * 20, Bench.block

    def rebuilding(bench, *arguments):
        monkeypatch.setattr(Bench, "block", block)
        accepted.write()
        firmware_of(load_suite().entries[0].campaign)
        return block(bench, *arguments)

    accepted.write(inside=slow)
    monkeypatch.setenv("MASKLAB_THREADS", "1")
    monkeypatch.setattr(Bench, "block", rebuilding)
    regress()
    accepted.write(inside=slow)
    assert kinds(regress()) == {"cycles"}


def test_an_interrupted_suite_resumes(project, monkeypatch):
    edit(project.suite, "traces", 'model = ["value", "cortex-m4"]\ntraces')
    block = Bench.block
    pressed = []

    def interrupted(bench, *arguments):
        if bench.campaign.run.model == "cortex-m4" and not pressed:
            pressed.append(os.kill(os.getpid(), signal.SIGINT))
        return block(bench, *arguments)

    monkeypatch.setenv("MASKLAB_THREADS", "1")
    monkeypatch.setattr(Bench, "block", interrupted)
    assert main(["regress", "--accept"]) == 3
    assert not project.baseline.exists()
    assert [run.cached for run in regress().runs] == [True, False]


def test_matrices_and_patterns(project):
    project.suite.write_text(
        '[[run]]\ncampaigns = "mldsa/dec*"\nshares = 3\n'
        'except = "mldsa/decompose?*"\ncompiler = ["gcc", "clang"]\nwindow = [[0, 9], [9, 20]]\n'
    )
    assert [entry.name for entry in load_suite().entries] == [
        f"mldsa/decompose shares=3{compiler} window={window}"
        for compiler in ("", " compiler=clang")
        for window in ("0:9", "9:20")
    ]


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("suite", "traces", "trace", "unknown key `trace`"),
        ("suite", "2000", "[]", "`traces` is empty"),
        ("suite", "2000", "[2000, 4000]", "two runs"),
        ("suite", "2000", "-1", "run.traces"),
        ("suite", "*.toml", "gone.toml", "matches no"),
        ("suite", "../lab/*.toml", "mldsa/cs1", "matches no built-in leakage test"),
        ("suite", "[[run]]", "[[runs]]", "did you mean `run`"),
        ("suite", "[[run]]", 'sources = "."\n[[run]]', "copy of masklab's target"),
        ("suite", "traces", 'compiler = "clang"\ntraces', "cannot change the firmware"),
        ("campaign", "[[output]]", '[run]\nmasks = "off"\n[[output]]', "masks on"),
        ("campaign", 'elf = "../firmware/copy.elf"', "", "`build` needs"),
        ("baseline", '"format": 1', '"format": 2', "format 2"),
        ("baseline", '"runs"', "<<<<<<<", "cannot read"),
    ],
)
def test_bad_input(accepted, capsys, file, old, new, said):
    edit(getattr(accepted, file), old, new)
    assert main(["regress"]) == 2
    assert said in capsys.readouterr().err
    assert not list((accepted.root / "out/regression").iterdir())


def test_runs_in_other_processes_give_the_same_gate(tmp_path):
    suite = tmp_path / "suite.toml"
    suite.write_text('[[run]]\ncampaigns = ["mldsa/shift-mod", "mldsa/mod-switch"]\ntraces = 2000\n')
    assert regress(suite, tmp_path, accept=True, fresh=True, jobs=1).accepted
    gate = regress(suite, tmp_path, fresh=True, jobs=2)
    assert [run.name for run in gate.runs] == ["mldsa/shift-mod shares=2", "mldsa/mod-switch shares=2"]
    assert all(run.after == run.before and not run.cached for run in gate.runs)
    with pytest.raises(ValueError, match="jobs must be at least 1"):
        regress(suite, tmp_path, jobs=0)


def test_the_headline_says_when_tuples_were_left_out(tmp_path, capsys):
    suite = tmp_path / "suite.toml"
    suite.write_text('[[run]]\ncampaigns = "mldsa/shift-mod"\nshares = 3\ntraces = 4000\ntuples = 2000\n')
    assert main(["regress", str(suite), "--accept", "--out", str(tmp_path)]) == 0
    assert "only some of the tuples in 1 run" in capsys.readouterr().out
