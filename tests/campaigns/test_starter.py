"""`masklab new`, the tutorial of docs/own-firmware.md and the example that it points to."""

import json
import re
import shutil
from pathlib import Path

import pytest
from regression_project import commit, edit, git
from virtual_scope import plug_in

from masklab.campaigns import bisect, new, run
from masklab.campaigns.cli import main

ROOT = Path(__file__).parents[2]
LATCH = re.compile(r'.*"cmp .*\n')


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs/own-firmware.md").read_text(), re.DOTALL)


@pytest.fixture
def project(tmp_path, monkeypatch):
    assert main(["new", str(tmp_path / "my demo")]) == 0
    monkeypatch.chdir(tmp_path / "my demo")
    return tmp_path / "my demo"


def test_new_overwrites_nothing(tmp_path):
    (tmp_path / "reference.py").write_text("mine")
    with pytest.raises(ValueError, match=r"reference\.py exists already"):
        new(tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("reference.py", "mine")]
    (tmp_path / "reference.py").rename(tmp_path / "mine.py")
    assert {tmp_path / ".gitignore", tmp_path / ".github/workflows/leakage.yml"} < set(new(tmp_path))


def test_the_tutorial(project, capsys):
    gadget = project / "gadget.c"
    head, name, rest = gadget.read_text().partition("void masked_and")
    textbook, assembly = blocks("c")
    before, added, _ = (line[1:] for line in blocks("diff")[0].splitlines())
    separated = assembly.replace(before, f"{before}\n{added}")
    assert separated.split() == (name + rest).split()

    def step(code, *options):
        gadget.write_text(head + code)
        capsys.readouterr()
        status = main(["run", "campaign.toml", "--out", "out/run", *options])
        findings = json.loads(Path("out/run/results.json").read_text())["findings"]
        return status, [each["channel"] for each in findings], capsys.readouterr().out

    def says(printed, quoted):
        """Figures and the compiler's choice of registers may differ."""
        phrases = re.findall(r"Remedy: .*|latch A held [^;]*|No leakage detected at order 1", quoted)
        return phrases and all(phrase in printed for phrase in phrases)

    quotes = blocks("text")
    assert step(textbook, "--model", "value")[0] == 0
    status, channels, printed = step(textbook)
    assert (status, {"write-bus", "read-bus", "result"} <= set(channels)) == (1, True)
    assert says(printed, quotes[0])
    status, channels, printed = step(assembly)
    assert (status, channels) == (1, ["operand-a"])
    assert says(printed, quotes[1])
    assert "masked_and, gadget.c:6, operand-a" in printed
    status, channels, printed = step(separated)
    assert (status, channels) == (0, [])
    assert says(printed, quotes[2])
    status, channels, _ = step(separated, "--order", "2", "--traces", "4000")
    assert (status, bool(channels)) == (0, True)


def test_the_gate_and_bisect_work_in_the_new_repository(project):
    suite = project / "regression/commit.toml"
    edit(suite, "100_000", "2e3")
    edit(suite, '"../campaign.toml"', r"'..\campaign.toml'")
    suite.write_text(suite.read_text(), "utf-8-sig", newline="\r\n")  # as it may be saved on Windows
    git(project, "init", "--quiet")
    assert main(["regress", "--accept"]) == 0
    good = commit(project, "Start")
    assert not git(project, "ls-files", "build", "out")
    (project / "gadget.c").write_text(LATCH.sub("", (project / "gadget.c").read_text()))
    bad = commit(project, "Save a cycle")
    assert main(["regress"]) == 1
    assert [each.id for each in bisect(good, commit(project, "Go on")).suspects] == [bad]


def test_the_same_gadget_runs_in_the_harness(project, monkeypatch):
    plug_in(monkeypatch)
    measured = run("board.toml", "out", traces=800)
    assert (measured.verdict, measured.simulated) == ("not-detected", False)
    assert run("board.toml", "out", traces=4000, board="sim").verdict == "not-detected"
    (project / "gadget.c").write_text(LATCH.sub("", (project / "gadget.c").read_text()))
    (finding,) = run("board.toml", "out", traces=4000, board="sim").findings
    assert (finding.file.endswith("gadget.c"), finding.source.startswith("__asm__")) == (True, True)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("op_masked_and", "masked_and", "HARNESS_OPERATION"),
        ('"gadget.h"', '"gadget.c"', "names that differ"),
        ("shares = 2", 'init = ["setup"]', "`init` is for an `elf`"),
    ],
)
def test_a_mistake_in_the_harness_campaign(project, old, new, message):
    edit(project / "board.toml", old, new)
    with pytest.raises(ValueError, match=message):
        run("board.toml", "out", board="sim")


def test_the_masked_table(tmp_path):
    folder = shutil.copytree(ROOT / "examples/aes_sbox", tmp_path / "sbox")
    results = run(folder / "campaign.toml", tmp_path, traces=12_000)
    assert (results.verdict, results.controls[1].functions) == ("not-detected", ["masked_sbox"])
    source = folder / "sbox.c"
    source.write_text(re.sub(r".*/\* the public word \*/\n", "", source.read_text()))
    results = run(folder / "campaign.toml", tmp_path, traces=12_000)
    assert [each.channel for each in results.findings] == ["memory-bus"]
