"""Files written by the formats' own libraries, read by ours."""

import shutil
import tempfile
import tracemalloc
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import pytest
import trsfile
from hypothesis import given, settings, strategies as st
from trsfile.parametermap import TraceParameterMap
from trsfile.traceparameter import ByteArrayParameter, ShortArrayParameter, StringParameter

from masklab.capture.batch import Batch
from masklab.capture.files import convert, info, open_traces, tables, trace_file

from .captures import BLOCK, append, capture, gather, writer

RANDOM = np.random.default_rng(5)
TRACES = RANDOM.integers(-100, 100, (70, 300), np.int16)
TEXTS = RANDOM.integers(0, 256, (70, 16), np.uint8)
AES_TRS = "aes128_sb_ciph_0fec9ca47fb2f2fd4df14dcb93aa4967.trs"


def write_trs(path):
    with trsfile.trs_open(path, "w") as file:
        for number, (samples, text) in enumerate(zip(TRACES, TEXTS, strict=True)):
            parameters = TraceParameterMap()
            parameters["NAME"] = StringParameter("odd")
            parameters["INPUT"] = ByteArrayParameter(bytes(text))
            parameters["TVLA_SET_INDEX"] = ShortArrayParameter([number % 2])
            file.append(trsfile.Trace(trsfile.SampleCoding.SHORT, samples, parameters))


def write_ets(path):
    with h5py.File(path, "w") as raw:
        raw.create_dataset("traces", data=TRACES, chunks=(8, 70), compression="gzip")
        raw["metadata/plain"] = TEXTS
        raw["metadata/name"] = ["a"] * len(TRACES)


def write_lascar(path):
    values = np.zeros(len(TRACES), [("plaintext", np.uint8, (16,)), ("delay", np.float32)])
    values["plaintext"] = TEXTS
    with h5py.File(path, "w") as raw:
        raw["leakages"], raw["values"] = TRACES.astype(">i2"), values


def write_project(path):
    """Two segments with spare rows and a disabled one between them, laid out as ChipWhisperer does."""
    data = path.parent / "p_data" / "traces"
    data.mkdir(parents=True)
    lines = ["[Trace Management]"]
    for k, rows in enumerate((slice(0, 30), slice(0, 5), slice(30, 70))):
        lines += [rf"tracefile{k} = p_data\traces\config_{k}.cfg", f"enabled{k} = {k != 1}"]
        (data / f"config_{k}.cfg").write_text(
            f"[Trace Config]\nnumTraces = {len(TEXTS[rows])}\nprefix = {k}_\n"
        )
        np.save(data / f"{k}_traces.npy", np.pad(TRACES[rows], ((0, 3), (0, 0))))
        np.save(data / f"{k}_textin.npy", TEXTS[rows])
        np.save(data / f"{k}_keylist.npy", np.array([Trap()] * len(TEXTS[rows])))
    path.write_text("\r\n".join([*lines, "[ChipWhisperer]"]))


def write_zipped_project(path):
    with tempfile.TemporaryDirectory() as folder:
        write_project(Path(folder, "inner", "p.cwp"))
        shutil.make_archive(str(path.with_suffix("")), "zip", folder)


def write_ours(path):
    with writer(path, len(TRACES), samples=TRACES.shape[1]) as file:
        file.write(Batch(0, np.arange(TRACES.shape[1]), TRACES))
        file.commit(len(TRACES), {"plaintext": TEXTS})


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a pickle was loaded",)


WRITERS = {
    "ours.h5": write_ours,
    "a.trs": write_trs,
    "a.ets": write_ets,
    "lascar.h5": write_lascar,
    "p.cwp": write_project,
    "p.zip": write_zipped_project,
    "rows.npy": lambda path: np.save(path, TRACES),
    "columns.npy": lambda path: np.save(path, np.asfortranarray(TRACES.astype(">i2"))),
    "stored.npz": lambda path: np.savez(path, traces=TRACES, textin=TEXTS, key=TEXTS[0], trap=[Trap()]),
    "packed.npz": lambda path: np.savez_compressed(path, waves=TRACES, pt=TEXTS),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mes traces d'été")
    folder = folder.rename(folder.with_name(f"{folder.name} à moi"))
    for name, write in WRITERS.items():
        write(folder / name)
    return folder


@pytest.mark.parametrize("name", WRITERS)
def test_samples_and_texts_are_right(folder, name):
    with open_traces(folder / name) as file, ThreadPoolExecutor(4) as pool:
        assert (file.traces, file.samples, file.dtype, file.complete) == (70, 300, np.int16, True)
        assert all(np.array_equal(whole, TRACES) for whole in pool.map(gather, [file] * 4))
        if not name.endswith(".npy"):
            texts = file.metadata["plaintext"]
            for index in (slice(None), slice(25, 35), slice(60, 2, -7), slice(5, 5), -1, (slice(9), 3)):
                assert np.array_equal(texts[index], TEXTS[index])


@settings(max_examples=150)
@given(
    name=st.sampled_from(list(WRITERS)),
    ends=st.tuples(st.integers(0, 70), st.integers(0, 70)).map(sorted),
    columns=st.none()
    | st.sets(st.integers(0, 299)).map(sorted)
    | st.builds(slice, st.integers(0, 299), st.integers(0, 400), st.integers(1, 9)),
    tile=st.sampled_from([1, 3000, 1 << 22]),
    gap=st.sampled_from([0, 8192]),
)
def test_any_part_arrives_once_in_any_tiling(folder, name, ends, columns, tile, gap):
    expected = np.full(TRACES.shape, 999)
    cells = slice(*ends), slice(None) if columns is None else columns
    expected[cells] = TRACES[cells]
    with pytest.MonkeyPatch.context() as patch, open_traces(folder / name) as file:
        patch.setattr(trace_file, "TILE_BYTES", tile)
        patch.setattr(tables, "SKIPPED_BYTES", gap)
        patch.setattr(tables, "PIECE_BYTES", 16_000)
        assert np.array_equal(gather(file, *ends, columns).filled(999), expected)


@pytest.mark.parametrize(
    "arguments", [(0, 71, None), (5, 4, None), (0, 1, [3, 3]), (0, 1, [-1]), (0, 1, [300])]
)
def test_a_part_outside_the_file_is_refused(folder, arguments):
    with open_traces(folder / "rows.npy") as file, pytest.raises(ValueError, match=r"cannot read|increasing"):
        gather(file, *arguments)


def test_names_are_ours_and_omissions_are_noted(folder):
    with open_traces(folder / "a.trs") as file:
        assert np.array_equal(file.metadata["group"][:, 0], np.arange(70) % 2)
    with open_traces(folder / "stored.npz") as file:
        assert np.array_equal(file.metadata["key"], np.tile(TEXTS[0], (70, 1)))
    for name, note in [
        ("stored.npz", "pickled"),
        ("p.cwp", "pickled"),
        ("p.zip", "disabled"),
        ("a.ets", "`name`"),
    ]:
        assert note in str(info(folder / name))


@pytest.mark.parametrize("dtype", ["i1", "u1", ">u2", "i4", "u8", "f2", ">f4", "f8"])
def test_every_common_type(tmp_path, dtype):
    np.save(tmp_path / "t.npy", np.abs(TRACES).astype(dtype))
    for suffix in (".h5", ".trs", ".npz"):
        convert(tmp_path / "t.npy", tmp_path / f"t{suffix}")
        with open_traces(tmp_path / f"t{suffix}") as file:
            assert np.array_equal(gather(file), np.abs(TRACES))


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.array([[Trap()]]), "pickled"),
        (np.zeros(5), r"not \(traces, samples\)"),
        (np.zeros((2, 2), complex), "not a table of numbers"),
        (np.zeros((2, 2), bool), "not integers or real numbers"),
    ],
)
def test_arrays_that_are_not_traces(tmp_path, array, message):
    np.save(tmp_path / "t.npy", array)
    with pytest.raises(ValueError, match=message):
        info(tmp_path / "t.npy")


def test_an_npz_is_not_guessed_at(tmp_path):
    np.savez(tmp_path / "t.npz", TRACES, TEXTS)
    with pytest.raises(ValueError, match=r"which array holds the traces \(arr_0, arr_1\)"):
        info(tmp_path / "t.npz")


@pytest.mark.parametrize("name", [*WRITERS, "p_data/traces/2_traces.npy", "p_data/traces/config_2.cfg"])
def test_truncation_is_named(folder, tmp_path, name):
    copy = shutil.copytree(folder, tmp_path / "copy")
    whole = (copy / name).read_bytes()
    for size in (0, 9, 25) + (() if name.endswith(("cwp", "cfg")) else (len(whole) // 2, len(whole) - 1)):
        (copy / name).write_bytes(whole[:size])
        with pytest.raises(ValueError, match="truncated"):
            info(copy / ("p.cwp" if "/" in name else name))


def test_a_damaged_member_is_named(folder, tmp_path):
    damaged = bytearray((folder / "packed.npz").read_bytes())
    damaged[20_000] ^= 1
    (tmp_path / "t.npz").write_bytes(damaged)
    with (
        pytest.raises(ValueError, match=r"cannot unpack waves\.npy"),
        open_traces(tmp_path / "t.npz") as file,
    ):
        gather(file)


def test_an_unknown_trs_tag_is_skipped(folder, tmp_path):
    (tmp_path / "t.trs").write_bytes(b"\x30\x82\x00\x01" + b"\x5f" * 256 + (folder / "a.trs").read_bytes())
    with open_traces(tmp_path / "t.trs") as file:
        assert np.array_equal(gather(file), TRACES)
        assert "unknown header tag 0x30" in file.notes[0]


@pytest.mark.parametrize("shape", [(4_000_000, 50), (70, 3_000_000)])
def test_memory_is_that_of_a_tile(tmp_path, shape):
    np.lib.format.open_memmap(tmp_path / "sparse.npy", "w+", np.int16, shape)
    cells = []
    with open_traces(tmp_path / "sparse.npy") as file:
        tracemalloc.start()
        file.read(0, file.traces, lambda batch: cells.append(batch.samples.size))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert sum(cells) == shape[0] * shape[1]
    assert peak < 2 * trace_file.TILE_BYTES + 10 * shape[1]


@pytest.mark.parametrize("suffix", [".h5", ".trs", ".npz", ".npy"])
def test_conversion_is_exact_for_other_readers(folder, tmp_path, suffix):
    path = tmp_path / f"t{suffix}"
    result = convert(folder / "p.zip", path)
    if suffix == ".npy":
        samples, texts = np.load(path), TEXTS
        assert "`plaintext` is left out." in result.notes
    elif suffix == ".trs":
        with trsfile.open(path) as file:
            samples, texts = zip(*((t.samples, t.parameters["plaintext"].value) for t in file), strict=True)
    else:
        with np.load(path) if suffix == ".npz" else h5py.File(path) as file:
            samples, texts = file["traces"][:], file["plaintext" if suffix == ".npz" else "values"][:]
    assert np.array_equal(samples, TRACES)
    assert np.array_equal(texts, TEXTS)


def test_conversion_loses_nothing_silently(tmp_path):
    source, doubles, gaps = capture(tmp_path / "a.h5", BLOCK), tmp_path / "d.npy", tmp_path / "gaps.h5"
    np.save(doubles, TRACES / 3)
    with writer(gaps, missing=0) as file:
        append(file)
    with pytest.raises(FileExistsError):
        convert(source, doubles)
    for arguments, message in [
        ((source, source, True), "onto itself"),
        ((source, tmp_path / "t.csv"), "cannot tell the format"),
        ((doubles, tmp_path / "t.trs"), "float64 values of `samples` exactly"),
    ]:
        with pytest.raises(ValueError, match=message):
            convert(*arguments)
    assert sorted(tmp_path.iterdir()) == [source, doubles, gaps]
    assert "marked a missing sample" in str(convert(gaps, tmp_path / "t.npz"))
    assert convert(gaps, tmp_path / "t.h5").missing == 0


@pytest.fixture
def public(shared, tmp_path):
    return shutil.copytree(shared / "traces", tmp_path / "mes traces d'été")


@pytest.mark.parametrize(("name", "shape"), [(AES_TRS, (500, 1920)), ("90x500xfloat.trs", (90, 500))])
def test_public_trs_files(public, name, shape):
    with open_traces(public / name) as file, trsfile.open(public / name) as reference:
        assert (file.traces, file.samples) == shape
        assert np.array_equal(gather(file), [trace.samples for trace in reference])
        assert file.metadata["plaintext"][-1].tobytes() == reference[-1].parameters["LEGACY_DATA"].value[:16]


def test_the_public_chipwhisperer_project(public):
    with zipfile.ZipFile(public / "p.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in [public / "Tutorial_B5.cwp", *public.glob("Tutorial_B5_data/*/*")]:
            archive.write(path, path.relative_to(public))
    for name in ("Tutorial_B5.cwp", "p.zip"):
        with open_traces(public / name) as file:
            assert np.array_equal(gather(file), np.load(next(public.rglob("*traces.npy")))[:50])
            assert file.metadata["key"][49].tobytes().hex() == "2b7e151628aed2a6abf7158809cf4f3c"


def test_a_project_that_chipwhisperer_exports(tmp_path):
    cw = pytest.importorskip("chipwhisperer")
    project = cw.create_project(str(tmp_path / "made.cwp"))
    project.traces.seg_len = 32
    for samples, text in zip(TRACES, TEXTS, strict=True):
        project.traces.append(cw.Trace(samples / 256, bytearray(text), bytearray(text[::-1]), None))
    project.export(str(tmp_path / "made.zip"))
    for name in ("made.cwp", "made.zip"):
        with open_traces(tmp_path / name) as file:
            assert np.array_equal(gather(file), TRACES / 256)
            assert np.array_equal(file.metadata["ciphertext"], TEXTS[:, ::-1])


def test_a_file_that_estraces_writes(tmp_path):
    estraces = pytest.importorskip("estraces")
    output = estraces.ETSWriter(str(tmp_path / "t.ets"))
    output.add_trace_header_set(estraces.read_ths_from_ram(TRACES, plaintext=TEXTS))
    output.close()
    with open_traces(tmp_path / "t.ets") as file:
        assert np.array_equal(gather(file), TRACES)
        assert np.array_equal(file.metadata["plaintext"], TEXTS)


class Counted(tables.Table):
    def __init__(self):
        super().__init__(TRACES.shape, TRACES.dtype)
        self.samples_read = 0

    def fill(self, out, row, column):
        self.samples_read += out.size
        out[:] = TRACES[row : row + len(out), column : column + out.shape[1]]


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.slices(70), st.slices(300)), max_size=6))
def test_a_kept_table_reads_like_an_array(indices):
    kept = tables.Kept(Counted())
    for index in indices * 3:
        assert np.array_equal(kept[index], TRACES[index])


@pytest.mark.parametrize(("free", "passes"), [(10**9, 1), (1000, 3)])
def test_costly_rows_are_made_once_for_all_strips_if_there_is_room(monkeypatch, free, passes):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))
    kept = tables.Kept(costly := Counted())
    assert np.array_equal(np.hstack([kept[:, left : left + 100] for left in (0, 100, 200)]), TRACES)
    assert costly.samples_read == passes * TRACES.size


def test_a_slice_reads_only_its_columns():
    table = Counted()
    assert np.array_equal(table[:4, 10:15], TRACES[:4, 10:15])
    assert table.samples_read == 20
