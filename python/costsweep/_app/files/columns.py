"""A file's numbers and labels as arrays."""

import math
import re
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from costsweep._app.errors import UserError, quoted
from costsweep._app.files import Array
from costsweep._app.files.arrow import fetch_arrays, to_numpy
from costsweep._app.files.names import folded
from costsweep._app.files.numbers import LONG_DECIMAL, is_missing, plain_number, written_numbers
from costsweep._app.files.source import Source
from costsweep._app.files.sql import first_row, literal, trimmed

_INTEGER_TYPES = {"BOOLEAN"} | {
    sign + size for sign in ("", "U") for size in ("TINYINT", "SMALLINT", "INTEGER", "BIGINT")
}
_NUMBER_TYPES = _INTEGER_TYPES | {"DOUBLE", "FLOAT"}
_MOST_SPELLINGS = 12  # of a label, for the quick pass
_SAMPLE_ROWS = 4096
_UNKNOWN = 255  # the code of a label that the first rows did not have
_EXACT_INTEGERS = 2**53  # float64 holds every whole number up to here

Label: TypeAlias = str | float

_TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
# The labels that need no --pos-label, as (negative, positive).
_USUAL_PAIRS: tuple[tuple[Label, Label], ...] = ((0, 1), (-1, 1), ("f", "t"), ("n", "y"))
_MOST_LABEL_SPELLINGS = 1000


class _CodedColumn(NamedTuple):
    """A column of a few distinct texts, as an index for each row. Some may be in no row."""

    codes: Array
    texts: list[str]


class Columns:
    """The chosen columns of one file, by index, with an entry for each row of its relation.

    One quick pass reads plain values. Only a column in which it finds anything else is read again,
    from a table of its cells as text.

    ``missing`` has a mask for each column that lacks a value anywhere, and ``blank`` marks the rows
    that are only spacing. ``keys`` are Arrow's text.
    """

    def __init__(
        self,
        source: Source,
        label: int | None,
        numbers: Sequence[int],
        keys: Sequence[int],
        decimal: str | None,
    ) -> None:
        self.source, self._stated_decimal = source, decimal
        self._likely_decimal = decimal or source.likely_decimal(numbers)
        self._chosen = sorted({*numbers, *keys, *[label] * (label is not None)})  # type: ignore[type-var]
        self.blank: Array | None = None
        self.missing: dict[int, Array] = {}
        self.keys = source.altered_texts(keys)
        parts = [f"{self._quick_number(i)} AS n{i}" for i in dict.fromkeys(numbers)]
        parts += [f"{self._key(i)} AS k{i}" for i in set(keys) - set(self.keys)]
        if label is not None:
            spellings = self._first_spellings(label)
            parts.append(f"{self._quick_code(label, spellings)} AS label")
        quick = source.read(
            lambda rows: f"SELECT {', '.join(parts or ['1'])} FROM {rows}",
            fetch_arrays if keys else lambda x: x.fetchnumpy(),
        )
        self.size = len(next(iter(quick.values())))
        self.keys |= {i: quick[f"k{i}"] for i in keys if i not in self.keys}
        for i, texts in self.keys.items():
            if texts.null_count:
                self._cells()
                self._note_missing(i, to_numpy(texts.is_null()))
        if label is not None:
            self.labels = self._label_codes(label, quick["label"], spellings)
        # Beside semicolons or decimal commas, even a plain 1.234 may be thousands.
        self._in_doubt, self._met_commas = (
            not self._likely_decimal and source.separator == ";",
            False,
        )
        self.numbers = {i: self._number(i, quick[f"n{i}"]) for i in dict.fromkeys(numbers)}
        if self._met_commas and self._likely_decimal != "comma" and len(self.numbers) > 1:
            self._likely_decimal, self._in_doubt = None, True
            self.numbers = {i: self._number(i, quick[f"n{i}"]) for i in self.numbers}

    def unreadable(self, column: int) -> Array:
        """Mark those of a column's missing values that are not empty, NA or the like."""
        text = f"c{column}"
        is_absent = f"{is_missing(text)} OR {trimmed(text)} IN ('None', '[nan]', '[]')"
        return self.missing[column] & ~self._array(f"SELECT {is_absent} FROM {self._cells()}")

    def like_numbers(self, column: int) -> Array:
        """Mark a column's cells that hold a digit or an infinity."""
        has_number = rf"regexp_matches(coalesce(c{column}, ''), '(?i)\d|\binf(inity)?\b')"
        return self._array(f"SELECT {has_number} FROM {self._cells()}")

    def _first_spellings(self, column: int) -> list[str]:
        """Return the usual labels and the first rows' texts, which the quick pass looks for.

        Return none if there are too many, or if the column's type does not suit that pass.
        """
        query = (
            "SELECT DISTINCT x "
            f"FROM (SELECT c{column}::VARCHAR AS x FROM {{rows}} LIMIT {_SAMPLE_ROWS}) "
            f"WHERE NOT {is_missing('x')} AND x = {trimmed('x')} LIMIT {_MOST_SPELLINGS + 1}"
        )
        found = self.source.rows(query)
        kind = self.source.type_of(column)
        usual = ["false", "true"] if kind == "BOOLEAN" else ["0", "1"]
        if len(found) > _MOST_SPELLINGS or kind not in {"VARCHAR", *_NUMBER_TYPES}:
            return []
        return list(dict.fromkeys([*usual, *sorted(text for (text,) in found)]))

    def _quick_code(self, column: int, spellings: list[str]) -> str:
        """Return SQL for a label's index among the spellings."""
        if len(spellings) == 2 and self.source.type_of(column) in _INTEGER_TYPES:
            return f"TRY_CAST(c{column} AS UTINYINT)"  # 0 and 1 are their own codes
        cases = (f"WHEN {literal(x)} THEN {code}::UTINYINT" for code, x in enumerate(spellings))
        unknown = f"{_UNKNOWN}::UTINYINT"
        return f"CASE c{column} {' '.join(cases)} ELSE {unknown} END" if spellings else unknown

    def _key(self, column: int) -> str:
        """Return SQL for a key's trimmed text, which is null if it is missing.

        Among numbers or times, NA is missing. Among words it is a word, as for North America.
        """
        text = f"c{column}::VARCHAR"
        sample = (
            f"SELECT {text} AS x FROM {{rows}} WHERE NOT {is_missing(text)} LIMIT {_SAMPLE_ROWS}"
        )
        ((are_numbers,),) = self.source.rows(
            rf"SELECT bool_and(x ~ '(?s)\s*[-+]?\d.*') FROM ({sample})"
        )
        is_word = "false" if are_numbers else f"upper({trimmed(text)}) = 'NA'"
        # Most keys start as no missing value does, and trimming is slow.
        is_plain = (
            f"ascii({text}) BETWEEN 48 AND 122 AND ascii({text}) NOT IN (60, 63, 78, 92, 110)"
        )
        return (
            f"CASE WHEN {is_plain} THEN {text} "
            f"WHEN NOT {is_missing(text)} OR {is_word} THEN {trimmed(text)} END"
        )

    def _quick_number(self, column: int) -> str:
        """Return SQL for a column's numbers, which is null for any that is not plain."""
        if self.source.type_of(column) in _NUMBER_TYPES:
            return f"c{column}"
        return plain_number(
            f"c{column}::VARCHAR", self._decimal_for(column, self._likely_decimal) or "point"
        )

    def _decimal_for(self, column: int, of_text: str | None) -> str | None:
        return of_text if self.source.type_of(column) == "VARCHAR" else "point"

    def _label_codes(self, column: int, quick: Array, spellings: list[str]) -> _CodedColumn:
        """Return the quick pass's labels or, if it did not know them all, read them again."""
        is_known = not np.ma.is_masked(quick) and np.ma.getdata(quick).max(initial=0) < len(
            spellings
        )
        if is_known and "None" not in spellings:
            return _CodedColumn(np.ma.getdata(quick), spellings)
        text = f"CASE WHEN NOT {is_missing('raw')} THEN {trimmed('raw')} END"
        cells = self._cells()
        self.source.database.execute(
            f"CREATE OR REPLACE TEMP TABLE texts AS SELECT raw, {text} AS text "
            f"FROM (SELECT DISTINCT c{column} AS raw FROM {cells})"
        )
        texts = self._array("SELECT coalesce(text, '') FROM texts").tolist()
        # Python writes None for no label. Beside one other word, such as Sepsis, it is a class.
        others = {meaning(x) for x in texts if x not in ("", "None")}
        if len(others) != 1 or not isinstance(next(iter(others)), str):
            texts = ["" if x == "None" else x for x in texts]
        codes = self._array(
            f"SELECT texts.rowid FROM {cells} JOIN texts ON c{column} IS NOT DISTINCT FROM raw "
            "ORDER BY cells.rowid"
        )
        self._note_missing(column, (np.array(texts, dtype=object) == "")[codes])
        return _CodedColumn(codes, texts)

    def _number(self, column: int, quick: Array) -> Array:
        """Return the quick pass's numbers or, if any is in doubt, read them again. Gaps are NaN."""
        self._refuse_merged_decimals(column, quick)
        decimal = self._decimal_for(column, self._likely_decimal)
        in_doubt = self._in_doubt and not decimal
        if not in_doubt and not np.ma.is_masked(quick):
            low, high = float(quick.min(initial=0)), float(quick.max(initial=0))
            if low > -_EXACT_INTEGERS and high < _EXACT_INTEGERS:  # which NaN is not
                return np.ma.getdata(quick)
        cells, database = self._cells(), self.source.database
        if self.source.type_of(column) not in _NUMBER_TYPES:
            unusual = f"{self._quick_number(column)} IS NULL AND NOT {is_missing(f'c{column}')}"
            if in_doubt or first_row(database, f"FROM {cells} WHERE {unusual}"):
                quick, decimal = written_numbers(
                    database,
                    f"c{column}",
                    self._decimal_for(column, self._stated_decimal),
                    decimal,
                    lambda row: self.source.where(row, column),
                )
                self._met_commas |= decimal == "comma"
            if (np.abs(np.ma.filled(quick, 0)) >= _EXACT_INTEGERS).any():
                self._refuse_rounded_integers(column)
        values = np.ma.getdata(quick)
        self._note_missing(column, missing := np.ma.getmaskarray(quick) | ~np.isfinite(values))
        return np.where(missing, np.nan, values) if column in self.missing else values

    def _refuse_rounded_integers(self, column: int) -> None:
        whole = f"TRY_CAST(c{column} AS HUGEINT)"
        query = (
            f"SELECT rowid, c{column} FROM cells "
            f"WHERE regexp_full_match(c{column}, ' *[+-]?[0-9]{{16,}} *') "
            f"AND {whole} != TRY_CAST({whole}::DOUBLE AS HUGEINT) ORDER BY rowid"
        )
        if found := first_row(self.source.database, query):
            raise UserError(
                f"{self.source.where(found[0], column)}: {quoted(found[1])} has more digits than "
                "float64 holds, so distinct values could merge. Rescale or rank the column."
            )

    def _refuse_merged_decimals(self, column: int, quick: Array) -> None:
        """Refuse two different decimals that round to the same float64.

        The search takes another pass, so it is made only if there are both long numbers and ties.
        """
        text, kind = f"c{column}::VARCHAR", self.source.type_of(column)
        is_long = f"regexp_matches({text}, {literal(LONG_DECIMAL)})"
        if kind == "VARCHAR":
            sample = f"FROM (SELECT c{column} FROM {{rows}} LIMIT {_SAMPLE_ROWS})"
            may_merge = bool(self.source.rows(f"{sample} WHERE {is_long} LIMIT 1"))
        else:
            width = re.match(r"DECIMAL\((\d+)", kind)
            may_merge = width is not None and int(width[1]) > sys.float_info.dig
        if not may_merge or len(np.unique(values := np.ma.compressed(quick))) == len(values):
            return
        digits = f"trim(regexp_replace({text}, '[eE].*|[^0-9]', '', 'g'), '0')"
        # Of decimal types, every digit is meant. In text, 17 digits may only be a float64's.
        is_meant = is_long if kind == "VARCHAR" else "true"
        query = (
            f"SELECT arg_min({text}, {digits}), arg_max({text}, {digits}) "
            f"FROM (SELECT DISTINCT c{column} FROM {{rows}}) GROUP BY {self._quick_number(column)} "
            f"HAVING min({digits}) < max({digits}) AND bool_or({is_meant}) "
            f"AND isfinite({self._quick_number(column)}) ORDER BY 1 LIMIT 1"
        )
        if found := self.source.rows(query):
            raise UserError(
                f"{self.source.shown}, column {quoted(self.source.name_of(column))}: float64 "
                f"cannot tell {found[0][0]} from {found[0][1]}. Round, rescale or rank the column."
            )

    def _note_missing(self, column: int, mask: Array) -> None:
        assert self.blank is not None
        if (mask := mask & ~self.blank).any():
            self.missing[column] = self.missing.get(column, False) | mask

    def _array(self, query: str) -> Array:
        (column,) = self.source.database.sql(query).fetchnumpy().values()
        return np.asarray(column)

    def _cells(self) -> str:
        """Return the name of a table of the chosen columns as text, which is made on first use."""
        if self.blank is None:
            chosen = ", ".join(f"c{i}::VARCHAR AS c{i}" for i in self._chosen)
            self.source.read(
                lambda rows: (
                    f"CREATE OR REPLACE TEMP TABLE cells AS "
                    f"SELECT {chosen}, {self.source.is_blank()} AS blank FROM {rows}"
                ),
                lambda _: None,
            )
            self.blank = self._array("SELECT blank FROM cells")
            if len(self.blank) != self.size:
                raise UserError(f"{self.source.shown} changed while it was being read. Try again.")
        return "cells"


class Labels:
    """The labels of all the files that are read, which must agree on which one is positive."""

    def __init__(self, pos_label: str | None) -> None:
        self._positive = None if pos_label is None else meaning(pos_label)
        self._stated_positive = pos_label
        self.spellings: dict[Label, str] = {}  # the commonest for each meaning

    def positives(self, column: _CodedColumn, name: str, place: Callable[[int], str]) -> Array:
        """Mark the positive rows, and refuse a third label.

        For errors, ``name`` describes the column and ``place`` says where one of its rows is.
        """
        if len(column.texts) > _MOST_LABEL_SPELLINGS:
            raise UserError(
                f"{name} holds {len(column.texts):,} different values, but labels have two. "
                "Check --label."
            )
        rows = [int(np.count_nonzero(column.codes == code)) for code in range(len(column.texts))]
        meanings = {code: meaning(x) for code, x in enumerate(column.texts) if x and rows[code]}
        counts: Counter[Label] = Counter()
        for code, label in meanings.items():
            counts[label] += rows[code]
        for label, _ in counts.most_common():
            codes = [code for code, each in meanings.items() if each == label]
            if label not in self.spellings and len(self.spellings) == 2:
                row = int(np.argmax(np.isin(column.codes, codes)))
                raise UserError(
                    f"{place(row)}: {quoted(column.texts[column.codes[row]])} is a third label, "
                    f"besides {self._listing()}. Reduce the column to two."
                )
            self.spellings.setdefault(label, column.texts[max(codes, key=rows.__getitem__)])
        positive = self.positive(name)
        return _has_any_code(column.codes, [code for code, x in meanings.items() if x == positive])

    def merge(self, other: "Labels", name: str) -> None:
        """Take in the labels of rows that were read separately."""
        texts = list(other.spellings.values())
        self.positives(_CodedColumn(np.arange(len(texts)), texts), name, lambda _: f"In {name}")

    def positive(self, name: str) -> Label:
        """Return the meaning of the positive label. ``name`` describes the column, for errors."""
        labels = set(self.spellings)
        if self._positive is not None:
            if len(labels) == 2 and self._positive not in labels:
                raise UserError(
                    f"--pos-label is {quoted(self._stated_positive)}, but {name} holds "
                    f"{self._listing()}."
                )
            return self._positive
        for pair in _USUAL_PAIRS:
            if labels <= set(pair):
                return pair[1]
        raise UserError(f"{name} holds {self._listing()}. Say which is positive, with --pos-label.")

    def pos_label(self) -> str | float | bool | None:
        """Return what a program that loads the same file would pass as ``pos_label``."""
        positive = self.positive("")
        text = self.spellings.get(positive, self._stated_positive or "1")
        if folded(text) in ("true", "false"):
            return None if positive else False
        if isinstance(positive, str) or folded(text) in _TRUTHS:
            return text
        if self._stated_positive is None:
            return None
        return int(positive) if positive % 1 == 0 else positive

    def _listing(self) -> str:
        return " and ".join(sorted(map(quoted, self.spellings.values())))


def meaning(text: str) -> Label:
    """Return what a label means, which is the same for TRUE, yes, 1 and 1.0."""
    text = folded(text).replace("\u2212", "-")
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return _TRUTHS.get(text, text)
    return number if math.isfinite(number) and "_" not in text else text


def _has_any_code(codes: Array, chosen: Sequence[int]) -> Array:
    return np.asarray(codes == chosen[0] if len(chosen) == 1 else np.isin(codes, chosen))
