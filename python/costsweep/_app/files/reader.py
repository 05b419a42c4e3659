"""The rows that a command works on, and what to say of values that cannot be used."""

import contextlib
import functools
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from costsweep._app.errors import UserError, flag_of, quoted, tell, warn
from costsweep._app.files import Array
from costsweep._app.files.arrow import arrow
from costsweep._app.files.columns import Columns, Labels
from costsweep._app.files.formats import expand, open_source
from costsweep._app.files.keys import KeyColumn
from costsweep._app.files.names import example_part, matches
from costsweep._app.files.options import Options
from costsweep._app.files.source import EmptyFile, Source
from costsweep._app.files.sql import connect
from costsweep._app.files.table import Role, Table, Wanted, any_of, stacked
from costsweep._core.progress import progress

_FEW_ROWS, _FEW_SHARE = 2, 0.05
PARTLY_LABELLED = (
    " If only some rows were checked, as for a policy in use, run 'costsweep monitor'."
)
_CAUSES = {
    r"\*[\d.]+": "Weka puts a * on the predicted class's probability. Remove every *.",
    r"[cds]|continuous|discrete|string": "It may be one of the two rows of types and roles that "
    "Orange writes under the header. Delete both.",
    r"[-+]?inf(inity)?|.*\de\+?\d{3,}": "Replace it with a finite number.",
}

_FORMAT_OF_OPTION = {"sheet": "a workbook", "encoding": "text", "no_header": "CSV or a workbook"}
_MOST_ROWS = 1 << 40  # a gap's number is a multiple of this for its column, plus its row


class Reader:
    """Reads one command's files into tables, and remembers where their values came from.

    A table is made in three steps: `table` or `each` reads it, `rows_to_drop` checks its missing
    values, and `complete` drops those rows and reads its keys.
    """

    def __init__(self, database: Any, scratch: Path, options: Options) -> None:
        self.database, self._scratch, self.options = database, scratch, options
        self._used_options: set[str] = set()
        self.labels = Labels(options.pos_label)
        self.dropped = 0
        self._opened: dict[str, Source] = {}  # kept until read, since a pipe opens only once
        self._gaps: list[Callable[[int], str]] = []
        self._keys: list[tuple[str, Source, Any]] = []

    def has_column(self, name: str, file: str, beside: Sequence[str]) -> bool:
        """Return whether a file, a folder's first file or the file of labels has a column.

        ``beside`` are other names that help to find the header.
        """
        files = [expand(x)[0] for x in (file, self.options.join) if x is not None]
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
        _check_amounts(wanted, source.names, source.shown)
        self._used_options.update(source.format_options)
        return source

    def sources(self, names: Sequence[str], wanted: Wanted) -> Iterator[tuple[int, Source]]:
        """Yield each file, after the index of the name that stands for it.

        Writers of parts leave empty files, so those are passed over unless there are no others.
        """
        files = [(i, file) for i, name in enumerate(names) for file in expand(name)]
        empty = []
        with progress(len(files), "Reading") as advance:
            for i, file in files:
                try:
                    yield i, self.open(file, wanted)
                except EmptyFile as error:
                    empty.append((file, error))
                advance(1)
        if len(empty) == len(files):
            raise empty[0][1]
        for file, fault in empty:
            if file in names:
                tell("note", str(fault))

    def each(self, names: Sequence[str], wanted: Wanted) -> list[Table]:
        """Return a table for each file or folder, which still has its rows with missing values."""
        parts = [[Table.empty(wanted)] for _ in names]
        for i, source in self.sources(names, wanted):
            parts[i].append(self.table(source, wanted)[0])
        return list(map(stacked, parts))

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
        self._keys += [(name, source, columns.keys[i]) for name, i in keys.items()]
        needed = {x: keys[x] for role, x in wanted.keys if role not in (Role.GROUP, Role.PARTNER)}
        gaps = {
            name: self.mark_gaps(columns.missing[i], functools.partial(_describe_gap, source, i))
            for name, i in [(None, label), *numbers.items(), *needed.items()]
            if i in columns.missing
        }
        values = {name: columns.numbers[i] for name, i in numbers.items()}
        table = Table(positive, values, {name: columns.keys[i] for name, i in keys.items()}, gaps)
        return table if columns.blank is None else table.take(~columns.blank), columns.blank

    def mark_gaps(self, missing: Array, describe: Callable[[int], str]) -> Array:
        """Return a column's entry for ``Table.gaps``. ``describe`` words the gap in a row."""
        self._gaps.append(describe)
        return np.where(missing, len(self._gaps) * _MOST_ROWS + np.arange(len(missing)), 0)

    def rows_to_drop(self, tables: Sequence[Table], wanted: Wanted) -> Array | None:
        """Mark the rows that lack a value in any of these tables, which have the same rows.

        Return None if there are none, and raise an error if they may not be dropped.
        """

        def describe(gap: int) -> str:
            return self._gaps[gap // _MOST_ROWS - 1](gap % _MOST_ROWS)

        return any_of(
            [_rows_to_drop(x, wanted, self.options.drop_missing, describe) for x in tables]
        )

    def complete(self, table: Table, wanted: Wanted, dropped: Array | None) -> Table:
        """Return the table without the dropped rows, and with its keys read."""
        if dropped is not None:
            self.dropped += int(dropped.sum())
            note_dropped(int(dropped.sum()), len(dropped))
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
        return KeyColumn(texts, self.options.dates, place, categories).read(role)


@contextlib.contextmanager
def reading(options: Options, threads: int | None = None) -> Iterator[Reader]:
    """Yield a reader, with a database and a scratch folder that last for the block."""
    with (
        tempfile.TemporaryDirectory(prefix="costsweep-") as scratch,
        connect(Path(scratch), threads) as database,
    ):
        yield (reader := Reader(database, Path(scratch), options))
    reader.note_unused_options()


def note_dropped(rows: int, total: int) -> None:
    """Tell the user how many rows were dropped."""
    tell("note", f"dropped {rows:,} of {total:,} rows for a missing or unreadable value.")


def harm_of_dropping(dropped: Array, positive: Array | None) -> str | None:
    """Describe how dropping these rows could bias the result, or return None.

    A few rows can hardly move a result, whichever they are.
    """
    if positive is None:
        return None
    if len(np.unique(positive[~dropped])) < 2:
        return "leave at most one class"
    is_few = dropped.sum() <= max(_FEW_ROWS, _FEW_SHARE * len(dropped))
    return None if is_few else f"lose {dropped.mean():.0%} of the rows"


def check_dropping(
    finding: str, harm: str | None, drop: bool, act: str = "Dropping them", hint: str = ""
) -> None:
    """Refuse to drop rows without ``--drop-missing``, and with it warn of any harm."""
    if not drop:
        advice = (
            f"Mend such rows. {act} would {harm}" if harm else "Mend it, or pass --drop-missing"
        )
        raise UserError(f"{finding} {advice}.{hint}")
    if harm:
        warn(f"{finding} To drop such rows is to {harm}, so the result may be biased.{hint}")


def changes_alerts(finding: str, hint: str) -> UserError:
    """Return the error for a row that cannot be dropped under an alerting rule."""
    return UserError(
        f"{finding} Such a row can take a place or start a snooze, so leaving it out would change "
        f"other rows' alerts. Mend it, or keep to periods or episodes that lack nothing.{hint}"
    )


def _rows_to_drop(
    table: Table, wanted: Wanted, drop: bool, describe: Callable[[int], str]
) -> Array | None:
    """Mark the rows that lack a value that they need, and check that they may be dropped."""
    class_costs = dict(wanted.class_costs)
    masks = {name: gaps > 0 for name, gaps in table.gaps.items() if name not in wanted.optional}
    masks |= {x: masks[x] & (table.positive == class_costs[x]) for x in class_costs.keys() & masks}
    masks = {name: mask for name, mask in masks.items() if mask.any()}
    if (dropped := any_of(list(masks.values()))) is None:
        return None
    undecided = any_of([masks.get(x) for x in wanted.deciding])
    decided = dropped & bool(wanted.deciding) & (True if undecided is None else ~undecided)
    row = int(np.argmax(decided if decided.any() else dropped))
    name = next(name for name, mask in masks.items() if mask[row])
    finding = describe(int(table.gaps[name][row]))
    hint = PARTLY_LABELLED * (name is None and bool(wanted.scores))
    if decided.any():
        raise changes_alerts(finding, hint)
    harm = harm_of_dropping(dropped, table.positive if wanted.label else None)
    if any(x in class_costs for x in masks):
        harm = "lose rows of only one class"
    act = "--drop-missing" if name in wanted.scores else "Dropping them"
    check_dropping(finding, harm, drop, act, hint)
    return dropped


def _check_readable(columns: Columns, drop: bool) -> None:
    """Refuse values that are present but unreadable, or warn if they are to be dropped.

    They are seldom a fair sample, so the message never advises dropping them.
    """
    unreadable = {i: x for i in columns.missing if (x := columns.unreadable(i)).any()}
    if not unreadable:
        return
    row, column = min((int(np.argmax(mask)), column) for column, mask in unreadable.items())
    source = columns.source
    advice = _advice(source.name_of(column), source.cell(row, column))
    message = f"{_describe_gap(source, column, row)} {advice}"
    if not drop or unreadable[column].all():
        raise UserError(message)
    count = int(unreadable[column].sum())
    warn(f"{message} Dropping such rows ({count:,} here) may bias the result.")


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


def _check_amounts(wanted: Wanted, names: Sequence[str], file: str) -> None:
    """Refuse a cost that was taken for a number, if a column has it as a name."""
    for amount in wanted.amounts:
        if matches(amount, names):
            raise UserError(
                f"The cost {amount} could be a number or the column of {file} with that name. "
                "Rename the column, or write the number another way, such as with more zeros."
            )


def _refuse_negative(columns: Columns, column: int) -> None:
    negative = columns.numbers[column] < 0
    if (unusable := any_of([columns.blank, columns.missing.get(column)])) is not None:
        negative &= ~unusable
    if negative.any():
        place = columns.source.where(int(np.argmax(negative)), column)
        raise UserError(f"{place}: a weight is negative.")
