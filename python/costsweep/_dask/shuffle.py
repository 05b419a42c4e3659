"""Getting a piece from each of some tasks to each of some others."""

import functools
import operator
import pickle
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from costsweep._dask.graph import Graph, current_client
from costsweep._support.imports import import_extra

# Up to here, a task for each piece is quicker than a shuffle, which uses the workers' disks.
_MOST_PIECES_AS_TASKS = 128

# Makes a piece for each receiver from its argument.
Sender: TypeAlias = Callable[[Any], list[Any]]
Receiver: TypeAlias = Callable[[list[Any]], Any]


def shuffle(
    graph: Graph, senders: Sequence[tuple[Sender, Any]], receivers: Sequence[Receiver]
) -> list[Any]:
    """References to what the receivers return. Each gets its pieces in any order."""
    is_local, pieces = current_client() is None, len(senders) * len(receivers)
    if len(receivers) == 1 or (pieces <= _MOST_PIECES_AS_TASKS and not is_local):
        return _as_tasks(graph, senders, receivers)
    return _as_rows(graph, senders, receivers, "disk" if is_local else "p2p")


def _as_tasks(
    graph: Graph, senders: Sequence[tuple[Sender, Any]], receivers: Sequence[Receiver]
) -> list[Any]:
    sent = [graph.task("scatter", send, argument) for send, argument in senders]
    if len(receivers) == 1:
        return [graph.task("sort", functools.partial(_take_all, receivers[0]), graph.list_of(sent))]

    def pieces(index: int) -> Any:
        return graph.list_of(graph.task("piece", operator.itemgetter(index), x) for x in sent)

    return [graph.task("sort", receive, pieces(i)) for i, receive in enumerate(receivers)]


def _as_rows(
    graph: Graph, senders: Sequence[tuple[Sender, Any]], receivers: Sequence[Receiver], method: str
) -> list[Any]:
    """Each piece is a row of a data frame, for Dask's shuffle to move."""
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
