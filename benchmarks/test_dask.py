"""Two workers of 1 GiB each. The client has a process of its own, so that its peak is its alone."""

import json
import statistics
import subprocess
import sys
import timeit
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, wait

import costsweep as cs
import costsweep.dask
from workloads import SCENARIO, predictions

TABLE = "Dask, 2 workers of 1 GiB"


def peak_mib():
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def sent_bytes(dask_worker):
    """A peer-to-peer shuffle counts its own, and among them those that a worker sends itself."""
    digests = dask_worker.digests_total.items()
    shuffled = sum(
        x for name, x in digests if name[-3:] == ("background-comms", "process", "bytes")
    )
    return dask_worker.transfer_outgoing_bytes_total + shuffled


def median_seconds(job, rounds):
    return statistics.median(timeit.repeat(job, number=1, repeat=rounds))


def generated(rows, partitions):
    """Labels and logits like the main case's. Each reading makes them afresh."""

    def partition(seed):
        rng, size = np.random.default_rng(seed), rows // partitions
        y_true, y_score = rng.random(size, np.float32) < 0.1, rng.standard_normal(size)
        y_score[y_true] += 1.5
        return pd.DataFrame({"label": y_true, "score": y_score}, copy=False)

    frame = dd.from_map(partition, range(partitions), meta={"label": bool, "score": float})
    return frame.label, frame.score


def measure(address, call, rows, partitions, in_memory):
    with Client(address) as client:
        cs.dask.evaluate(*generated(10**6, 8))  # so that the workers have imported everything
        if in_memory:
            whole, rounds = predictions(rows), 9
            columns = [da.from_array(x, rows // partitions, name=False) for x in whole]
            wait(columns := client.persist(columns))
            assert cs.dask.evaluate(*columns, SCENARIO).best == cs.evaluate(*whole, SCENARIO).best
            assert cs.dask.select(*columns, SCENARIO) == cs.select(*whole, SCENARIO)
        else:
            columns, rounds = generated(rows, partitions), 1

        def counts():
            tasks = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
            return np.array([tasks, sum(client.run(sent_bytes).values())])

        before = counts()
        taken = median_seconds(lambda: getattr(cs.dask, call)(*columns, SCENARIO), rounds)
        tasks, sent = (counts() - before) / rounds
        found = {"seconds": taken, "tasks": tasks, "bytes moved a row": sent / rows}
        if in_memory:
            baseline = median_seconds(lambda: cs.evaluate(*whole, SCENARIO, threads=2), rounds)
            return found | {"over evaluate in memory": taken / baseline}
        return found | {"client MiB": peak_mib(), "worker MiB": max(client.run(peak_mib).values())}


@pytest.mark.parametrize(
    ("rows", "partitions", "in_memory"),
    [(2 * 10**7, 10, True), (10**8, 200, False), (10**9, 2000, False)],
)
@pytest.mark.parametrize("call", ["evaluate", "select"])
def test_two_small_workers(report, call, rows, partitions, in_memory):
    options = {
        "host": "127.0.0.1",
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    }
    with LocalCluster(n_workers=2, threads_per_worker=1, memory_limit="1GiB", **options) as cluster:
        arguments = json.dumps([cluster.scheduler_address, call, rows, partitions, in_memory])
        run = subprocess.run(
            [sys.executable, __file__, arguments], check=True, stdout=subprocess.PIPE
        )
    name = f"{call}, {rows:,} rows {'in memory' if in_memory else 'generated'}"
    for column, value in json.loads(run.stdout).items():
        report(TABLE, name, column, value)


if __name__ == "__main__":
    print(json.dumps(measure(*json.loads(sys.argv[1]))))
