"""Combining files: pooled rows, a model in each file, or labels from a second file."""

import functools
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from costsweep._app.errors import UserError, quoted, warn
from costsweep._app.files import Array
from costsweep._app.files.arrow import comparable, dense_ranks, stacked_texts
from costsweep._app.files.confidence import check_confidence
from costsweep._app.files.dropping import (
    FILL_LABELS,
    PARTLY_LABELLED,
    Gap,
    Loss,
    changes_alerts,
    check_dropping,
    tell_dropped,
)
from costsweep._app.files.events import EventFile
from costsweep._app.files.ids import find_clash, refuse_near_misses, show_key
from costsweep._app.files.names import folded, short_names
from costsweep._app.files.reader import Reader
from costsweep._app.files.repeats import refuse_repeated_files, refuse_repeated_rows
from costsweep._app.files.source import Source
from costsweep._app.files.staging import PACKED_SUFFIX
from costsweep._app.files.table import Role, Table, Wanted, stacked

# To compare two files' keys takes neither the order of groups nor a wall clock.
_COMPARED_AS = {Role.GROUP: Role.PERIOD, Role.ONSET: Role.PARTNER, Role.LOCAL_TIME: Role.TIME}


class Join:
    """Pairs files of predictions with the file of labels that ``--join`` names.

    A row's partner is the index of its row in the file of labels, or -1.
    """

    def __init__(self, reader: Reader, wanted: Wanted) -> None:
        self._reader, self._file, self._on = reader, str(reader.options.join), reader.options.on
        self._lists_events = reader.options.unmatched is not None
        self._is_partial = None in wanted.optional  # a row with no partner then has no label
        self._sources = [source for _, source in reader.sources([self._file], wanted)]
        self._tables: dict[frozenset[str], Table] = {}
        self._labels = self._labelled(wanted, frozenset())
        self._used = np.zeros_like(self._labels.positive)
        self._predicted: list[Table] = []  # the keys of the predictions that have been read
        if not len(self._used):
            raise UserError(f"There are no rows to use in {self._file}.")

    def read(self, models: Sequence[Sequence[str]], wanted: Wanted) -> list[Table]:
        """Return a table for each model's files. All have the same rows, in the first's order."""
        parts = [
            [(x, self._predictions(x, wanted)) for _, x in self._reader.sources(files, wanted)]
            for files in models
        ]
        keys = [
            stacked([Table(x.positive, {}, self._keys(x), {}) for _, x in pairs]) for pairs in parts
        ]
        self._predicted += keys
        if self._on:
            label_codes, *codes = _codes(self._reader, [self._labels, *keys], self._on)
            # An id may have several events, unless the rows need a column of theirs.
            if not self._lists_events or self._needed(parts, wanted):
                self._refuse_repeats(self._labels, label_codes, self._file)
        else:
            label_codes, *codes = (np.arange(len(x.positive)) for x in (self._labels, *keys))
        most = max(x.max(initial=0) for x in (label_codes, *codes))
        self._label_codes, positive = label_codes, self._labels.positive
        row_of_label = np.where(
            (real := _row_of_code(np.where(positive, label_codes, -1), most)) >= 0,
            real,
            _row_of_code(label_codes, most),
        )
        tables, rows_of_codes = [], []
        for files, model_parts, model_codes in zip(models, parts, codes, strict=True):
            partners, shown = row_of_label[model_codes], ", ".join(files)
            if not self._on:
                self._check_positions(
                    [source for source, _ in model_parts], len(partners), shown, wanted
                )
            ends = np.cumsum([len(x.positive) for _, x in model_parts])
            pairs = zip(model_parts, np.split(partners, ends[:-1]), strict=True)
            tables.append(stacked([self._paired(x, rows, wanted) for (_, x), rows in pairs]))
            kept = self._kept(tables[-1], partners, model_codes, shown, wanted)
            self._refuse_repeats(tables[-1], np.where(kept, model_codes, -1), shown)
            rows_of_codes.append(_row_of_code(np.where(kept, model_codes, -1), most))
        if not self._on:  # the models' files may share an id that the labels lack
            named = [(", ".join(x), [s for s, _ in y]) for x, y in zip(models, parts, strict=True)]
            if clash := find_clash(self._reader, named, wanted):
                raise UserError(
                    f"{clash.finding}, so their rows cannot both pair by position with those of "
                    f"{self._file}. Put them in its order, or give it that column and pass --on."
                )
        shared = np.min(rows_of_codes, axis=0) >= 0
        if self._lists_events and (shared != (np.max(rows_of_codes, axis=0) >= 0)).any():
            raise UserError("The models' files have different keys. Give them all the same rows.")
        self._used |= shared[label_codes]
        self._example = show_key(keys[0], self._on, 0) if len(codes[0]) else "none"
        order = codes[0][shared[codes[0]]]
        return [x.take(rows[order]) for x, rows in zip(tables, rows_of_codes, strict=True)]

    def check_all_used(self) -> None:
        """Check that every label has met a prediction.

        A label with no prediction may mean that the model skipped its hardest rows.
        """
        if not (count := int((unused := ~self._used).sum())):
            return
        if self._is_partial:
            warn(
                f"{count:,} of the {len(unused):,} labels are of rows that were not given. The "
                "figures are for the rows that were. To judge the others too, pass their files."
            )
            return
        finding = self._describe_unpaired(self._labels, unused, self._file, "among the predictions")
        remedy = (
            "Give them the score that they would have in use, such as the lowest if they would "
            f"never be flagged. If they were not meant to be scored, take them out of {self._file}."
        )
        gap = Gap(f"{finding} They have {self._example}.", remedy)
        check_dropping(gap, self._loss_of_unused(), self._reader.options.drop_missing)
        tell_dropped(count, len(unused), "having no prediction", self._file)

    def _loss_of_unused(self) -> Loss:
        """Measure the loss of the labels that have no prediction.

        Keys before or after all those of the predictions are another stretch of the rows, such as
        another month, whose share of positives may differ. A stretch of one class is not.
        """
        positive, unused = self._labels.positive, ~self._used
        codes, *predicted = _codes(
            self._reader, [self._labels, *self._predicted], self._on, Role.ID
        )
        ends = np.concatenate(predicted)
        is_among = np.ones_like(positive)
        for stretch in ((codes >= 0) & (codes < ends[ends >= 0].min()), codes > ends.max()):
            if self._lists_events or len(np.unique(positive[stretch])) == 2:
                is_among &= ~stretch
        loss = Loss.of(unused, positive, is_among & (self._labels.gaps.get(None, 0) == 0))
        if self._lists_events:  # whose negatives are the predictions with no partner
            loss.rows[0, 0] = loss.weights[0, 0] = max(len(ends) - loss.rows[0, 1], 1)
        return loss._replace(is_of_one_class=self._lists_events)

    @staticmethod
    def _needed(parts: Sequence[Sequence[tuple[Source, Table]]], wanted: Wanted) -> set[str]:
        """Return the wanted columns that some file of predictions lacks."""
        names = {*wanted.numbers, *wanted.key_names}
        return {x for some in parts for _, y in some for x in names - {*y.numbers, *y.keys}}

    def _predictions(self, source: Source, wanted: Wanted) -> Table:
        """Read the wanted columns of a file of predictions, but for those that only labels have."""
        names = {*wanted.numbers, *wanted.key_names}
        lacking = {x for x in names if not source.has(x) and self._sources[0].has(x)}
        if lacking >= set(wanted.numbers):
            source.column(wanted.numbers[0])  # raises the error for a missing column
        return self._table([source], wanted.only(names - lacking, label=False), self._on)

    def _labelled(self, wanted: Wanted, names: frozenset[str]) -> Table:
        """Read the file of labels, with these other columns. With no label, all are positive."""
        if names not in self._tables:
            table = self._table(self._sources, wanted.only(names, label=True), self._on)
            is_positive = table.positive | (wanted.label is None)
            self._tables[names] = table._replace(positive=is_positive)
        return self._tables[names]

    def _table(self, sources: Sequence[Source], wanted: Wanted, on: Sequence[str]) -> Table:
        wanted = wanted._replace(keys=[*wanted.keys, *((Role.PARTNER, x) for x in on)])
        return stacked([self._reader.table(source, wanted)[0] for source in sources])

    def _keys(self, table: Table) -> dict[str, Any]:
        return {name: table.keys[name] for name in self._on}

    def _paired(self, predictions: Table, partners: Array, wanted: Wanted) -> Table:
        """Add to each row its partner's label, and the columns that only its partner has."""
        lacking = {*wanted.numbers, *wanted.key_names} - {*predictions.numbers, *predictions.keys}
        other, is_unpaired = (
            self._labelled(wanted, frozenset(lacking)).take(partners.clip(0)),
            partners < 0,
        )
        gaps = {name: np.where(is_unpaired, 0, x) for name, x in other.gaps.items()}
        if self._is_partial and not self._lists_events:
            gaps[None] = np.where(is_unpaired, 1, gaps.get(None, 0))
        for name in lacking if self._lists_events or self._is_partial else ():
            fault = f"Only {self._file} has the column {quoted(name)}, and some rows are not in it."
            marks = self._reader.mark_gaps(is_unpaired, functools.partial(_constant, fault))
            gaps[name] = np.maximum(marks, gaps.get(name, 0))
            if name in other.numbers:
                other.numbers[name] = np.where(is_unpaired, np.nan, other.numbers[name])
        columns = (
            other.numbers | predictions.numbers,
            other.keys | predictions.keys,
            gaps | predictions.gaps,
        )
        return Table(other.positive & ~is_unpaired, *columns)

    def _kept(
        self, table: Table, partners: Array, codes: Array, shown: str, wanted: Wanted
    ) -> Array:
        """Mark the rows that have a partner or need none, and check that the rest may go."""
        if not (is_unpaired := partners < 0).any():
            return ~is_unpaired
        is_unused = ~np.isin(self._label_codes, codes[~is_unpaired])
        finding = self._describe_unpaired(table, is_unpaired, shown, f"in {self._file}")
        if is_unused.any():
            unused = self._file, self._labels.take(is_unused)
            refuse_near_misses((shown, table.take(is_unpaired)), unused, self._on)
        finding += f" That file has {show_key(self._labels, self._on, np.argmax(is_unused))}."
        if is_unpaired.all():
            raise UserError(f"{finding} Check --on.")
        if self._lists_events or self._is_partial:
            is_unpaired = codes < 0
            if not is_unpaired.any():
                return ~is_unpaired
            finding = self._describe_unpaired(table, is_unpaired, shown, "for lack of a key")
        elif self._labels.positive.all():
            finding += f" If {self._file} lists only events, pass --unmatched negative."
        hint = PARTLY_LABELLED * (not (self._lists_events or self._is_partial))
        if wanted.deciding:
            raise changes_alerts(finding, hint)
        labelled = ~is_unpaired & (table.gaps.get(None, 0) == 0)
        scores = [table.numbers[x] for x in wanted.scores]
        loss = Loss.of(is_unpaired, table.positive, labelled, scores)
        gap = Gap(finding, FILL_LABELS if hint else "Give each row its key.", hint)
        loss = loss._replace(needs_both_classes=not self._is_partial)
        check_dropping(gap, loss, self._reader.options.drop_missing)
        tell_dropped(loss.dropped, loss.size, "having no partner", shown)
        self._reader.dropped += loss.dropped
        return ~is_unpaired

    def _describe_unpaired(self, table: Table, is_unpaired: Array, file: str, where: str) -> str:
        count = int(is_unpaired.sum())
        verb = "has" if count == 1 else "have"
        return (
            f"{count:,} of the {len(is_unpaired):,} rows of {file} {verb} no partner {where}, "
            f"such as {show_key(table, self._on, np.argmax(is_unpaired))}."
        )

    def _refuse_repeats(self, table: Table, codes: Array, file: str) -> None:
        counts = np.bincount(codes + 1)
        if count := int((counts[1:] > 1).sum()):
            key = show_key(table, self._on, np.argmax((counts[codes + 1] > 1) & (codes >= 0)))
            raise UserError(
                f"{count:,} {'key is' if count == 1 else 'keys are'} repeated in {file}, such as "
                f"{key}. Remove the repeats, or add a column to --on."
            )

    def _check_positions(
        self, sources: Sequence[Source], rows: int, shown: str, wanted: Wanted
    ) -> None:
        """Check that rows can pair by position: they are as many, and no id says otherwise."""
        if rows != len(self._used):
            raise UserError(
                f"There are {rows:,} rows in {shown} but {len(self._used):,} in {self._file}, "
                "so they cannot pair by position. Name the columns that identify a row, with --on."
            )
        if clash := find_clash(
            self._reader, [(shown, sources), (self._file, self._sources)], wanted
        ):
            raise clash.error()


def pooled(reader: Reader, files: Sequence[str], wanted: Wanted, join: Join | None = None) -> Table:
    """Read files as one completed table, with the rows of each after those of the last.

    A caller that reads several sets of rows against one file of labels passes its ``join``.
    """
    refuse_repeated_files(files)
    if join is not None:
        tables = join.read([files], wanted)
    elif reader.options.join is not None:
        tables = _read_joined(reader, [files], wanted)
    else:
        parts = [part for some in reader.parts(files, wanted) for part in some]
        refuse_repeated_rows(parts, wanted)
        tables = [table for _, table in parts]
    table = _with_events(reader, stacked(tables), wanted, files)
    dropped = reader.rows_to_drop([table], wanted)
    complete = _complete(reader, table, wanted, dropped, files)
    for name in wanted.scores:
        check_confidence(table, name, dropped, partial=None in wanted.optional)
    return complete


def by_column(numbers: dict[str, Array], scores: Sequence[str]) -> dict[str, Array]:
    """Return each model's scores, where each is a column of one table."""
    if len(set(map(str.strip, scores))) < len(scores):
        raise UserError("--score names a column twice. Name each model once.")
    return {name: numbers[name] for name in scores}


def by_file(
    reader: Reader, files: Sequence[str], wanted: Wanted, *, checks_labels: bool = False
) -> tuple[Table, dict[str, Array]]:
    """Return a table and each model's scores, where each model has a file of the same rows.

    The first wanted number is the score, and all else must be the same in every file. With
    ``checks_labels``, that includes any labels that a file has beside the joined ones.
    """
    names = _model_names(files)
    sources = []
    if reader.options.join is None:
        parts = reader.parts(files, wanted)
        tables = [stacked([Table.empty(wanted), *(x for _, x in some)]) for some in parts]
        sources = [(file, [x for x, _ in some]) for file, some in zip(files, parts, strict=True)]
    else:
        tables = _read_joined(reader, [[file] for file in files], wanted)
        if checks_labels:
            _check_own_labels(reader, files, wanted)
    for file, table in zip(files, tables, strict=True):
        if (size := len(table.positive)) != len(tables[0].positive):
            raise _not_the_same_rows(
                f"{file} has {size:,} rows but {files[0]} has {len(tables[0].positive):,}"
            )
    if sources and len(tables[0].positive) and (clash := find_clash(reader, sources, wanted)):
        raise clash.error()
    tables = [_with_events(reader, x, wanted, files) for x in tables]
    if len({len(x.positive) for x in tables}) > 1:
        raise _not_the_same_rows("The files differ in their episodes or times")
    missing = reader.rows_to_drop(tables, wanted)
    first = _complete(reader, tables[0], wanted, missing, files)
    for file, table in zip(files, tables, strict=True):
        check_confidence(table, wanted.numbers[0], missing, file)
    tables = [table if missing is None else table.take(~missing) for table in tables]
    for file, table in zip(files, tables, strict=True):
        for name, ours, theirs in _shared_columns(reader, tables[0], table, wanted):
            if (differ := (ours != theirs) & ((ours == ours) | (theirs == theirs))).any():
                row = np.argmax(differ)
                row = row if missing is None else np.flatnonzero(~missing)[row]
                raise _not_the_same_rows(
                    f"{file} and {files[0]} differ in the column {quoted(name)}, at row "
                    f"{row + 1:,} of the data",
                )
    return first, {
        name: x.numbers[wanted.numbers[0]] for name, x in zip(names, tables, strict=True)
    }


def find_model(name: str | None, models: Sequence[str]) -> str | None:
    """Return the model that a user's name or path stands for, or else the name as it is."""
    if name is None or name in models:
        return name
    parts = Path(os.path.abspath(name)).parts
    spellings = {
        folded(x)
        for x in (name, _stem(name), *(os.path.join(*parts[i:]) for i in range(len(parts))))
    }
    matching = [model for model in models if folded(model) in spellings]
    return matching[0] if len(matching) == 1 else name


def _read_joined(reader: Reader, models: Sequence[Sequence[str]], wanted: Wanted) -> list[Table]:
    """Read the models' files against the file of labels, all of whose rows must belong to them."""
    join = Join(reader, wanted)
    tables = join.read(models, wanted)
    join.check_all_used()
    return tables


def _check_own_labels(reader: Reader, files: Sequence[str], wanted: Wanted) -> None:
    """Refuse files whose own labels differ for the same key."""
    on, label = reader.options.on, str(wanted.label)
    labelled = [x for x in files if x != "-" and reader.has_column(label, x, on, joined=False)]
    columns = Wanted(label, [], [(Role.PARTNER, x) for x in on])
    tables = [stacked([x for _, x in some]) for some in reader.parts(labelled, columns)]
    codes = _codes(reader, tables, on)
    for file, table, own in zip(labelled, tables, codes, strict=True):
        _, ours, theirs = np.intersect1d(codes[0], own, return_indices=True)
        differ = (tables[0].positive[ours] != table.positive[theirs]) & (own[theirs] >= 0)
        if differ.any():
            key = show_key(table, on, int(theirs[np.argmax(differ)]))
            raise UserError(
                f"{file} and {labelled[0]} differ in the column {quoted(label)}, at {key}. Mend "
                "it, or name the file with the right labels as --join."
            )


def _codes(
    reader: Reader, tables: Sequence[Table], names: Sequence[str], role: Role = Role.PARTNER
) -> list[Array]:
    """Return numbers for each table's rows that are equal where the keys are. Blank is -1."""
    columns = (stacked_texts([x.keys[name] for x in tables]) for name in names)
    codes, *others = map(reader.key, names, columns, [role] * len(names))
    for other in others:
        pairs = dense_ranks(codes * (other.max() + 1) + other)
        codes = np.where(np.minimum(codes, other) < 0, -1, pairs)
    return np.split(codes, np.cumsum([len(x.positive) for x in tables])[:-1])


def _with_events(reader: Reader, table: Table, wanted: Wanted, files: Sequence[str]) -> Table:
    return EventFile.of(reader, wanted.events).label(table, files) if wanted.events else table


def _complete(
    reader: Reader, table: Table, wanted: Wanted, dropped: Array | None, files: Sequence[str]
) -> Table:
    if not len((table := reader.complete(table, wanted, dropped)).positive):
        raise UserError(f"There are no rows to use in {', '.join(files)}.")
    return table


def _shared_columns(reader: Reader, a: Table, b: Table, wanted: Wanted) -> Iterator[Any]:
    """Yield the name and both tables' values of each column that must be the same in both."""
    yield wanted.label, a.positive, b.positive
    yield from ((name, a.numbers[name], b.numbers[name]) for name in wanted.numbers[1:])
    for role, name in wanted.keys:
        if not a.keys[name].equals(b.keys[name]):
            as_role = _COMPARED_AS.get(role, role)
            both = reader.key(name, stacked_texts([a.keys[name], b.keys[name]]), as_role)
            yield name, *np.split(comparable(both), 2)


def _not_the_same_rows(finding: str) -> UserError:
    return UserError(
        f"{finding}. With one --score each file is a model, so all need the same rows in the same "
        "order, unless --on COL pairs them by a column of ids."
    )


def _model_names(files: Sequence[str]) -> list[str]:
    """Name the models by their files' stems or, if those clash, by the ends of their paths."""
    for names in (list(map(_stem, files)), short_names(files)):
        if len(set(names)) == len(files):
            return names
    raise UserError("A file is named twice. Name each model's file once.")


def _stem(file: str) -> str:
    return Path(re.sub(PACKED_SUFFIX, "", file)).stem or file


def _constant(text: str, _row: int) -> str:
    return text


def _row_of_code(codes: Array, most: int) -> Array:
    """Return the row that has each code up to ``most``: -1 if none has, and for the code -1."""
    rows = np.full(most + 2, -1)
    rows[codes] = np.arange(len(codes))
    rows[-1] = -1
    return rows
