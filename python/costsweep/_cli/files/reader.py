"""The rows that a command works on, from one file or many."""

import contextlib
import functools
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from costsweep._cli.errors import UserError, quoted, tell
from costsweep._cli.files.columns import Coded, Columns
from costsweep._cli.files.formats import expand, open_source
from costsweep._cli.files.labels import Labels
from costsweep._cli.files.names import folded, matches
from costsweep._cli.files.options import Options
from costsweep._cli.files.source import Source
from costsweep._cli.files.sql import connect
from costsweep._display.progress import progress
from costsweep._input.columns import Array


class Wanted(NamedTuple):
    """Column names as the user typed them."""

    label: str | None
    numbers: Sequence[str]
    groups: Sequence[str] = ()
    weight: str | None = None  # one of the numbers, which must not be negative
    amounts: Sequence[str] = ()  # costs that were taken for numbers, and so must name no column
    scores: Sequence[str] = ()  # those of the numbers that come from models
    by: str | None = None  # one of the groups, whose names are words and may be blank

    @property
    def names(self) -> list[str]:
        return [*([] if self.label is None else [self.label]), *self.numbers, *self.groups]


class Table(NamedTuple):
    positive: Array
    numbers: dict[str, Array]
    groups: dict[str, Array]
    missing: Array | None  # marks the rows that lack a value, if there are any

    def take(self, rows: Array) -> "Table":
        numbers, groups = ({name: x[rows] for name, x in part.items()} for part in self[1:3])
        return Table(
            self.positive[rows],
            numbers,
            groups,
            None if self.missing is None else self.missing[rows],
        )


class Reader:
    def __init__(self, database: Any, scratch: Path, options: Options) -> None:
        self._database, self._scratch, self._options = database, scratch, options
        self.labels = Labels(options.pos_label)
        self.dropped = 0
        self._group_names: dict[str, str] = {"": "(blank)"}

    def open(self, file: str, wanted: Wanted) -> Source:
        source = open_source(self._database, self._scratch, file, wanted.names, self._options)
        _check_amounts(wanted, source.names, source.shown)
        return source

    def columns(self, source: Source, wanted: Wanted) -> Columns:
        """Stops at a missing value, unless such rows are to be dropped."""
        texts = [*([] if wanted.label is None else [wanted.label]), *wanted.groups]
        indexes = [list(map(source.column, names)) for names in (texts, wanted.numbers)]
        by = None if wanted.by is None else source.column(wanted.by)
        free = by if indexes[0].count(by) == 1 else None  # type: ignore[arg-type]
        columns = Columns(source, indexes[1], indexes[0], self._options.decimal, free)
        if columns.missing and not self._options.drop_missing:
            row, column = min((int(np.argmax(x)), column) for column, x in columns.missing.items())
            cell = columns.cell(row, column)
            fault = f"{quoted(cell)} is not a usable value" if cell.strip() else "no value"
            raise UserError(
                f"{columns.place(row, column)}: {fault}. Mend it, or pass --drop-missing."
            )
        return columns

    def each(self, names: Sequence[str], wanted: Wanted) -> list[Table]:
        """A table for each file or folder, which still has its rows with missing values."""
        files = list(map(expand, names))
        with progress(sum(map(len, files)), "Reading") as advance:

            def read(file: str) -> Table:
                table = self.table(self.open(file, wanted), wanted)
                advance(1)
                return table

            return [join(list(map(read, parts))) for parts in files]

    def complete(self, table: Table, names: Sequence[str]) -> Table:
        """Drops the rows with missing values, and says how many there were."""
        if table.missing is not None:
            self.note_dropped(int(table.missing.sum()), len(table.missing))
            table = table.take(~table.missing)
        if not len(table.positive):
            raise UserError(f"There are no rows to use in {', '.join(names)}.")
        return table

    def note_dropped(self, rows: int, total: int) -> None:
        self.dropped += rows
        note_dropped(rows, total)

    def table(self, source: Source, wanted: Wanted) -> Table:
        assert wanted.label is not None
        label = source.column(wanted.label)
        if label in map(source.column, wanted.scores):
            raise UserError(
                f"The column {quoted(source.names[label])} of {source.shown} is both the label and "
                "a score, which would look perfect. Name the model's own column."
            )
        columns = self.columns(source, wanted)
        positive = self.labels.positives(
            columns.texts[label],
            f"the column {quoted(source.names[label])} of {source.shown}",
            lambda row: columns.place(row, label),
        )
        numbers = {name: columns.numbers[source.column(name)] for name in wanted.numbers}
        coded = {name: columns.texts[source.column(name)] for name in wanted.groups}
        if wanted.by is not None and wanted.groups.count(wanted.by) == 1:
            coded[wanted.by] = self._spelled_alike(coded[wanted.by])
        groups = {name: np.array(x.texts, dtype=object)[x.codes] for name, x in coded.items()}
        if wanted.weight is not None:
            _refuse_negative(columns, source.column(wanted.weight))
        table = Table(positive, numbers, groups, any_of(list(columns.missing.values())))
        return table if columns.blank is None else table.take(~columns.blank)

    def _spelled_alike(self, groups: Coded) -> Coded:
        """Names that differ only as labels may all take the commonest spelling."""
        rows = np.bincount(groups.codes, minlength=len(groups.texts))
        for _, text in sorted(zip(-rows, groups.texts, strict=True)):
            self._group_names.setdefault(folded(text), text)
        return groups._replace(texts=[self._group_names[folded(x)] for x in groups.texts])


@contextlib.contextmanager
def reading(options: Options, threads: int | None = None) -> Iterator[Reader]:
    with (
        tempfile.TemporaryDirectory(prefix="costsweep-") as scratch,
        connect(Path(scratch), threads) as database,
    ):
        yield Reader(database, Path(scratch), options)


def note_dropped(rows: int, total: int) -> None:
    tell("note", f"dropped {rows:,} of {total:,} rows for a missing or unreadable value.")


def _check_amounts(wanted: Wanted, names: Sequence[str], file: str) -> None:
    for amount in wanted.amounts:
        if matches(amount, names):
            raise UserError(
                f"The cost {amount} could be a number or the column of {file} with that name. "
                "Rename the column, or write the number another way, such as with more zeros."
            )


def join(tables: Sequence[Table]) -> Table:
    """One table's rows after another's."""
    if len(tables) == 1:
        return tables[0]
    numbers, groups = (
        {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        for parts in ([x.numbers for x in tables], [x.groups for x in tables])
    )
    missing = None
    if any(table.missing is not None for table in tables):
        missing = np.concatenate(
            [np.zeros_like(x.positive) if x.missing is None else x.missing for x in tables]
        )
    return Table(np.concatenate([table.positive for table in tables]), numbers, groups, missing)


def any_of(masks: Sequence[Array | None]) -> Array | None:
    present = [mask for mask in masks if mask is not None]
    return functools.reduce(np.logical_or, present) if present else None


def _refuse_negative(columns: Columns, column: int) -> None:
    negative = columns.numbers[column] < 0
    if (unusable := any_of([columns.blank, columns.missing.get(column)])) is not None:
        negative &= ~unusable
    if negative.any():
        raise UserError(f"{columns.place(int(np.argmax(negative)), column)}: a weight is negative.")
