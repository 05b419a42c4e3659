"""``--scheduler``: Parquet files, read a few row groups at a time by Dask's workers."""

import contextlib
import logging
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from costsweep._app.errors import UserError, import_extra, quoted
from costsweep._app.files.arrow import Parquet
from costsweep._app.files.columns import Labels
from costsweep._app.files.formats import expand
from costsweep._app.files.joining import warn_if_confidence
from costsweep._app.files.options import Options
from costsweep._app.files.reader import note_dropped, reading
from costsweep._app.files.staging import PARQUET, start_of
from costsweep._app.files.table import Table, Wanted
from costsweep._core.progress import progress

_ROWS_A_PART = 1 << 21
_SECONDS_TO_CONNECT = 10


class LazyTable(NamedTuple):
    """A table whose columns are Dask arrays."""

    positive: Any
    numbers: dict[str, Any]
    weights: Any
    labels: Labels
    dropped: int


class _Part(NamedTuple):
    """The rows of one file that one task reads."""

    path: str  # absolute, since the workers start elsewhere
    rows: range


class _PartCounts(NamedTuple):
    """How many usable rows a part has, and which labels."""

    usable: int
    labels: Labels


@contextlib.contextmanager
def on_scheduler(
    scheduler: str, names: Sequence[str], wanted: Wanted, options: Options
) -> Iterator[LazyTable]:
    """Connect to a scheduler, count the files' usable rows, and yield them as a lazy table."""
    dask, arrays = import_extra("dask", "dask"), import_extra("dask.array", "dask")
    parts = _parts(names, wanted, options)
    options = options._replace(sheet=None, encoding=None, no_header=False)  # noted once is enough
    with _connected(scheduler):
        counted = dask.compute(
            *(dask.delayed(_count)(x, wanted, options) for x in parts), traverse=False
        )
        labels = Labels(options.pos_label)
        for part, counts in zip(parts, counted, strict=True):
            labels.merge(counts.labels, f"the column {quoted(wanted.label)} of {part.path}")
        rows, usable = sum(len(part.rows) for part in parts), sum(x.usable for x in counted)
        if usable < rows:
            note_dropped(rows - usable, rows)
        if not usable:
            raise UserError(f"There are no rows to use in {', '.join(names)}.")
        tables = [dask.delayed(_read)(part, wanted, options) for part in parts]

        for name in wanted.scores:
            ends = [
                dask.delayed(_ends)(x, name)
                for x, n in zip(tables, counted, strict=True)
                if n.usable
            ]
            if ends[0].compute()[0] >= 0.5:  # so most runs are spared a pass over the files
                extremes = np.concatenate(dask.compute(*ends, traverse=False))
                warn_if_confidence(extremes, f"the column {quoted(name)}")

        def column(name: str | None) -> Any:
            pieces = (dask.delayed(_column)(table, name) for table in tables)
            kind = bool if name is None else float
            sized = zip(pieces, counted, strict=True)
            return arrays.concatenate([arrays.from_delayed(x, (n.usable,), kind) for x, n in sized])

        numbers = {name: column(name) for name in wanted.numbers}
        weights = None if wanted.weight is None else numbers[wanted.weight]
        yield LazyTable(column(None), numbers, weights, labels, rows - usable)


def _parts(names: Sequence[str], wanted: Wanted, options: Options) -> list[_Part]:
    files, parts = [file for name in names for file in expand(name)], []
    with reading(options) as reader, progress(len(files), "Listing") as advance:
        for file in files:
            if file == "-" or start_of(file) != PARQUET:
                raise UserError(f"--scheduler reads only Parquet files, and {file} is not one.")
            source = reader.open(file, wanted)
            assert isinstance(source, Parquet)
            for name in wanted.names:
                source.column(name)
            parts += [
                _Part(os.path.abspath(file), rows) for rows in source.row_ranges(_ROWS_A_PART)
            ]
            advance(1)
    return parts


@contextlib.contextmanager
def _connected(scheduler: str) -> Iterator[None]:
    if scheduler == "local":
        with import_extra("dask", "dask").config.set(scheduler="threads"):
            yield
        return
    distributed = import_extra("distributed", "dask")
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # its errors reach us anyway
    try:
        client = distributed.Client(scheduler, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError):
        raise UserError(
            f"No Dask scheduler answers at {quoted(scheduler)}. Give its tcp://HOST:PORT, or local."
        ) from None
    with client:
        if not client.nthreads():
            raise UserError(f"The scheduler at {scheduler} has no workers. Start some first.")
        try:
            yield
        except distributed.KilledWorker:
            raise UserError("Workers kept dying on one task. Give them more memory.") from None


def _load(part: _Part, wanted: Wanted, options: Options) -> tuple[Table, Labels]:
    with reading(options, threads=1) as reader:
        source = reader.open(part.path, wanted)
        assert isinstance(source, Parquet)
        source.restrict_to(part.rows)
        table, _ = reader.table(source, wanted)
        dropped = reader.rows_to_drop([table], wanted)
    return table if dropped is None else table.take(~dropped), reader.labels


def _count(part: _Part, wanted: Wanted, options: Options) -> _PartCounts:
    """Count a part's usable rows, and return its labels so that all parts' can be compared."""
    needed = wanted if options.drop_missing else Wanted(wanted.label, [])
    table, labels = _load(part, needed, options)
    return _PartCounts(len(table.positive), labels)


def _read(part: _Part, wanted: Wanted, options: Options) -> Table:
    return _load(part, wanted, options)[0]


def _ends(table: Table, name: str) -> list[float]:
    return [table.numbers[name].min(), table.numbers[name].max()]


def _column(table: Table, name: str | None) -> Any:
    return table.positive if name is None else table.numbers[name]
