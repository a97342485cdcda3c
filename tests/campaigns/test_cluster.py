"""A cluster on the loopback interface gives the results of one machine."""

import os
import signal
import socket
import subprocess
import sys

import numpy as np
import pytest
from distributed import Client, LocalCluster
from own_firmware import write_campaign

from masklab.campaigns import Processing, capture, cli, regress, run, tvla
from masklab.campaigns.cluster import dispatch, recipes
from masklab.campaigns.definition.campaign import load
from masklab.campaigns.evaluation import multivariate, tally
from masklab.campaigns.sources.bench import Bench
from masklab.capture.board import EquipmentError

LOOPBACK = "127.0.0.1"


@pytest.fixture(scope="module")
def client():
    unused = f"{LOOPBACK}:0"
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host=LOOPBACK,
            dashboard_address=unused,
            worker_dashboard_address=unused,
            silence_logs=50,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(autouse=True)
def small_tasks(monkeypatch):
    monkeypatch.setattr(dispatch, "TASK_SAMPLES", 2**24)
    monkeypatch.setattr(dispatch, "BYTE_COST", 0)


@pytest.fixture
def both(tmp_path, client):
    def both(command, subject, **options):
        alone = command(subject, tmp_path / "alone", **options)
        spread = command(subject, tmp_path / "spread", cluster=client, **options)
        assert spread == alone
        assert (tmp_path / "spread/t.npy").read_bytes() == (tmp_path / "alone/t.npy").read_bytes()
        return spread

    return both


@pytest.mark.parametrize(
    ("function", "options", "verdict"),
    [
        ("clean", {"order": 2}, "not-detected"),
        ("overwrites", {"noise": 1.0, "order": 2}, "leakage"),
        ("branches", {"model": "value"}, "leakage"),
        ("dawdles", {"order": 2}, "not-detected"),
        ("rarely_recombines", {"model": "value"}, "inconclusive"),
    ],
)
def test_own_firmware(both, tmp_path, function, options, verdict):
    assert both(run, write_campaign(tmp_path, function), traces=4000, **options).verdict == verdict


def test_a_built_in_gadget_with_a_generator_and_rare_paths(both):
    assert both(run, "mldsa/zero-test", traces=6000, seed=5).verdict == "not-detected"


def test_strips_of_columns(both, tmp_path, monkeypatch):
    for name, value in {"WIDE": 8, "PART": 8, "RUN_BYTES": 0}.items():
        monkeypatch.setattr(tally, name, value)
    monkeypatch.setattr(tally, "STRIP_BYTES", 1200)
    both(run, write_campaign(tmp_path, "dawdles"), traces=2000)


def test_screened_pairs(both, monkeypatch):
    monkeypatch.setattr(multivariate, "SCREEN_FROM", 10)
    results = both(run, "mldsa/mod-switch", shares=3, traces=4000, tuples=10**6)
    assert "a bound on t cleared most" in results.tests[-1].coverage


@pytest.mark.parametrize(("traces", "tasks"), [(2000, set()), (120_000, {2})])
def test_tuples_get_only_the_tasks_that_repay_their_sums(both, tmp_path, monkeypatch, traces, tasks):
    def counted(stages, count, real=dispatch._tasks):
        counts.add(count)
        return real(stages, count)

    counts = set()
    monkeypatch.setattr(dispatch, "_tasks", counted)
    monkeypatch.setattr(dispatch, "TASK_SAMPLES", 1)
    monkeypatch.setattr(dispatch, "BYTE_COST", 1000)
    np.save(tmp_path / "t.npy", np.random.default_rng(0).integers(0, 9, (traces, 5), np.uint8))
    both(tvla, tmp_path / "t.npy", groups=np.arange(traces) % 2, order=2)
    assert counts == tasks


def test_a_thread_keeps_its_bench_through_one_run(tmp_path):
    bench = Bench(load(write_campaign(tmp_path, "clean")))
    recipe = recipes.recipe_of(bench)
    with recipe.open() as first:
        first.block(first.spans[0], 0, 8).stream(lambda _: None)
    with recipe.open() as second:
        assert (second, len(second.simulator.layout)) == (first, 0)
    with recipes.recipe_of(bench).open() as third:
        assert third is not first


def test_a_trace_file(both, tmp_path):
    capture(write_campaign(tmp_path, "overwrites"), tmp_path / "t.h5", traces=4000, noise=1.0)
    assert both(tvla, tmp_path / "t.h5", order=2).verdict == "leakage"
    groups = np.random.default_rng(0).integers(0, 2, 4000)
    both(tvla, tmp_path / "t.h5", groups=groups, processing=Processing(crop=(2, 12)))


def test_a_worker_killed_in_the_middle(both, tmp_path, client):
    """The reference function kills the first worker that gets to its third block."""
    (tmp_path / "check.py").write_text(
        "import itertools, os, signal\n"
        "blocks = itertools.count()\n"
        "def check(target, inputs, outputs):\n"
        f"    if os.getpid() != {os.getpid()} and next(blocks) == 2:\n"
        "        try:\n"
        f"            open({str(tmp_path / 'killed')!r}, 'x')\n"
        "            os.kill(os.getpid(), signal.SIGKILL)\n"
        "        except FileExistsError:\n"
        "            pass\n"
        "    return inputs['a'] == outputs['c']\n"
    )
    path = write_campaign(tmp_path, "clean", more='[classes]\nreference = "check.py:check"')
    before = set(client.run(os.getpid).values())
    assert both(run, path, traces=40_000, order=2).traces == 40_000
    client.wait_for_workers(2, timeout=60)
    assert len(before - set(client.run(os.getpid).values())) == 1


def test_ctrl_c_reports_what_came_back(tmp_path, client, monkeypatch):
    def merge(*arguments, real=dispatch._merge):
        real(*arguments)
        monkeypatch.setattr(dispatch, "_merge", real)
        os.kill(os.getpid(), signal.SIGINT)

    monkeypatch.setattr(dispatch, "_merge", merge)
    results = run(write_campaign(tmp_path, "clean"), tmp_path / "out", traces=10**8, cluster=client)
    assert (results.verdict, tally.INTERRUPTED in results.doubts) == ("inconclusive", True)
    assert 0 < results.traces < 10**8


def test_the_gate_keeps_nothing_of_a_failed_cluster(tmp_path, client, monkeypatch):
    def gone(*_):
        raise ConnectionError

    monkeypatch.setenv("MASKLAB_CACHE", str(tmp_path / "cache"))
    write_campaign(tmp_path, "overwrites")
    (suite := tmp_path / "suite.toml").write_text('[[run]]\ncampaigns = ["overwrites.toml"]\ntraces = 2000')
    with monkeypatch.context() as patch, pytest.raises(EquipmentError, match="cluster failed"):  # noqa: PT012
        patch.setattr(dispatch.ClusterAcquisition, "_await", gone)
        regress(suite, tmp_path / "out", cluster=client)
    monkeypatch.setattr(tally.Acquisition, "_take", None)  # the second look at a leak is the cluster's too
    gate = regress(suite, tmp_path / "out", cluster=client, accept=True)
    assert (gate.accepted, gate.runs[0].cached) == (True, False)


def test_a_worker_that_differs_is_refused(tmp_path, client, monkeypatch):
    path = write_campaign(tmp_path, "clean")
    np.save(tmp_path / "t.npy", np.random.default_rng(0).integers(0, 9, (400, 5)))
    for module, name, complaint in [
        (dispatch, "of_lab", "another masklab"),
        (recipes, "of_inputs", "other inputs"),
        (recipes, "of_rows", "other traces"),
    ]:
        with monkeypatch.context() as patch, pytest.raises(ValueError, match=complaint):  # noqa: PT012
            patch.setattr(module, name, lambda *_: "different")
            run(path, tmp_path / "out", traces=400, cluster=client)
            tvla(tmp_path / "t.npy", tmp_path / "out", groups=np.arange(400) % 2, cluster=client)


def test_a_file_that_the_workers_lack(tmp_path):
    recipe = recipes.Reading(tmp_path / "t.npy", None, Processing(), "")
    with pytest.raises(ValueError, match="where all machines see it"), recipe.open():
        pass


def test_the_command_line(tmp_path, client, capsys):
    line = ["run", str(write_campaign(tmp_path, "overwrites")), "--out", str(tmp_path), "--traces", "2000"]
    assert cli.main([*line, "--cluster", client.scheduler.address]) == 1
    assert cli.main([*line, "--cluster", "tcp://127.0.0.1:port"]) == 2
    assert "is not an address" in capsys.readouterr().err


def test_no_scheduler(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("masklab.campaigns.cluster.CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind((LOOPBACK, 0))
        address = "{}:{}".format(*deaf.getsockname())
        path = str(write_campaign(tmp_path, "clean"))
        assert cli.main(["run", path, "--out", str(tmp_path), "--cluster", address]) == 3
    assert "no Dask scheduler answers" in capsys.readouterr().err


def test_without_the_option_no_socket_is_opened(tmp_path):
    script = (
        "import sys\n"
        "events = []\n"
        "sys.addaudithook(lambda event, _: event.startswith('socket.') and events.append(event))\n"
        "from masklab.campaigns import run\n"
        "run(sys.argv[1], sys.argv[2], traces=400)\n"
        "print(events, 'distributed' in sys.modules)\n"
    )
    command = [sys.executable, "-c", script, write_campaign(tmp_path, "clean"), tmp_path]
    assert subprocess.check_output(command, text=True) == "[] False\n"
