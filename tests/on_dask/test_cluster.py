import math
import os
import signal
import time

import numpy as np
import pytest

import costsweep as cs
import costsweep.dask
from cases import LARGE, simulate
from costsweep._toolkit.dask import cuts, graph, ranges
from partitioned import (
    LIMITED,
    assert_same,
    chunked,
)


@pytest.fixture(params=["tasks", "peer to peer"])
def either_shuffle(request, monkeypatch):
    if request.param == "peer to peer":
        monkeypatch.setattr(graph, "_MOST_PIECES_AS_TASKS", 0)


@pytest.mark.usefixtures("either_shuffle")
def test_both_workers_sort(client):
    data = simulate(2 * LARGE)
    client.run(lambda dask_worker: dask_worker.state.log.clear())
    assert_same(cs.dask.evaluate(*map(chunked, data), LIMITED), cs.evaluate(*data, LIMITED))
    logs = client.run(lambda dask_worker: str(list(dask_worker.state.log)))
    assert ["costsweep-sort" in log for log in logs.values()] == [True, True]


@pytest.mark.usefixtures("client", "either_shuffle")
def test_a_bad_value():
    y_true, y_score = simulate(LARGE)
    weights = np.where(np.arange(LARGE) == 20_001, math.inf, 1)
    with pytest.raises(ValueError, match="In partition 1: sample_weight has inf at row 1"):
        cs.dask.evaluate(chunked(y_true), chunked(y_score), sample_weight=chunked(weights))


@pytest.mark.usefixtures("either_shuffle")
def test_a_worker_killed_during_the_shuffle(client, tmp_path):
    y_true, y_score = simulate(2 * LARGE)
    weights, flag = np.arange(2 * LARGE) % 4, tmp_path / "killed"
    client.run(lambda dask_worker: dask_worker.state.log.clear())

    def fatal(block):
        """Only the last pass reads weights whose sizes are known."""
        from distributed import get_worker

        time.sleep(0.05)
        done = (x[0] for x in list(get_worker().state.log) if x[1:3] == ("executing", "memory"))
        if sum("costsweep-scatter" in str(key) for key in done) > 1:
            try:
                flag.touch(exist_ok=False)
            except FileExistsError:
                return block
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    before = set(client.run(os.getpid).values())
    lazy = chunked(weights).map_blocks(fatal, meta=weights[:0])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ranges, "_ROWS_A_PIECE", 1)
        found = cs.dask.evaluate(chunked(y_true), chunked(y_score), LIMITED, sample_weight=lazy)
    client.wait_for_workers(2)
    assert len(before - set(client.run(os.getpid).values())) == 1
    assert_same(found, cs.evaluate(y_true, y_score, LIMITED, sample_weight=weights))


@pytest.mark.parametrize("call", [cs.dask.evaluate, cs.dask.select])
def test_tasks_grow_in_step_with_the_partitions(client, monkeypatch, call):
    monkeypatch.setattr(cuts, "_MOST_ROWS_A_TASK", 1000)
    monkeypatch.setattr(ranges, "_ROWS_A_PIECE", 1)
    monkeypatch.setattr(graph, "_MOST_PIECES_AS_TASKS", 0)

    def tasks(partitions):
        before = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
        call(*(chunked(x, 250) for x in simulate(250 * partitions)), LIMITED)
        return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) - before

    assert 0 < tasks(160) <= 12 * tasks(16)
