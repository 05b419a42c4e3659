"""Two workers of 1 GiB each. The client has a process of its own, so that its peak is its alone."""

import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

import cloudpickle
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster, wait

import costsweep as cs
import costsweep.dask
import workloads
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


def seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def generated(rows, partitions):
    """The main case, made afresh on each reading."""
    cloudpickle.register_pickle_by_value(workloads)  # the workers cannot import it
    size = rows // partitions
    both = da.map_blocks(
        lambda block_id=None: predictions(size, seed=block_id[0]),
        chunks=((size,) * partitions,),
        meta=np.zeros(0),
    )
    kinds = np.int64, np.float64
    return [both.map_blocks(lambda x, i=i: x[i], meta=np.zeros(0, kinds[i])) for i in (0, 1)]


def measure(address, call, rows, partitions, in_memory):
    with Client(address) as client:
        columns, rounds = generated(rows, partitions), 9 if in_memory else 1
        times, ratios = [], []
        if in_memory:
            wait(columns := client.persist(columns))
            whole = [column.compute() for column in columns]
            assert cs.dask.evaluate(*columns, SCENARIO).best == cs.evaluate(*whole, SCENARIO).best
            assert cs.dask.select(*columns, SCENARIO) == cs.select(*whole, SCENARIO)

        def counts():
            tasks = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
            return np.array([tasks, sum(client.run(sent_bytes).values())])

        before = counts()
        for _ in range(rounds):
            times.append(seconds(lambda: getattr(cs.dask, call)(*columns, SCENARIO)))
            if in_memory:
                ratios.append(times[-1] / seconds(lambda: cs.evaluate(*whole, SCENARIO)))
        tasks, sent = (counts() - before) / rounds
        found = {
            "seconds": statistics.median(times),
            "tasks": tasks,
            "bytes moved a row": sent / rows,
        }
        if in_memory:
            return found | {"over evaluate in memory": statistics.median(ratios)}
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
