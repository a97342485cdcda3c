"""Campaign files: what to run, on which secrets, and how to test it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict, Unpack

import msgspec
import numpy as np
from msgspec import Meta, Struct

from ...capture.chipwhisperer import Settings
from ...target.build import SCHEMES
from .spelling import did_you_mean, portable_path, spelled
from .tables import convert, read_toml

BUILTIN = Path(__file__).parents[1] / "builtin"

MAX_TRACES = 10**10
MAX_WORDS = 2**15
BUILD_KEYS = ("sources", "compiler", "optimisation", "platform", "gadgets", "low_memory")
"""Those of `[target]` that say how the lab is to build the firmware."""
TYPES = [f"{sign}int{width}" for width in (8, 16, 32, 64) for sign in ("u", "")]

Positive = Annotated[int, Meta(ge=1)]
Position = Annotated[int, Meta(ge=0, le=2**31)]
Value = int | list[int]
"""One value for every word of an input, or a value for each."""


def scheme_named(name: str) -> str:
    """The standard spelling of a scheme's name, whatever its case and punctuation."""
    if (scheme := spelled(name, SCHEMES)) not in SCHEMES:
        raise ValueError(f"the scheme {name!r} is not one of {', '.join(SCHEMES)}")
    return scheme


class Table(Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """A table of a campaign file. A key that it does not know is an error."""


class Target(Table, frozen=True):
    function: str
    shares: Annotated[int, Meta(ge=1, le=32)] = 2
    elf: str | None = None
    """The evaluator's own firmware. Without it, the function is one of the built-in image's."""
    build: Annotated[list[str], Meta(min_length=1)] | None = None
    """The program and the arguments that make `elf`. No shell sees them."""
    directory: str | None = None
    """Where the firmware is built: the folder that `build` runs in, or a copy of the built-in sources."""
    sources: list[str] = []
    """The evaluator's own files, relative to `directory`, to build into the harness in place of an `elf`."""
    arguments: list[str | int] | None = None
    """Variables, their shares as "a[0]", constants and addresses as "&symbol", in the function's order."""
    init: list[str] = []
    rng: list[str] = []
    """The C prototypes of the generators of randomness that the simulator replaces."""
    scheme: str = "ml-dsa-44"
    compiler: Literal["gcc", "clang"] = "gcc"
    optimisation: Literal["-O0", "-O1", "-O2", "-O3", "-Os"] = "-O2"
    platform: Literal["stm32f4", "stm32f4-stock"] = "stm32f4"
    gadgets: Literal["word", "sliced"] = "word"
    low_memory: bool = False
    nonce: Literal["hedged", "deterministic", "random"] | None = None
    early_abort: bool = False

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "scheme", scheme_named(self.scheme))
        if self.build and not self.elf:
            raise ValueError("`build` needs the `elf` that it makes")
        if (self.nonce or self.early_abort) and self.function != "op_substituted_sign":
            raise ValueError(
                f"`{self.function}` has no choice of nonce or of early abort: they are for mldsa/sign"
            )

    @property
    def own(self) -> bool:
        """Whether the function is the evaluator's."""
        return bool(self.elf or self.sources)


class Variable(Table, frozen=True):
    name: str
    masking: Literal["boolean", "arithmetic", "none"]
    words: Annotated[int, Meta(ge=1, le=MAX_WORDS)] = 1
    """Elements a share."""
    type: str = "uint32"
    layout: Literal["blocked", "interleaved"] = "blocked"
    via: Literal["pointer", "pointers", "value", "global", "return", "in-place"] = "pointer"
    modulus: Annotated[int, Meta(ge=2)] | None = None
    bits: Annotated[int, Meta(ge=1, le=64)] | None = None

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "type", self.type.lower().removesuffix("_t"))
        if self.type not in TYPES:
            raise ValueError(f"the `type` of `{self.name}` is not one of {', '.join(TYPES)}")
        if self.masking == "arithmetic" and not (self.modulus or self.bits):
            raise ValueError(f"arithmetic masking of `{self.name}` needs a `modulus`")
        if self.masking == "boolean" and self.modulus:
            raise ValueError(f"Boolean masking of `{self.name}` takes `bits`, not a `modulus`")
        if self.modulus and self.bits:
            raise ValueError(f"`{self.name}` takes a `modulus` or `bits`, not both")
        room = 8 * self.dtype.itemsize - (self.dtype.kind == "i" and self.size.bit_count() > 1)
        if self.size > 1 << room:
            raise ValueError(f"the values of `{self.name}` do not fit a {self.type}: give it a wider `type`")
        if self.via == "pointers" and self.layout == "interleaved":
            raise ValueError(f"the shares of `{self.name}` have a pointer each, so cannot be interleaved")

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self.type)

    @property
    def size(self) -> int:
        """How many values an element can hold."""
        return self.modulus or 1 << (self.bits or 8 * self.dtype.itemsize)

    def shares(self, target: Target) -> int:
        return 1 if self.masking == "none" else target.shares


class Input(Variable, frozen=True):
    fixed: int | Annotated[list[Value], Meta(min_length=1)] | None = None
    fixed_bits: Positive | None = None
    """A semi-fixed class: only these bits of each word are fixed."""
    value: Value | None = None
    range: tuple[int, int] | None = None
    role: Literal["randomness"] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.fixed is not None and (self.value is not None or self.role):
            raise ValueError(f"`{self.name}` cannot be `fixed` and also have a `value` or a `role`")
        if self.role and self.value is not None:
            raise ValueError(f"`{self.name}` holds randomness, so cannot have one `value`")
        if self.via in ("return", "in-place"):
            raise ValueError(f'via = "{self.via}" is for outputs, and `{self.name}` is an input')
        if self.fixed_bits and (
            self.fixed is None or self.modulus or self.range or self.fixed_bits >= self.size
        ):
            raise ValueError(
                f"`fixed_bits` of `{self.name}` needs `fixed`, must fit its words, "
                "and takes no `modulus` or `range`"
            )
        if self.range and not 0 < self.range[1] - self.range[0] < self.size:
            raise ValueError(
                f"the `range` of `{self.name}` is [lowest, highest] with both ends included, "
                f"and holds from 2 to {self.size} values"
            )


class Output(Variable, frozen=True):
    public: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.via == "value":
            raise ValueError(f'`{self.name}` is an output, so its value comes back with via = "return"')


class Classes(Table, frozen=True):
    """Python functions, each written "file.py:name"."""

    generator: str | None = None
    reference: str | None = None


class Run(Table, frozen=True):
    board: Literal["sim", "chipwhisperer"] = "sim"
    traces: Annotated[int, Meta(ge=2, le=MAX_TRACES)] = 100_000
    order: Positive | None = None
    model: Literal["cortex-m4", "value"] = "cortex-m4"
    noise: Annotated[float, Meta(ge=0, le=100)] = 0.0
    masks: Literal["on", "off"] = "on"
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0
    tuples: Positive | None = None
    """The most tuples of samples to test at each order above the first."""
    window: tuple[Position, Position] | None = None
    """Test all tuples from this sample up to that one, and no others."""
    points: list[Position] | None = None
    """Test all tuples among these samples, and no others."""


class Attack(Table, frozen=True):
    """Makes the campaign an attack, which brings its own inputs, in place of a leakage test."""

    name: Literal["mldsa-cs1"]
    coefficients: Positive | None = None


class Campaign(Table, frozen=True):
    target: Target
    attack: Attack | None = None
    input: list[Input] = []
    output: list[Output] = []
    classes: Classes = Classes()
    run: Run = Run()
    scope: Settings = Settings()
    name: str = ""
    title: str = ""
    substituted: list[str] = []
    """The public values that the firmware replaces by constants, for the report to list."""

    def __post_init__(self) -> None:
        if self.attack:
            return
        if not self.input:
            raise ValueError("missing key `input`")
        for variables in self.input, self.output:
            names = [variable.name for variable in variables]
            if twice := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"the name `{twice[0]}` is used twice")
        if self.classes.generator is None and all(each.fixed is None for each in self.input):
            raise ValueError("the two classes are the same: give a secret input a `fixed` value")
        if self.classes.generator and any(each.fixed is not None for each in self.input):
            raise ValueError("the classes come from `fixed` values or from a `generator`, not both")
        if (key := self.beyond_pointers) and not (self.target.elf and self.run.board == "sim"):
            raise ValueError(
                f"`{key}` is for an `elf` of your own on the simulator. "
                "The harness passes a pointer to each input and then to each output"
            )

    @property
    def beyond_pointers(self) -> str | None:
        """A key that asks for more than a call with a pointer to each variable, if there is one."""
        keys = {key: getattr(self.target, key) not in (None, []) for key in ("arguments", "init", "rng")}
        keys["via"] = any(each.via != "pointer" for each in (*self.input, *self.output))
        return next((key for key, used in keys.items() if used), None)

    @property
    def claimed_order(self) -> int:
        """Unmasked code is held to the first order, so that its leakage is never a pass."""
        return max(1, self.target.shares - 1)

    @property
    def tested_order(self) -> int:
        return self.run.order or self.claimed_order


class Options(TypedDict, total=False):
    """Keys of a campaign's `[target]` and `[run]` tables. None leaves the file's value."""

    board: Literal["sim", "chipwhisperer"] | None
    shares: int | None
    traces: int | None
    order: int | None
    model: Literal["cortex-m4", "value"] | None
    noise: float | None
    masks: Literal["on", "off"] | None
    seed: int | None
    tuples: int | None
    window: tuple[int, int] | None
    points: list[int] | None
    scheme: str | None
    compiler: Literal["gcc", "clang"] | None
    optimisation: str | None
    gadgets: Literal["word", "sliced"] | None
    low_memory: bool | None
    nonce: Literal["hedged", "deterministic", "random"] | None
    early_abort: bool | None


def builtin_campaigns() -> dict[str, Path]:
    return {
        path.relative_to(BUILTIN).with_suffix("").as_posix(): path for path in sorted(BUILTIN.rglob("*.toml"))
    }


def load(campaign: str | Path, **options: Unpack[Options]) -> Campaign:
    """Read a built-in campaign or a TOML file. Each option overrides that key of `[target]` or `[run]`."""
    name, path = _find(campaign)
    document = read_toml(path)
    document.setdefault("name", name)
    parsed = convert(document, Campaign, str(path))
    given = {key: value for key, value in options.items() if value is not None}
    if parsed.target.elf:
        _refuse_rebuilding(parsed, document["target"], given, path)
    for key, value in given.items():
        document.setdefault("target" if key in Target.__struct_fields__ else "run", {})[key] = value
    if parsed.target.own:
        document["target"].setdefault("directory", ".")
    for table, keys in ("target", {"elf", "directory"}), ("classes", {"generator", "reference"}):
        for key in keys & document.get(table, {}).keys():
            document[table][key] = str(path.parent.absolute() / portable_path(document[table][key]))
    loaded = convert(document, Campaign, "options")
    if loaded.run.board != "sim" and (unused := [key for key in ("model", "noise") if given.get(key)]):
        raise ValueError(f"--{unused[0]} is for simulated traces, and cannot change what a board measures")
    return loaded


def _refuse_rebuilding(
    campaign: Campaign, keys: Mapping[str, Any], options: Mapping[str, Any], path: Path
) -> None:
    """An option that cannot take effect would put a false label on the verdict."""
    target = campaign.target
    if options.get("shares", target.shares) != target.shares:
        raise ValueError(
            f"{path} declares firmware with {target.shares} shares, and --shares cannot rebuild it"
        )
    refused = [key for key in BUILD_KEYS if key in keys or key in options]
    if "scheme" in options and campaign.classes == Classes():  # they alone could read it
        refused.append("scheme")
    if refused:
        raise ValueError(
            f"`{refused[0]}` cannot change the firmware of {path}, which has an `elf` of its own"
        )


def _find(campaign: str | Path) -> tuple[str, Path]:
    """A campaign's name and its file."""
    builtin = builtin_campaigns()
    if campaign not in builtin and Path(campaign).is_file():
        return Path(campaign).stem, Path(campaign)
    if isinstance(campaign, str) and (name := spelled(campaign, builtin)) in builtin:
        return name, builtin[name]
    advice = did_you_mean(str(campaign), builtin) or "; see `masklab list`"
    raise ValueError(f"{campaign} is neither a file nor a built-in campaign{advice}")
