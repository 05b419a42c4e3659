"""Getting each partition's pieces to the tasks that sort the ranges."""

import contextlib
import operator
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any

from costsweep._dask.graph import Graph, current_client
from costsweep._dask.ranges import Counts, Piece, Plan, summarize_range
from costsweep._engine import PartialSummary
from costsweep._support.imports import import_extra


class ThroughWorkers:
    """Each piece is a task's result, which a cluster moves, spills, and remakes if it is lost."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._scattered: list[Any] = []

    def send(self, scattered: Any) -> Any:
        """Takes a partition's counts and pieces, and gives the counts."""
        self._scattered.append(scattered)
        return self._graph.task("counts", operator.itemgetter(0), scattered)

    def summarize(self, plan: Any, index: int) -> Any:
        graph = self._graph
        pieces = (
            graph.task("piece", _piece, scattered, index // 2) for scattered in self._scattered
        )
        return graph.task("sort", summarize_range, plan, index, graph.list_of(pieces))


class ThroughDisk:
    """Local schedulers never spill, so the pieces wait in partd, Dask's store for shuffles."""

    def __init__(self, graph: Graph, store: Any) -> None:
        self._graph, self._store, self._sent = graph, store, 0

    def send(self, scattered: Any) -> Any:
        self._sent += 1
        return self._graph.task("store", _store, self._store, self._sent, scattered)

    def summarize(self, plan: Any, index: int) -> Any:
        return self._graph.task("sort", _summarize_stored, plan, index, self._store)


@contextlib.contextmanager
def shuffle_for(graph: Graph) -> Iterator[ThroughWorkers | ThroughDisk]:
    if current_client() is not None:
        yield ThroughWorkers(graph)
        return
    partd = import_extra("partd", "dask")
    parent = import_extra("dask", "dask").config.get("temporary-directory", None)
    folder = tempfile.mkdtemp(prefix="costsweep-", dir=parent)
    store = partd.Pickle(partd.File(folder))
    try:
        yield ThroughDisk(graph, store)
    finally:
        with store.partd.lock:  # after an error, other threads may still be storing pieces
            shutil.rmtree(folder)


def _piece(scattered: tuple[Counts, Sequence[Piece]], index: int) -> Piece:
    return scattered[1][index]


def _store(store: Any, partition: int, scattered: tuple[Counts, Sequence[Piece]]) -> Counts:
    counts, pieces = scattered
    with store.partd.lock:
        if os.path.isdir(store.partd.path):
            store.append({i: [(partition, piece)] for i, piece in enumerate(pieces)}, lock=False)
    return counts


def _summarize_stored(plan: Plan, index: int, store: Any) -> PartialSummary | None:
    # The plan waits for every partition, so all the pieces are there.
    stored = sorted(store.get(index // 2, lock=False), key=operator.itemgetter(0))
    return summarize_range(plan, index, [piece for _, piece in stored])
