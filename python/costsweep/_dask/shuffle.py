"""A piece from each of some tasks to each of some others, as the rows of a Dask data frame."""

import functools
import pickle
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from costsweep._dask.graph import Graph, current_client
from costsweep._support.imports import import_extra

# Up to here, a task for each piece is quicker than the peer-to-peer shuffle, which uses disks.
_MOST_PIECES_AS_TASKS = 128

# Makes a piece for each receiver from its argument.
Sender: TypeAlias = Callable[[Any], list[Any]]
Receiver: TypeAlias = Callable[[list[Any]], Any]


def shuffle(
    graph: Graph, senders: Sequence[tuple[Sender, Any]], receivers: Sequence[Receiver]
) -> list[Any]:
    """References to what the receivers return. Each gets its pieces in any order."""
    if len(receivers) == 1:
        pieces = (graph.task("scatter", functools.partial(_only, send), x) for send, x in senders)
        return [graph.task("sort", receivers[0], graph.list_of(pieces))]
    sent = [graph.task("scatter", functools.partial(_pack, send), x).key for send, x in senders]
    # The tasks are already in our graph. Given them too, Dask would hash all that they hold.
    frame = import_extra("dask.dataframe", "dask").from_graph(
        {}, _frame([]), (None,) * (len(sent) + 1), sent, "costsweep-pieces"
    )
    method = "tasks" if len(senders) * len(receivers) <= _MOST_PIECES_AS_TASKS else "p2p"
    moved = frame.set_index(
        "receiver",
        divisions=list(range(len(receivers) + 1)),
        shuffle_method="disk" if current_client() is None else method,
    )
    (keys,) = graph.add_frames([moved])
    return [
        graph.task("sort", functools.partial(_unpack, receive), graph.result_of(key))
        for receive, key in zip(receivers, keys, strict=True)
    ]


def _only(send: Sender, argument: Any) -> Any:
    return send(argument)[0]


def _frame(pieces: list[bytes]) -> Any:
    pandas = import_extra("pandas", "dask")
    receivers = pandas.Series(range(len(pieces)), dtype="int64")
    return pandas.DataFrame({"receiver": receivers, "piece": pandas.Series(pieces, dtype=object)})


def _pack(send: Sender, argument: Any) -> Any:
    return _frame([pickle.dumps(piece, pickle.HIGHEST_PROTOCOL) for piece in send(argument)])


def _unpack(receive: Receiver, frame: Any) -> Any:
    return receive([pickle.loads(piece) for piece in frame["piece"]])
