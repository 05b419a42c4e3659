"""``--scheduler``: Parquet files, read a few row groups at a time by Dask's workers."""

import contextlib
import functools
import logging
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from costsweep._app.errors import UserError, import_extra, quoted
from costsweep._app.files.arrow import Parquet
from costsweep._app.files.columns import Labels
from costsweep._app.files.confidence import SAMPLE_ROWS, check_confidence
from costsweep._app.files.dropping import Gap, Loss, check_dropping, tell_dropped
from costsweep._app.files.formats import expand
from costsweep._app.files.options import Options
from costsweep._app.files.reader import Lacking, loss_of, reading
from costsweep._app.files.repeats import label_digest, refuse_repeated_files, same_labels
from costsweep._app.files.staging import PARQUET, start_of
from costsweep._app.files.table import Table, Wanted, stacked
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
    """How many usable rows a part has, which labels, and what it lacks."""

    usable: int
    labels: Labels
    digest: bytes | None  # of the labels
    gap: Gap | None
    loss: Loss | None  # under --drop-missing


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
        _refuse_same_labels(parts, counted)
        if gap := next((x.gap for x in counted if x.gap), None):
            loss = functools.reduce(Loss.plus, (x.loss for x in counted))
            check_dropping(gap, loss, options.drop_missing)
            tell_dropped(rows - usable, rows)
        if not usable:
            raise UserError(f"There are no rows to use in {', '.join(names)}.")
        tables = [dask.delayed(_read)(part, wanted, options) for part in parts]

        filled = [x for x, n in zip(tables, counted, strict=True) if n.usable]
        for name in wanted.scores:
            samples = [dask.delayed(_sample)(x, name, SAMPLE_ROWS / usable) for x in filled]
            # Most runs are spared a pass over the files.
            if samples[0].compute().numbers[name].min() >= 0.5:
                check_confidence(stacked(dask.compute(*samples, traverse=False)), name, None)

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
    refuse_repeated_files(names)
    with reading(options) as reader, progress(len(files), "Listing") as advance:
        reader.refuse_passed_over(names, wanted)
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


def _refuse_same_labels(parts: Sequence[_Part], counted: Sequence[_PartCounts]) -> None:
    paths: dict[bytes, str] = {}
    for part, counts in zip(parts, counted, strict=True):
        if counts.digest and paths.setdefault(counts.digest, part.path) != part.path:
            raise same_labels(paths[counts.digest], part.path)


def _load(part: _Part, wanted: Wanted, options: Options) -> tuple[Table, Labels, Lacking | None]:
    """Read a part. Whether its rows with gaps may be dropped depends on all the parts."""
    with reading(options, threads=1) as reader:
        source = reader.open(part.path, wanted)
        assert isinstance(source, Parquet)
        source.restrict_to(part.rows)
        table, _ = reader.table(source, wanted)
        if lacking := reader.lacking(table, wanted):
            check_dropping(lacking.gap, None, options.drop_missing)
    return table, reader.labels, lacking


def _count(part: _Part, wanted: Wanted, options: Options) -> _PartCounts:
    """Count a part's usable rows, and return what it takes to compare it with the others."""
    needed = wanted if options.drop_missing else Wanted(wanted.label, [])
    table, labels, lacking = _load(part, needed, options)
    dropped = lacking.rows if lacking else np.zeros_like(table.positive)
    loss = None
    if options.drop_missing:
        loss = loss_of(dropped, [table], wanted)
        loss = loss._replace(is_of_one_class=not lacking or lacking.is_of_one_class)
    gap = lacking.gap if lacking else None
    return _PartCounts(int((~dropped).sum()), labels, label_digest(table.positive), gap, loss)


def _read(part: _Part, wanted: Wanted, options: Options) -> Table:
    table, _, lacking = _load(part, wanted, options)
    return table.take(~lacking.rows) if lacking else table


def _sample(table: Table, name: str, share: float) -> Table:
    """Draw a share of the rows, and add those with the least and the greatest score."""
    scores = table.numbers[name]
    count = min(len(scores), int(share * len(scores)))
    drawn = np.random.default_rng(0).choice(len(scores), count, replace=False)
    return table.take(np.union1d(drawn, [scores.argmin(), scores.argmax()]))


def _column(table: Table, name: str | None) -> Any:
    return table.positive if name is None else table.numbers[name]
