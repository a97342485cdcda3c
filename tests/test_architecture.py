"""The rules of docs/architecture.md on what may use what."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {"target": set(), "analysis": set(), "capture": {"target"}, "reports": {"analysis"}}
FOLDERS = {*MAY_IMPORT, "campaigns"}
SCHEMES = {"mldsa", "falcon", "qtesla"}
MAY_INCLUDE = {"board": [], "include": [], "masking": [], **{scheme: ["masking"] for scheme in SCHEMES}}


def modules_named_in(source):
    """By an import statement or by a call with a literal name, wherever it stands. Some are relative."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names, level):
                yield from ("." * level + ".".join(filter(None, (module, alias.name))) for alias in names)
            case ast.Call(function, [ast.Constant(str(name)), *_]):
                if ast.unparse(function).endswith(("import_module", "__import__")):
                    yield name


def forbidden_imports(path, source):
    """`path` is relative to the repository. The bare package counts, since it leads to every folder."""
    package, allowed = ".".join(("masklab", *path.parent.parts)), {path.parts[0], *MAY_IMPORT[path.parts[0]]}
    names = (resolve_name(name, package) for name in modules_named_in(source))
    tops = {name.removeprefix("masklab.").partition(".")[0] for name in names}
    return tops & {*FOLDERS, "masklab", "*"} - allowed


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_data_flows_one_way(folder):
    paths = list((ROOT / folder).rglob("*.py"))
    assert paths
    for path in paths:
        assert not forbidden_imports(path.relative_to(ROOT), path.read_text("utf-8")), path


@pytest.mark.parametrize(
    "source",
    [
        "import masklab",
        "import numpy, masklab.analysis.moments as moments",
        "import analysis",
        "from masklab import analysis",
        "from masklab import *",
        "from masklab.campaigns.runner import run",
        "from ... import reports",
        "from ...analysis.moments import Moments",
        "def lazily():\n    from ...campaigns import run",
        "if TYPE_CHECKING:\n    from ...reports.results import Results",
        "importlib.import_module('...analysis', __package__)",
        "__import__('masklab.reports')",
    ],
)
def test_each_way_to_break_the_rule_is_seen(source):
    assert forbidden_imports(Path("capture/files/new.py"), source)


def test_what_the_rule_allows_passes():
    source = "import numpy\nfrom . import reports\nfrom ..batch import Batch\nfrom ...target import build"
    assert not forbidden_imports(Path("capture/files/new.py"), source)


def test_no_gadget_knows_a_scheme_and_no_library_the_harness():
    target = ROOT / "target"
    included = {
        (path.relative_to(target).parts[0], folder)
        for path in target.rglob("*.*")
        if path.suffix in (".c", ".h", ".S", ".inc")
        for folder in re.findall(r'[#.]include\s+["<](?:\.\./)*(\w+)/', path.read_text("utf-8"))
    }
    assert ("mldsa", "masking") in included
    for folder, allowed in MAY_INCLUDE.items():
        assert {other for own, other in included if own == folder} <= {folder, "include", *allowed}, folder
