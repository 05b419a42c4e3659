"""The rows that a command works on, and what to say of values that cannot be used."""

import contextlib
import functools
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from costsweep._app.errors import UserError, flag_of, quoted, tell
from costsweep._app.files import Array
from costsweep._app.files.arrow import InMemory, arrow
from costsweep._app.files.columns import Columns, Labels
from costsweep._app.files.confidence import may_be_confidence, predicted_classes
from costsweep._app.files.dropping import (
    FILL_COSTS,
    FILL_LABELS,
    FILL_VALUES,
    PARTLY_LABELLED,
    Gap,
    Loss,
    changes_alerts,
    check_dropping,
    is_few,
    tell_dropped,
)
from costsweep._app.files.formats import expand, may_be_empty, open_source, passed_over
from costsweep._app.files.keys import KeyColumn
from costsweep._app.files.names import example_part, matches
from costsweep._app.files.options import Options
from costsweep._app.files.source import EmptyFile, Request, Source
from costsweep._app.files.sql import connect
from costsweep._app.files.table import Role, Table, Wanted, any_of
from costsweep._core.progress import progress

_CAUSES = {
    r"\*[\d.]+": "Weka puts a * on the predicted class's probability. Remove every *.",
    r"[cds]|continuous|discrete|string": "It may be one of the two rows of types and roles that "
    "Orange writes under the header. Delete both.",
    r"[-+]?inf(inity)?|.*\de\+?\d{3,}": "Replace it with a finite number.",
}

_FORMAT_OF_OPTION = {"sheet": "a workbook", "encoding": "text", "no_header": "CSV or a workbook"}
_MAY_BE_BLANK = Role.GROUP, Role.ONSET, Role.PARTNER
_FIRST_ROWS = 100
_MOST_ROWS = 1 << 40  # a gap's number is a multiple of this for its column, plus its row


class Lacking(NamedTuple):
    """The rows of a table that lack a value that they need."""

    rows: Array
    gap: Gap
    is_of_one_class: bool  # whether only a cost that one class incurs is lacking


class Reader:
    """Reads one command's files into tables, and remembers where their values came from.

    A table is made in three steps: `table` or `parts` reads it, `rows_to_drop` checks its missing
    values, and `complete` drops those rows and reads its keys.
    """

    def __init__(self, database: Any, scratch: Path, options: Options) -> None:
        self.database, self._scratch, self.options = database, scratch, options
        self._used_options: set[str] = set()
        self.labels = Labels(options.pos_label)
        self.dropped = 0
        self.nested: set[str] = set()  # the columns that were parts of others
        self.events: Any = None  # the file of events, once it is read
        self._opened: dict[str, Source] = {}  # kept until read, since a pipe opens only once
        self._gaps: list[Callable[[int], str]] = []
        self._keys: list[tuple[str, Source, Any]] = []

    def has_column(
        self, name: str, file: str, beside: Sequence[str], *, joined: bool = True
    ) -> bool:
        """Return whether a file, a folder's first file or the file of labels has a column.

        ``beside`` are other names that help to find the header. Unless ``joined``, the file of
        labels does not count.
        """
        files = [expand(x)[0] for x in (file, joined and self.options.join) if x]
        for each in files:
            with contextlib.suppress(EmptyFile):
                self._opened[each] = self.open(each, Wanted(None, [name, *beside]))
        return any(self._opened[x].has(name) for x in files if x in self._opened)

    def open(self, file: str, wanted: Wanted) -> Source:
        """Open one file, in which to look for the wanted columns."""
        names = [*wanted.names, *self.options.on]
        source = self._opened.pop(file, None) or open_source(
            self.database, self._scratch, file, names, self.options
        )
        _check_amounts(wanted, source, self.options.no_header)
        self._used_options.update(source.format_options)
        return source

    def open_own(self, file: str, names: Sequence[str]) -> Source:
        """Open a file that only costsweep writes, to which the user's flags do not apply."""
        return open_source(self.database, self._scratch, file, names, Options())

    def in_memory(self, columns: dict[str, Any], shown: str) -> Source:
        """Make a source of some Arrow columns, so that they can be written like any file's."""
        request = Request(self.database, self._scratch, shown, (), Options())
        return InMemory(arrow().table(columns), request)

    def sources(self, names: Sequence[str], wanted: Wanted) -> Iterator[tuple[int, Source]]:
        """Yield each file, after the index of the name that stands for it.

        Writers of parts leave empty files, so those are passed over unless there are no others.
        Any other empty file that is named may be an export that failed.
        """
        files = [(i, file) for i, name in enumerate(names) for file in expand(name)]
        self.refuse_passed_over(names, wanted)
        empty = []
        with progress(len(files), "Reading") as advance:
            for i, file in files:
                try:
                    yield i, self.open(file, wanted)
                except EmptyFile as error:
                    if file in names and len(files) > 1 and not may_be_empty(file):
                        raise UserError(
                            f"{error} Get a new copy or, if it has no rows, leave it out."
                        ) from None
                    empty.append((file, error))
                advance(1)
        if len(empty) == len(files):
            raise empty[0][1]
        for file, fault in empty:
            if file in names or not may_be_empty(file):
                tell("note", str(fault))

    def refuse_passed_over(self, names: Sequence[str], wanted: Wanted) -> None:
        """Refuse a folder with a file that has the wanted columns, but is not one of its parts."""
        for folder, file in ((name, x) for name in names for x in passed_over(name)):
            try:
                source = open_source(self.database, self._scratch, file, wanted.names, self.options)
            except UserError:
                continue
            if all(map(source.has, wanted.scores or wanted.names)):
                raise UserError(
                    f"{file} has the columns, but not the format of the other files in {folder}, "
                    "so its rows would be left out. Name the files themselves, or move it."
                )

    def parts(self, names: Sequence[str], wanted: Wanted) -> list[list[tuple[Source, Table]]]:
        """Return each name's files and their tables, which still have rows with missing values."""
        parts: list[list[tuple[Source, Table]]] = [[] for _ in names]
        for i, source in self.sources(names, wanted):
            parts[i].append((source, self.table(source, wanted)[0]))
        return parts

    def note_unused_options(self) -> None:
        """Tell the user of any flag that had no effect on these files."""
        for name, kind in _FORMAT_OF_OPTION.items():
            if getattr(self.options, name) and name not in self._used_options:
                tell("note", f"{flag_of(name)} has no effect: no file is {kind}.")
        if self.options.dates and not self._keys:
            tell("note", "--dates has no effect: no column of dates is read.")

    def table(self, source: Source, wanted: Wanted) -> tuple[Table, Array | None]:
        """Read one file's table, and a mask of the rows that it left out for being only spacing.

        If no label is wanted, no row is positive.
        """
        label = None if wanted.label is None else source.column(wanted.label)
        if label is not None and label in map(source.column, wanted.scores):
            raise UserError(
                f"The column {quoted(source.name_of(label))} of {source.shown} is both the label "
                "and a score, which would look perfect. Name the model's own column."
            )
        numbers, keys = (
            {x: source.column(x) for x in y} for y in (wanted.numbers, wanted.key_names)
        )
        columns = Columns(
            source, label, [*numbers.values()], [*keys.values()], self.options.decimal
        )
        _check_readable(columns, self.options.drop_missing)
        positive = np.zeros(columns.size, np.bool_)
        if label is not None:
            name = f"the column {quoted(source.name_of(label))} of {source.shown}"
            positive = self.labels.positives(columns.labels, name, lambda x: source.where(x, label))
        if wanted.weight is not None:
            _refuse_negative(columns, numbers[wanted.weight])
        self.nested |= set(filter(source.is_nested, [*numbers, *keys]))
        self._keys += [(name, source, columns.keys[i]) for name, i in keys.items()]
        needed = {x: keys[x] for role, x in wanted.keys if role not in _MAY_BE_BLANK}
        gaps = {
            name: self.mark_gaps(columns.missing[i], functools.partial(_describe_gap, source, i))
            for name, i in [(None, label), *numbers.items(), *needed.items()]
            if i in columns.missing
        }
        values = {name: columns.numbers[i] for name, i in numbers.items()}
        table = Table(positive, values, {name: columns.keys[i] for name, i in keys.items()}, gaps)
        if wanted.is_judged and any(may_be_confidence(values[x]) for x in wanted.scores):
            table.keys.update(predicted_classes(source, {label, *numbers.values()}))
        return table if columns.blank is None else table.take(~columns.blank), columns.blank

    def mark_gaps(self, missing: Array, describe: Callable[[int], str]) -> Array:
        """Return a column's entry for ``Table.gaps``. ``describe`` words the gap in a row."""
        self._gaps.append(describe)
        return np.where(missing, len(self._gaps) * _MOST_ROWS + np.arange(len(missing)), 0)

    def rows_to_drop(self, tables: Sequence[Table], wanted: Wanted) -> Array | None:
        """Mark the rows that lack a value in any of these tables, which have the same rows.

        Return None if there are none, and raise an error if they may not be dropped.
        """
        found = [x for table in tables if (x := self.lacking(table, wanted))]
        if (dropped := any_of([x.rows for x in found])) is None:
            return None
        loss = None
        if wanted.is_judged:
            loss = loss_of(dropped, tables, wanted)
            loss = loss._replace(is_of_one_class=all(x.is_of_one_class for x in found))
        check_dropping(found[0].gap, loss, self.options.drop_missing)
        return dropped

    def lacking(self, table: Table, wanted: Wanted) -> Lacking | None:
        """Find the rows that lack a value that they need. Refuse any that could change alerts."""
        costs = dict(wanted.class_costs)
        masks = {name: x > 0 for name, x in table.gaps.items() if name not in wanted.optional}
        masks |= {x: masks[x] & (table.positive == costs[x]) for x in costs.keys() & masks}
        masks = {name: mask for name, mask in masks.items() if mask.any()}
        if (dropped := any_of(list(masks.values()))) is None:
            return None
        undecided = any_of([masks.get(x) for x in wanted.deciding])
        decided = dropped & bool(wanted.deciding) & (True if undecided is None else ~undecided)
        row = int(np.argmax(decided if decided.any() else dropped))
        name = next(name for name, mask in masks.items() if mask[row])
        column, place = divmod(int(table.gaps[name][row]), _MOST_ROWS)
        finding = self._gaps[column - 1](place)
        hint = PARTLY_LABELLED * (name is None and bool(wanted.scores))
        if decided.any():
            raise changes_alerts(finding, hint)
        remedy = FILL_LABELS if name is None else FILL_COSTS if name in costs else FILL_VALUES
        return Lacking(dropped, Gap(finding, remedy, hint), masks.keys() <= costs.keys())

    def complete(self, table: Table, wanted: Wanted, dropped: Array | None) -> Table:
        """Return the table without the dropped rows, and with its keys read."""
        if dropped is not None:
            self.dropped += int(dropped.sum())
            tell_dropped(int(dropped.sum()), len(dropped))
            table = table.take(~dropped)
        keys = {
            (role, x): self.key(x, table.keys[x], role) for role, x in dict.fromkeys(wanted.keys)
        }
        return table._replace(keys=keys)

    def key(self, name: str, texts: Any, role: Role) -> Any:
        """Read a key column's texts, which must come from all the files whose keys are compared."""
        read = [(source, column) for x, source, column in self._keys if x == name]

        def place(text: str) -> str:
            for source, column in read:
                if (row := arrow("compute").index(column, text).as_py()) >= 0:
                    return source.where(row, source.column(name))
            return f"The column {quoted(name)}"

        ordered = read[:1] * (role is Role.GROUP)
        categories = [x for source, _ in ordered for x in source.categories(source.column(name))]
        zones = {source.zone(source.column(name)) for source, _ in read}
        zone = zones.pop() if len(zones) == 1 else None
        return KeyColumn(texts, self.options.dates, place, categories, zone).read(role)


@contextlib.contextmanager
def reading(options: Options, threads: int | None = None) -> Iterator[Reader]:
    """Yield a reader, with a database and a scratch folder that last for the block."""
    with (
        tempfile.TemporaryDirectory(prefix="costsweep-") as scratch,
        connect(Path(scratch), threads) as database,
    ):
        yield (reader := Reader(database, Path(scratch), options))
    reader.note_unused_options()


def loss_of(dropped: Array, tables: Sequence[Table], wanted: Wanted) -> Loss:
    """Measure what dropping these rows would lose from tables that have the same rows."""
    first = tables[0]
    labelled = np.broadcast_to(first.gaps.get(None, 0) == 0, len(dropped))
    scores = [table.numbers[x] for table in tables for x in wanted.scores]
    weights = None if wanted.weight is None else first.numbers[wanted.weight]
    loss = Loss.of(dropped, first.positive, labelled, scores, weights)
    return loss._replace(needs_both_classes=None not in wanted.optional)


def _check_readable(columns: Columns, drop: bool) -> None:
    """Refuse values that are present but unreadable, unless they are to be dropped and may be.

    A number is unreadable for what it is, as inf and <0.001 are, so many such are no fair sample.
    """
    source = columns.source
    unreadable = {i: x for i in columns.missing if (x := columns.unreadable(i)).any()}
    for column, mask in sorted(unreadable.items(), key=lambda item: np.argmax(item[1])):
        rows, why = mask, ""
        if drop and not mask.all():
            rows = mask & columns.like_numbers(column)
            if is_few(count := int(rows.sum()), columns.size):
                continue
            why = (
                f" Dropping the {count:,} rows with such values would pick rows by their value, "
                "which biases the result. If a value is simply missing, leave its cell empty."
            )
        row = int(np.argmax(rows))
        advice = _advice(source.name_of(column), source.cell(row, column))
        raise UserError(f"{_describe_gap(source, column, row)} {advice}{why}")


def _describe_gap(source: Source, column: int, row: int) -> str:
    cell = source.cell(row, column)
    fault = f"{quoted(cell)} is not a usable value" if cell else "no value"
    return f"{source.where(row, column)}: {fault}."


def _advice(name: str, cell: str) -> str:
    """Suggest how to mend an unreadable cell of the named column."""
    if part := example_part(name, cell):
        return f"Name one number in it, such as {quoted(part)}. Elements count from 0."
    if cell == name:
        return "The header is there twice. Remove the second."
    causes = (cause for form, cause in _CAUSES.items() if re.fullmatch(form, cell, re.IGNORECASE))
    return next(causes, "Mend it.")


def _check_amounts(wanted: Wanted, source: Source, has_no_header: bool) -> None:
    """Refuse a cost that was taken for a number, if it names a column that could hold costs."""
    for amount in wanted.amounts:
        if not (columns := matches(amount, source.names)):
            continue
        if has_no_header:  # so that every small number names a column
            texts = source.first_texts(_FIRST_ROWS)[columns[0]]
            if amount in wanted.names or not any(re.match(r"\W*\d", x) for x in texts):
                continue
        raise UserError(
            f"The cost {amount} could be a number or the column of {source.shown} with that name. "
            "Give the column another name in a header, or write the number another way, such as "
            "with more zeros."
        )


def _refuse_negative(columns: Columns, column: int) -> None:
    negative = columns.numbers[column] < 0
    if (unusable := any_of([columns.blank, columns.missing.get(column)])) is not None:
        negative &= ~unusable
    if negative.any():
        place = columns.source.where(int(np.argmax(negative)), column)
        raise UserError(f"{place}: a weight is negative.")
