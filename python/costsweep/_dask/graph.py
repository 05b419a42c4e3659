"""Our tasks on top of those of the caller's collections, and where they run."""

import contextlib
import os
import tempfile
import threading
import uuid
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from costsweep._support.imports import import_extra
from costsweep._support.threads import available_cpus

_CONFIGURING = threading.Lock()  # all threads share Dask's settings


class Graph:
    """Tasks are added as they are, since ``dask.delayed`` would optimize each column apart."""

    def __init__(self, folder: str, options: dict[str, Any]) -> None:
        self._spec = import_extra("dask.task_spec", "dask")
        self._folder, self._options, self._token = folder, options, uuid.uuid4().hex
        self.tasks: dict[Hashable, Any] = {}

    def task(self, name: str, function: Callable[..., Any], *arguments: Any) -> Any:
        """A reference to the result, which can be an argument to other tasks."""
        key = f"costsweep-{name}-{self._token}", len(self.tasks)
        self.tasks[key] = self._spec.Task(key, function, *arguments)
        return self.result_of(key)

    def result_of(self, key: Hashable) -> Any:
        return self._spec.TaskRef(key)

    def list_of(self, references: Iterable[Any]) -> Any:
        return self._spec.List(*references)

    def add_arrays(self, arrays: Sequence[Any]) -> list[list[Hashable]]:
        """Gives the keys of each one's blocks."""
        optimized = import_extra("dask", "dask").optimize(*arrays)
        for array in optimized:
            self.tasks |= array.__dask_graph__()
        return [array.__dask_keys__() for array in optimized]

    def add_frames(self, frames: Sequence[Any]) -> list[list[Hashable]]:
        """The same for series and frames. Only now is the number of their blocks settled."""
        config = import_extra("dask.config", "dask")
        with _CONFIGURING, config.set({"temporary-directory": self._folder}):
            # Dask fuses the steps of a collection only if it is alone.
            optimized = frames[0].optimize() if len(frames) == 1 else optimize_frames(frames)
            self.tasks |= optimized.__dask_graph__()
        return [optimized.__dask_keys__()] if len(frames) == 1 else optimized.__dask_keys__()

    def compute(self, references: Iterable[Any]) -> list[Any]:
        """On the user's scheduler: their ``Client`` if they have one, or else threads."""
        results = self.task("results", list, self.list_of(references))
        delayed = import_extra("dask.delayed", "dask").Delayed
        return delayed(results.key, dict(self.tasks)).compute(**self._options)  # type: ignore[no-any-return]


@contextlib.contextmanager
def new_graph() -> Iterator[Graph]:
    """Its shuffles on disk get a folder that goes with it. Dask keeps its own until exit."""
    dask = import_extra("dask", "dask")
    with contextlib.ExitStack() as stack:
        with _CONFIGURING:
            parent = dask.config.get("temporary-directory", None)
        if parent is not None:
            os.makedirs(parent, exist_ok=True)
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="costsweep-", dir=parent))
        options, threaded = {}, import_extra("dask.threaded", "dask").get
        if dask.base.get_scheduler() in (None, threaded) and not dask.config.get("pool", None):
            # After an error, Dask's own threads would go on writing to the folder.
            options["pool"] = stack.enter_context(ThreadPoolExecutor(count_threads()))
        yield Graph(folder, options)


def optimize_frames(frames: Sequence[Any]) -> Any:
    """Together, as ``dask.compute`` does, so that they share any join that they come from."""
    return import_extra("dask.base", "dask").collections_to_expr(list(frames)).optimize()


def current_client() -> Any:
    """The ``distributed.Client`` that will run the tasks, or None for a local scheduler."""
    owner = getattr(import_extra("dask.base", "dask").get_scheduler(), "__self__", None)
    return owner if hasattr(owner, "nthreads") else None


def count_threads() -> int:
    if (client := current_client()) is not None:
        return sum(client.nthreads().values()) or 1
    return import_extra("dask.config", "dask").get("num_workers", None) or available_cpus()
