"""Files and options as people write them: each means the same, or the error names the cause."""

import re
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

from masklab.campaigns.cli import parser
from masklab.campaigns.definition.campaign import builtin_campaigns, load
from masklab.campaigns.definition.plugins import plugin
from masklab.campaigns.definition.spelling import spelled, whole_number
from masklab.campaigns.regression.gate import _read_baseline
from masklab.campaigns.regression.suite import load_suite

CAMPAIGN = """\
[target]
elf = "build/gadget.elf"
function = "f"
scheme = "ml-dsa-65"

[[input]]
name = "a"
masking = "boolean"
type = "uint8"
fixed = [0, 255]

[run]
traces = 1000000
model = "cortex-m4"
noise = 1.0
"""
SUITE = """\
[margins]
cycles = 0.1

[[run]]
campaigns = ["mldsa/decompose"]
traces = 1000000
scheme = "ml-dsa-65"
gadgets = "sliced"
optimisation = "-O1"
noise = 1.0
"""


def read_suite(path):
    suite = load_suite(path)
    return suite.margins, [(entry.name, entry.campaign) for entry in suite.entries]


READERS = {
    CAMPAIGN: load,
    SUITE: read_suite,
    "def f():\n    return 7\n": lambda path: plugin(f"{path}:f")(),
    '{\n "format": 1,\n "runs": {}\n}\n': _read_baseline,
}
IN_BOTH = [
    *(("1000000", new) for new in ("1e6", "1_000_000", '"1,000,000"', '"1_000_000"', "0xf4240")),
    *(("ml-dsa-65", new) for new in ("ML-DSA-65", "mldsa65", "ML_DSA_65", "ML–DSA–65")),
    ("noise = 1.0", "noise = 1.000"),
]
WRONG_IN_BOTH = [
    ("1000000", "1,000,000", "in 'traces = 1,000,000': write a number as"),
    ("1000000", '"1M"', "run.traces: '1M' is not a whole number"),
    ("1000000", "100.000", "may be a decimal one or mark thousands"),
    ('"ml-dsa-65"', "“ml-dsa-65”", "straight quotes"),
    ('"ml-dsa-65"', "ml-dsa-65", "text goes in quotes"),
    ("traces = ", "traces =\xa0", "no-break spaces"),
    ("traces", "Traces", "did you mean `traces`?"),
    ("run]", "Run]", "did you mean `run`?"),
]


@pytest.fixture
def read(tmp_path):
    def saved_and_read(text, old="", new="", encoding="utf-8", newline="\n"):
        assert old in text
        (tmp_path / "file").write_text(text.replace(old, new, 1), encoding, newline=newline)
        return READERS[text](tmp_path / "file")

    return saved_and_read


@pytest.mark.parametrize("text", READERS, ids=["campaign", "suite", "plug-in", "baseline"])
def test_a_file_saved_on_windows(read, text):
    assert read(text, encoding="utf-8-sig", newline="\r\n") == read(text)
    with pytest.raises(ValueError, match="not UTF-8"):
        read(text, encoding="utf-16")


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        *((text, *change) for text in (CAMPAIGN, SUITE) for change in IN_BOTH),
        (CAMPAIGN, "boolean", "Boolean"),
        (CAMPAIGN, "cortex-m4", "Cortex M4"),
        (CAMPAIGN, "uint8", "uint8_t"),
        (CAMPAIGN, "255", '"0xFF"'),
        (CAMPAIGN, '"build/gadget.elf"', r"'.\build\gadget.elf'"),
        (CAMPAIGN, '"build/gadget.elf"', r'"build\\gadget.elf"'),
        (SUITE, "sliced", "Sliced"),
        (SUITE, "-O1", "O1"),
    ],
    ids=lambda text: text[:20],
)
def test_another_spelling_means_the_same(read, text, old, new):
    assert read(text, old, new) == read(text)


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        *((text, *change) for text in (CAMPAIGN, SUITE) for change in WRONG_IN_BOTH),
        (CAMPAIGN, "build/gadget", r"build\gadget", "Windows path in single quotes"),
        (CAMPAIGN, "build/gadget", r"build\firmware", "Windows path in single quotes"),
        (CAMPAIGN, "build/gadget", r"C:\Users\gadget", "Windows path in single quotes"),
        (CAMPAIGN, '"build/gadget.elf"', r"'C:\Users\gadget.elf'", "Windows drive C:"),
        (CAMPAIGN, "[[input]]", "[input]", "write [[input]]"),
        (CAMPAIGN, "[run]", "[[run]]", "write [run]"),
        (SUITE, "[[run]]", "[run]", "write [[run]]"),
        (SUITE, "0.1", "10", "margins.cycles: Expected `float` < 1"),
    ],
    ids=lambda text: text[:20],
)
def test_a_slip_is_named(read, text, old, new, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        read(text, old, new)


def test_a_path_from_the_home_folder(read):
    assert read(CAMPAIGN, "build/", "~/").target.elf == str(Path.home() / "gadget.elf")


def test_the_same_spellings_on_the_command_line():
    def loaded(line):
        given = vars(parser().parse_args(["run", "--out", "out", *line.split()]))
        return load(**{key: given[key] for key in given.keys() - {"out", "handler", "json"}})

    assert loaded(
        "ML-DSA/Zero_Test --traces 1,000,000 --scheme ML_DSA_65 --model Cortex_M4 --optimisation os"
    ) == load("mldsa/zero-test", traces=10**6, scheme="ml-dsa-65", optimisation="-Os")


@pytest.mark.parametrize("option", [("--traces", "100.000"), ("--points", "5,1,000")])
def test_an_option_that_can_be_read_two_ways_is_refused(capsys, option):
    with pytest.raises(SystemExit, match="2"):
        parser().parse_args(["run", "mldsa/decompose", "--out", "out", *option])
    assert "thousands" in capsys.readouterr().err


def test_no_two_built_in_names_differ_only_in_spelling():
    names = list(builtin_campaigns())
    assert [spelled(name, names) for name in names] == names


@given(st.integers(-(2**70), 2**70), st.sampled_from(["d", ",", "_", "#x", "#_X"]))
def test_a_whole_number_is_read_exactly(number, form):
    assert whole_number(format(number, form)) == number
