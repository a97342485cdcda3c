"""Exhaustive probing of the gadgets' real C, at toy sizes.

That C never looks at a share: it passes rows to the primitives. So it is run once on rows of labels, which
records it as a circuit, and the portable primitives then evaluate the circuit on every sharing of every
secret with every choice of masks. A probe sees all that one call of a primitive reads, or the XOR of a
word and the one that it overwrites.

The machine's words and lanes, of 8 to 32 bits, are cut to `word_bits`. A plane is one word, whose lowest
lane holds the value, and its gates are their portable twins.
"""

import ctypes
import functools
import itertools
import re
import subprocess
from dataclasses import dataclass, field

import numpy as np

from masklab.target.build import SOURCES

GADGETS = "adder carry convert declassify modulus refresh shift table zero_test"
SLICED = "sliced_check sliced_convert sliced_numbers sliced_planes_portable"
PRIMITIVES = "rows", "rings", "bits"
TRANSPOSERS = "row_slice", "row_unslice", "row_spread"

# Rows that a primitive writes (w), reads (r) or updates (u); a table (t), the count (n), a word (c)
# or a structure (p).
SIGNATURES = {
    "clear": "wn", "copy": "wrn", "xor": "wrrn", "mask": "wrnc", "shift": "wrnc", "insert": "wrrncc",
    "multiply": "wrnc", "and_xor": "urrn", "psi": "wrrn", "add": "wrrnc", "sub": "wrrnc", "offset": "wrcnc",
    "negate": "wrnc", "times": "wrnp", "montgomery_add": "urrncc", "scale": "wrnp", "lookup": "wtrn",
    "lift": "wrrncc", "flip": "urrnc", "halve": "uunc", "cross": "urrrn", "sum": "wrrn", "turn": "urrnc",
    "turn_constant": "wrrncc",
}  # fmt: skip
LABEL = 0xA5000000
PRIME = 2**31 - 1

Word, Pointer = ctypes.c_uint32, ctypes.c_void_p
Hook = ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.POINTER(ctypes.c_size_t))
Draw = ctypes.CFUNCTYPE(None, Pointer, Pointer, ctypes.c_size_t, Word)


def _compile(out, *arguments):
    subprocess.run(["gcc", "-shared", "-fPIC", f"-I{SOURCES}", "-o", out, *arguments], check=True)
    return ctypes.CDLL(out)


def build_primitives(folder):
    sources = [SOURCES / f"masking/{name}_portable.c" for name in PRIMITIVES]
    return _compile(folder / "primitives.so", "-O2", *sources)


def build_gadgets(folder, shares, mutant=None):
    """The gadgets, with a call to `hook` in place of each primitive."""
    headers = "".join((SOURCES / f"masking/{name}.h").read_text() for name in PRIMITIVES)
    names = set(re.findall(r"\brow_\w+", headers)) - {"row_factor", "row_ratio"} | {*TRANSPOSERS}
    parameters = ", ".join(f"size_t {letter}" for letter in "abcdef")
    (folder / "hooks.c").write_text(
        "#include <stddef.h>\nvoid (*hook)(const char *, size_t *);\n"
        + "".join(
            f'void {n}({parameters}) {{ hook("{n}", (size_t[]){{a, b, c, d, e, f}}); }}\n' for n in names
        )
    )
    for name in *GADGETS.split(), *SLICED.split():
        file = f"masking/{name}.c"
        text = re.sub(r"^void row_", "void twin_of_row_", (SOURCES / file).read_text(), flags=re.MULTILINE)
        # What a twin keeps on its stack, the assembly keeps in registers that it scrubs.
        text = re.sub(r"uint32_t sum\[W\](, differ\[W\])?;", lambda m: m[0].replace("[W]", "[W] = {0}"), text)
        (folder / f"{name}.c").write_text(mutant.planted_in(text) if mutant and mutant.file == file else text)
    sizes = f"-DMASKLAB_SHARES={shares}", "-DSLICED_WORDS=1", "-DSLICED_PAIR_WORDS=2"
    return _compile(folder / "gadgets.so", *sizes, *folder.glob("*.c"))


@dataclass
class Gate:
    """One word of a call. Its rows hold labels or public words. A draw has a modulus for its arguments."""

    name: str
    reads: list
    writes: list
    arguments: object


@dataclass
class Circuit:
    """Call the gadget through `library`, on `context` and on rows from `sharing`."""

    library: ctypes.CDLL
    shares: int
    word_bits: int = 32
    table_size: int = 0
    gates: list = field(default_factory=list)
    inputs: list = field(default_factory=list)
    """The labels of each secret's shares, how they combine, and its values."""

    def __post_init__(self):
        self._labels = itertools.count(LABEL)
        self._unknown = []
        self._memory = {}
        self._callbacks = Hook(self._primitive), Draw(self._draw)
        hook, draw = (ctypes.cast(each, Pointer).value for each in self._callbacks)
        Pointer.in_dll(self.library, "hook").value = hook
        self.context = (Pointer * 6)(draw, draw, ctypes.cast(self.library.declassify, Pointer))

    def sharing(self, modulus, values=None, boolean=False):
        labels = [next(self._labels) for _ in range(self.shares)]
        self.inputs.append((labels, modulus, boolean, list(values or range(modulus))))
        return (Word * self.shares)(*labels)

    def row(self):
        return (Word * self.shares)()

    @staticmethod
    def share(row, index):
        return ctypes.byref(row, 4 * index)

    def call(self, name, *arguments):
        wide = [ctypes.c_size_t(each) if isinstance(each, int) else each for each in arguments]
        getattr(self.library, name)(*wide)
        assert not self._unknown

    def _draw(self, _, out, count, modulus):
        labels = [next(self._labels) for _ in range(count)]
        self.gates.append(Gate("draw", [], labels, modulus or 2**self.word_bits))
        for index, label in enumerate(labels):
            self._store(Word.from_address(out + 4 * index), label)

    def _store(self, word, label, seen=()):
        """Offers a probe on the overwrite, unless the call has `seen` the old word anyway."""
        old = self._memory.get(ctypes.addressof(word))  # anything else there is public, or stale
        if old == word.value and old not in (0, *seen) and label:
            self._gate("xor", [old, label])
        word.value = self._memory[ctypes.addressof(word)] = label

    def _gate(self, name, reads, *constants):
        """One word of a primitive that writes a row, and reads one or two."""
        label = next(self._labels)
        self.gates.append(Gate(name, reads, [label], [0] * (len(reads) + 2) + list(constants)))
        return label

    def _transpose(self, name, out, x, width):
        def word(address, plane=0):
            return Word.from_address(address + 4 * self.shares * plane)

        if name == b"row_slice":
            for bit in range(width):
                self._store(
                    word(out, bit), self._gate("mask", [self._gate("shift", [word(x).value], bit)], 1)
                )
        elif name == b"row_spread":
            self._store(word(out), self._gate("mask", [word(x).value], 1))
        else:
            value = 0
            for bit in range(width):
                value = self._gate("insert", [value, word(x, bit).value], bit, 1 << bit)
            self._store(word(out), value)

    def _primitive(self, name, values):
        if name.decode() in TRANSPOSERS:
            self._transpose(name, values[0], values[1], values[3] & 0xFF)
            return
        name, lanes = re.fullmatch(r"row_(.+?)(_\d+)?", name.decode()).groups()
        if name in ("squeeze", "stretch"):  # of one value, to or from one lane
            self._store(
                Word.from_address(values[0]), self._gate("mask", [Word.from_address(values[1]).value], 0xFF)
            )
            return
        if name not in SIGNATURES:
            self._unknown.append(name)
            return
        kinds = SIGNATURES[name]
        values = [v if kind in "wrutp" else v & 0xFFFFFFFF for kind, v in zip(kinds, values, strict=False)]
        if lanes:
            at = kinds.index("c")  # the modulus, and then any weight
            values[at:] = [2**self.word_bits, *(weight % 2**self.word_bits for weight in values[at + 1 :])]
        if "p" in kinds:
            values[-1] = ctypes.string_at(values[-1], 12)
        for offset in range(0, 4 * values[kinds.index("n")], 4):
            rows = [
                (k, Word.from_address(v + offset)) for k, v in zip(kinds, values, strict=True) if k in "wru"
            ]
            reads = [word.value for kind, word in rows if kind != "w"]
            if name == "lookup":  # of one value
                reads += (Word * self.table_size).from_address(values[1])
            written = [word for kind, word in rows if kind != "r"]
            if name in ("clear", "copy"):
                self._store(written[0], reads[0] if reads else 0)
                continue
            if name == "cross":  # it also handles b ^ r
                reads.append(self._gate("xor", reads[2:]))
            labels = [next(self._labels) for _ in written]
            self.gates.append(Gate(name, reads, labels, values))
            for word, label in zip(written, labels, strict=True):
                self._store(word, label, reads)


def _evaluate(primitives, gate, operands):
    count, operands = len(operands[0]), iter(operands)
    rows, arguments = {}, []
    for place, (kind, value) in enumerate(zip(SIGNATURES[gate.name], gate.arguments, strict=True)):
        if kind in "wru":
            rows[place] = np.zeros(count, np.uint32) if kind == "w" else next(operands).copy()
        arguments.append(value if kind == "p" else ctypes.c_size_t(count if kind == "n" else value))
    if gate.name == "lookup":
        rows[1] = np.concatenate(list(operands))
    for place, row in rows.items():
        arguments[place] = Pointer(row.ctypes.data)
    getattr(primitives, f"row_{gate.name}")(*arguments)
    results = [row for place, row in rows.items() if SIGNATURES[gate.name][place] in "wu"]
    return [row & 0xFF for row in results] if gate.name == "insert" else results  # one lane


def _probes(gate):
    """XOR is an ordinary gate, and SecAnd's cross term has scrubs inside. Any other call is seen whole."""
    if gate.name == "cross":
        total, a, b, r, masked = gate.reads
        return [[b, r], [a, r, total], [a, masked], [a, total, *gate.writes]]
    if gate.name == "draw":
        return [gate.writes]
    if gate.name == "xor":
        return [[label] for label in gate.reads + gate.writes]
    if gate.name == "lookup":
        return [gate.reads[:1] + gate.writes]
    return [gate.reads]  # they determine the result


class Distribution:
    """Every state of the live rows, each with one fingerprint for each number of probes so far.

    Fingerprint k of a state sums, over all executions that reach it and all choices of k probes, a random
    function of what those probes saw, times a weight of the secret. The weights of secrets that reveal the
    same add up to zero. So the sum over all states is zero if no k probes can tell such secrets apart, and
    otherwise only by a chance of about k + 1 in 2^31.
    """

    def __init__(self, circuit, order, reveals):
        self.rng = np.random.default_rng(0)
        self.rows = {}
        secrets = np.array(list(itertools.product(*(values for *_, values in circuit.inputs))))
        weights = self.rng.integers(PRIME, size=len(secrets))
        _, first, kind = np.unique(
            [str(reveals(*each)) for each in secrets], return_index=True, return_inverse=True
        )
        np.subtract.at(weights, first[kind], weights.copy())
        self.prints = [weights % PRIME] + [np.zeros_like(weights)] * order
        for (labels, modulus, _, _), values in zip(circuit.inputs, secrets.T, strict=True):
            self.rows[labels[0]] = (values % modulus).astype(np.uint32)
        for (first, *others), modulus, boolean, _ in circuit.inputs:
            for label in others:
                self.draw(label, modulus)
                x, r = self.rows[first], self.rows[label]
                self.rows[first] = x ^ r if boolean else (x + np.uint32(modulus) - r) % np.uint32(modulus)

    def __len__(self):
        return len(self.prints[0])

    def draw(self, label, modulus):
        values = np.tile(np.arange(modulus, dtype=np.uint32), len(self))
        self.rows = {name: row.repeat(modulus) for name, row in self.rows.items()} | {label: values}
        self.prints = [each.repeat(modulus) for each in self.prints]

    def read(self, word):
        return self.rows[word] if word >> 24 == LABEL >> 24 else np.full(len(self), word, np.uint32)

    def _hash(self, labels):
        mixed = np.full(len(self), self.rng.integers(2**63), np.uint64)
        for label in labels:
            mixed ^= self.read(label)
            mixed *= np.uint64(0x9E3779B97F4A7C15)
            mixed ^= mixed >> np.uint64(29)
        return mixed * np.uint64(0xBF58476D1CE4E5B9)

    def leaks_through(self, labels):
        """Offer one more probe, and say whether it leaks, alone or with earlier ones."""
        seen = (self._hash(labels) >> np.uint64(33)).view(np.int64)
        for k in range(len(self.prints) - 1, 0, -1):
            self.prints[k] = (self.prints[k] + self.prints[k - 1] * seen) % PRIME
        return any(each.sum() % PRIME for each in self.prints)

    def keep(self, live):
        """Forget the other rows, and merge the states that then agree."""
        self.rows = {label: row for label, row in self.rows.items() if label in live}
        keys = self._hash(self.rows)
        order = np.argsort(keys)
        starts = np.flatnonzero(np.diff(keys[order], prepend=~keys[order[:1]]))
        self.rows = {label: row[order[starts]] for label, row in self.rows.items()}
        self.prints = [np.add.reduceat(each[order], starts) % PRIME for each in self.prints]


def leaks(circuit, primitives, order, reveals):
    """Whether some `order` probes tell apart two secrets for which the gadget `reveals` the same."""
    state = Distribution(circuit, order, reveals)
    for index, gate in enumerate(circuit.gates):
        if gate.name == "draw":
            state.keep({label for later in circuit.gates[index:] for label in later.reads})
            for label in gate.writes:
                state.draw(label, gate.arguments)
        else:
            results = _evaluate(primitives, gate, [state.read(label) for label in gate.reads])
            state.rows |= zip(gate.writes, results, strict=True)
        if any(map(state.leaks_through, _probes(gate))):
            return True
    return False


def prober(folders, word_bits=32):
    """A function that tells whether some probes break a gadget. `folders` is pytest's tmp_path_factory."""
    primitives = build_primitives(folders.mktemp("primitives"))

    @functools.cache
    def library(shares, mutant):
        return build_gadgets(folders.mktemp("gadgets"), shares, mutant)

    def broken(gadget, shares, probes, mutant=None):
        circuit = Circuit(library(shares, mutant), shares, word_bits)
        reveals = gadget(circuit) or (lambda *_: None)
        return leaks(circuit, primitives, probes, reveals)

    return broken
