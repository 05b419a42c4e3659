"""Our tasks on top of the caller's collections, and the shuffle that moves pieces between them."""

import contextlib
import functools
import operator
import os
import pickle
import tempfile
import threading
import uuid
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias

from costsweep._core.imports import import_extra
from costsweep._core.threads import available_cpus

_CONFIGURING = threading.Lock()  # all threads share Dask's settings

# Up to this many pieces, a task for each is quicker than Dask's shuffle, which uses the disks.
_MOST_PIECES_AS_TASKS = 128

# A sender makes a piece for each receiver from its argument. A receiver gets one from each sender.
Sender: TypeAlias = Callable[[Any], list[Any]]
Receiver: TypeAlias = Callable[[list[Any]], Any]


class Graph:
    """One Dask graph of the caller's collections and our tasks.

    Tasks are added directly, since ``dask.delayed`` would optimize each column apart.
    """

    def __init__(self, folder: str, options: dict[str, Any]) -> None:
        self._spec = import_extra("dask.task_spec", "dask")
        self._folder, self._options, self._token = folder, options, uuid.uuid4().hex
        self.tasks: dict[Hashable, Any] = {}

    def task(self, name: str, function: Callable[..., Any], *arguments: Any) -> Any:
        """Add a task, and return a reference to its result, which other tasks can take."""
        key = f"costsweep-{name}-{self._token}", len(self.tasks)
        self.tasks[key] = self._spec.Task(key, function, *arguments)
        return self.result_of(key)

    def result_of(self, key: Hashable) -> Any:
        """Return a reference to the result of the task with this key."""
        return self._spec.TaskRef(key)

    def list_of(self, references: Iterable[Any]) -> Any:
        """Return a reference to the list of these references' results."""
        return self._spec.List(*references)

    def add_arrays(self, arrays: Sequence[Any]) -> list[list[Hashable]]:
        """Add Dask arrays' tasks, and return the keys of each array's blocks."""
        optimized = import_extra("dask", "dask").optimize(*arrays)
        for array in optimized:
            self.tasks |= array.__dask_graph__()
        return [array.__dask_keys__() for array in optimized]

    def add_frames(self, frames: Sequence[Any]) -> list[list[Hashable]]:
        """Add Dask series' or frames' tasks, and return the keys of each one's blocks.

        The number of blocks is settled only here, when they are optimized.
        """
        config = import_extra("dask.config", "dask")
        with _CONFIGURING, config.set({"temporary-directory": self._folder}):
            # Dask fuses the steps of a collection only if it is alone.
            optimized = frames[0].optimize() if len(frames) == 1 else optimize_frames(frames)
            self.tasks |= optimized.__dask_graph__()
        return [optimized.__dask_keys__()] if len(frames) == 1 else optimized.__dask_keys__()

    def compute(self, references: Iterable[Any]) -> list[Any]:
        """Compute these results on the user's scheduler: their ``Client``, or else threads."""
        results = self.task("results", list, self.list_of(references))
        delayed = import_extra("dask.delayed", "dask").Delayed
        return delayed(results.key, dict(self.tasks)).compute(**self._options)  # type: ignore[no-any-return]


@contextlib.contextmanager
def new_graph() -> Iterator[Graph]:
    """Yield an empty graph, with a temporary folder for its shuffles on disk.

    The folder is deleted on leaving the block. Dask would keep its own until the process exits.
    """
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
    """Optimize frames together, as ``dask.compute`` does, so that they share any join."""
    return import_extra("dask.base", "dask").collections_to_expr(list(frames)).optimize()


def count_threads() -> int:
    """Return the number of threads that the scheduler has, over all its workers."""
    if (client := _current_client()) is not None:
        return sum(client.nthreads().values()) or 1
    return import_extra("dask.config", "dask").get("num_workers", None) or available_cpus()


def shuffle(
    graph: Graph, senders: Sequence[tuple[Sender, Any]], receivers: Sequence[Receiver]
) -> list[Any]:
    """Send a piece from each sender to each receiver, and return references to their results.

    A receiver may get its pieces in any order.
    """
    is_local, pieces = _current_client() is None, len(senders) * len(receivers)
    if len(receivers) == 1 or (pieces <= _MOST_PIECES_AS_TASKS and not is_local):
        return _shuffle_as_tasks(graph, senders, receivers)
    return _shuffle_as_rows(graph, senders, receivers, "disk" if is_local else "p2p")


def _current_client() -> Any:
    """Return the ``distributed.Client`` that will run the tasks, or None for a local scheduler."""
    owner = getattr(import_extra("dask.base", "dask").get_scheduler(), "__self__", None)
    return owner if hasattr(owner, "nthreads") else None


def _shuffle_as_tasks(
    graph: Graph, senders: Sequence[tuple[Sender, Any]], receivers: Sequence[Receiver]
) -> list[Any]:
    """Move each piece by a task of its own."""
    sent = [graph.task("scatter", send, argument) for send, argument in senders]
    if len(receivers) == 1:
        return [graph.task("sort", functools.partial(_take_all, receivers[0]), graph.list_of(sent))]

    def pieces(index: int) -> Any:
        return graph.list_of(graph.task("piece", operator.itemgetter(index), x) for x in sent)

    return [graph.task("sort", receive, pieces(i)) for i, receive in enumerate(receivers)]


def _shuffle_as_rows(
    graph: Graph, senders: Sequence[tuple[Sender, Any]], receivers: Sequence[Receiver], method: str
) -> list[Any]:
    """Move each piece as one row of a data frame, by Dask's shuffle."""
    sent = [graph.task("scatter", functools.partial(_pack, send), x).key for send, x in senders]
    # The tasks are already in our graph. Given them too, Dask would hash all that they hold.
    frame = import_extra("dask.dataframe", "dask").from_graph(
        {}, _frame([]), (None,) * (len(sent) + 1), sent, "costsweep-pieces"
    )
    divisions = list(range(len(receivers) + 1))
    moved = frame.set_index("receiver", divisions=divisions, shuffle_method=method)
    (keys,) = graph.add_frames([moved])
    return [
        graph.task("sort", functools.partial(_unpack, receive), graph.result_of(key))
        for receive, key in zip(receivers, keys, strict=True)
    ]


def _take_all(receive: Receiver, sent: list[list[Any]]) -> Any:
    return receive([piece for (piece,) in sent])


def _frame(pieces: list[bytes]) -> Any:
    pandas = import_extra("pandas", "dask")
    receivers = pandas.Series(range(len(pieces)), dtype="int64")
    return pandas.DataFrame({"receiver": receivers, "piece": pandas.Series(pieces, dtype=object)})


def _pack(send: Sender, argument: Any) -> Any:
    return _frame([pickle.dumps(piece, pickle.HIGHEST_PROTOCOL) for piece in send(argument)])


def _unpack(receive: Receiver, frame: Any) -> Any:
    return receive([pickle.loads(piece) for piece in frame["piece"]])
