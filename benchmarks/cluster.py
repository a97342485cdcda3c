"""What a cluster costs beyond the work itself, on the loopback interface. Times are CPU-seconds."""

import argparse
import os
import tempfile
import time
from collections.abc import Iterator
from unittest import mock

import psutil
from common import table
from distributed import Client, LocalCluster

from masklab.campaigns import run
from masklab.campaigns.cluster import dispatch

CASES = [
    ("mldsa/decompose", {"traces": 2_000_000}),
    ("mldsa/keccak", {"traces": 200_000}),
    ("mldsa/btoaq-delta", {"traces": 600_000, "shares": 3, "tuples": 300_000}),
]


def cpu(pids: list[int]) -> float:
    return sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in pids)


def seconds_a_task(client: Client, out: str) -> float:
    """What one more task costs the client and the scheduler: the same run, in few tasks and in many."""
    points = []
    for samples in 2**62, 1:
        with (
            mock.patch.object(dispatch, "TASK_SAMPLES", samples),
            mock.patch.object(client, "submit", wraps=client.submit) as submit,
        ):
            start = time.process_time()
            run("mldsa/decompose", out, cluster=client, traces=200_000)
            points.append((submit.call_count, time.process_time() - start))
    (few, short), (many, long) = points
    return (long - short) / (many - few)


def rows(client: Client, out: str, scale: float) -> Iterator[list[str]]:
    """Dask's heartbeats and monitors cost by the clock, so they weigh more where other work slows a run."""
    pids = list(client.run(os.getpid).values())

    def spent(function, *arguments, **options):
        """Its result, then seconds on the clock, in this process and in the workers."""
        start = time.monotonic(), time.process_time(), cpu(pids)
        result = function(*arguments, **options)
        return result, time.monotonic() - start[0], time.process_time() - start[1], cpu(pids) - start[2]

    _, wall, own, workers = spent(time.sleep, 10)
    idle_client, idle = own / wall, (own + workers) / wall
    for name, options in CASES:
        run(name, out, cluster=client, **options | {"traces": 8000, "order": 1})  # builds and decodes
        options["traces"] = round(options["traces"] * scale)
        expected, wall, alone, _ = spent(run, name, out, **options)
        alone -= idle_client * wall  # the scheduler lives in this process
        results, wall, own, workers = spent(run, name, out, cluster=client, **options)
        assert results == expected
        yield [
            f"`{name}`, {expected.shares} shares",
            f"{expected.traces:,}",
            *(f"{seconds:.1f}" for seconds in (alone, workers, own)),
            *(f"{(own + workers - less) / alone - 1:.0%}" for less in (0, idle * wall)),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of traces")
    arguments = parser.parse_args()
    os.environ["MASKLAB_THREADS"] = "1"
    unused = "127.0.0.1:0"
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=unused,
            worker_dashboard_address=unused,
        ) as cluster,
        Client(cluster) as client,
        tempfile.TemporaryDirectory() as out,
    ):
        run("mldsa/decompose", out, cluster=client, traces=8000)
        print(f"One more task of `mldsa/decompose` costs the client {seconds_a_task(client, out):.3f}.\n")
        columns = "Campaign | Traces | Alone | Workers | Client and scheduler | Overhead | Less Dask's idling"
        table(columns, rows(client, out, arguments.scale))


if __name__ == "__main__":
    main()
