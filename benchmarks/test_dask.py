"""Rows in Parquet files or in the workers' memory, on two workers of 1 GiB each."""

import json
import subprocess
import sys
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, wait

import costsweep as cs
import costsweep.dask
from workloads import SCENARIO, predictions

ROWS_A_PARTITION = 2_000_000


def peak_mib():
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


def sent_bytes(dask_worker):
    return dask_worker.transfer_outgoing_bytes_total


def seconds(job):
    start = time.perf_counter()
    result = job()
    return time.perf_counter() - start, result


def median_seconds(job, rounds):
    return np.median([seconds(job)[0] for _ in range(rounds)])


def measure(folder, source, rounds):
    """Runs in a process of its own, so that the client's peak is only this."""
    options = {
        "host": "127.0.0.1",
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, memory_limit="1GiB", **options) as cluster,
        Client(cluster) as client,
    ):
        frame = dd.read_parquet(folder)
        columns = frame.label, frame.score
        if source == "memory":
            columns = [column.to_dask_array(lengths=True).persist() for column in columns]
            wait(columns)
        runs = [seconds(lambda: cs.dask.evaluate(*columns, SCENARIO)) for _ in range(rounds)]
        return {
            "seconds": np.median([taken for taken, _ in runs]),
            "client MiB": peak_mib(),
            "worker MiB": max(client.run(peak_mib).values()),
            "bytes sent a row": sum(client.run(sent_bytes).values()) / rounds,
            "result": runs[0][1].to_dict(),
        }


@pytest.mark.parametrize(
    ("rows", "source", "rounds"),
    [(2 * 10**7, "memory", 15), (2 * 10**7, "Parquet", 15), (2 * 10**8, "Parquet", 1)],
)
def test_two_small_workers(report, tmp_path, rows, source, rounds):
    parts = [predictions(ROWS_A_PARTITION, seed=seed) for seed in range(rows // ROWS_A_PARTITION)]
    for index, (y_true, y_score) in enumerate(parts):
        pd.DataFrame({"label": y_true, "score": y_score}).to_parquet(
            tmp_path / f"{index:03}.parquet"
        )
    data = [np.concatenate(column) for column in zip(*parts, strict=True)]
    del parts

    def from_files():
        frame = pd.read_parquet(tmp_path)
        return cs.evaluate(frame.label, frame.score, SCENARIO)

    baselines = {"over evaluate": median_seconds(lambda: cs.evaluate(*data, SCENARIO), 9)}
    if source == "Parquet":
        baselines["over pandas' load and evaluate"] = median_seconds(from_files, 3)
    command = [sys.executable, __file__, tmp_path, source, str(rounds)]
    found = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    for path in tmp_path.iterdir():
        path.unlink()

    result, expected = found.pop("result"), cs.evaluate(*data, SCENARIO).to_dict()
    for name in ("best", "hull", "feasible_hull", "partial_voros"):
        assert result[name] == expected[name]
    assert result["auc"] == pytest.approx(expected["auc"], rel=1e-12)
    found["bytes sent a row"] /= rows
    found |= {name: found["seconds"] / taken for name, taken in baselines.items()}
    for column, value in found.items():
        report("Dask, 2 workers of 1 GiB", f"{rows:,} rows in {source}", column, value)


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], sys.argv[2], int(sys.argv[3]))))
