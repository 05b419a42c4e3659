"""Tasks on top of the caller's collections."""

import uuid
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

from costsweep._support.imports import import_extra
from costsweep._support.threads import available_cpus


class Graph:
    """Tasks are added as they are, since ``dask.delayed`` is too slow for a shuffle's many."""

    def __init__(self, collections: Sequence[Any]) -> None:
        self._spec = import_extra("dask.task_spec", "dask")
        self._collections, self._token = collections, uuid.uuid4().hex
        self._tasks: dict[Hashable, Any] = {}

    def task(self, name: str, function: Callable[..., Any], *arguments: Any) -> Any:
        """A reference to the result, which can be an argument to other tasks."""
        key = f"costsweep-{name}-{self._token}", len(self._tasks)
        self._tasks[key] = self._spec.Task(key, function, *arguments)
        return self.result_of(key)

    def result_of(self, key: Hashable) -> Any:
        return self._spec.TaskRef(key)

    def list_of(self, references: Iterable[Any]) -> Any:
        return self._spec.List(*references)

    def compute(self, reference: Any) -> Any:
        """On the user's scheduler: their ``Client`` if they have one, or else threads."""
        layered = import_extra("dask.highlevelgraph", "dask").HighLevelGraph
        graph = layered.from_collections(self._token, self._tasks, self._collections)
        delayed = import_extra("dask.delayed", "dask").Delayed
        return delayed(reference.key, graph, layer=self._token).compute()


def current_client() -> Any:
    """The ``distributed.Client`` that will run the tasks, or None for a local scheduler."""
    owner = getattr(import_extra("dask.base", "dask").get_scheduler(), "__self__", None)
    return owner if hasattr(owner, "nthreads") else None


def count_threads() -> int:
    client = current_client()
    return available_cpus() if client is None else sum(client.nthreads().values()) or 1
