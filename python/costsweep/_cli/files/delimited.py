"""CSV and its relatives. DuckDB guesses nothing: it is told the layout, and reads only text."""

import collections
import csv
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from costsweep._cli.errors import UserError
from costsweep._cli.files.layout import (
    SAMPLE_LINES,
    SEPARATORS,
    check_titles,
    find_layout,
    read_records,
    settle_width,
)
from costsweep._cli.files.names import matches
from costsweep._cli.files.numbers import decimal_shown_by
from costsweep._cli.files.options import LONGEST_LINE, Options
from costsweep._cli.files.source import Source
from costsweep._cli.files.sql import literal, trimmed
from costsweep._cli.files.staging import line_too_long, start_of, tidy, without_lines


class Delimited(Source):
    """``path`` is UTF-8, or else Windows-1252."""

    separators = SEPARATORS

    def __init__(
        self, database: Any, path: Path, shown: str, wanted: Sequence[str], options: Options
    ) -> None:
        self.database, self._path, self.shown, self._tidied = database, path, shown, False
        try:
            lines = self._first_lines()
        except UnicodeError:
            self._tidy()
            self._tidied, lines = False, self._first_lines()
        if not "".join(lines[:100]).strip():
            raise UserError(f"{shown} is empty.")
        try:
            layout = find_layout(lines, wanted, self.separators)
        except csv.Error:
            raise line_too_long(shown) from None
        first_row = next((line for line in lines[layout.header_end :] if line.strip()), "")
        self.layout = layout = settle_width(layout, first_row, shown, options.decimal)
        self.names, self.separator = layout.names, layout.separator
        if found := [i for name in wanted for i in matches(name, self.names)]:
            check_titles(layout, found, shown)
        # DuckDB skips records, not lines, so a stray quote above the rows would swallow some.
        self._can_skip = layout.header_end == 1 and lines[0].count('"') % 2 == 0
        self._body: Path | None = None
        if layout.separator == " " and any(" ".join(x.split()) != x.rstrip("\n") for x in lines):
            self._tidy()

    def relation(self) -> str:
        columns = ", ".join(f"c{i}: 'VARCHAR'" for i in range(len(self.names)))
        if not (self._can_skip or self._body):
            self._body = without_lines(self._path, self.layout.header_end)
        return (
            f"read_csv({literal(self._body or self._path)}, auto_detect = false, header = false, "
            f"skip = {int(self._can_skip)}, delim = {literal(self.separator)}, quote = '\"', "
            f"escape = '\"', columns = {{{columns}}}, strict_mode = true, compression = 'none', "
            f"max_line_size = {LONGEST_LINE}, hive_partitioning = false)"
        )

    def is_blank(self) -> str:
        cells = ", ".join(f"c{i}" for i in range(len(self.names)))
        # Trimming is slow, so first look for a cell that plainly starts with something.
        plainly_filled = " OR ".join(
            f"ascii(c{i}) BETWEEN 33 AND 126" for i in range(len(self.names))[:3]
        )
        return f"CASE WHEN {plainly_filled} THEN false ELSE {trimmed(f'concat({cells})')} = '' END"

    def likely_decimal(self, columns: Sequence[int]) -> str | None:
        rows = [row for row in self.layout.sample if len(row) >= len(self.names)]
        for chosen in (columns, range(len(self.names))):
            if marks := {decimal_shown_by([row[i] for row in rows]) for i in chosen} - {None}:
                return marks.pop() if len(marks) == 1 else None
        return None

    def place(self, row: int) -> str:
        return f"line {self._line_of(row)}"

    def recover(self, error: Exception) -> None:
        failure = self.unreadable("a table of text", error)
        if self._tidied:
            self._find_fault()
            raise failure
        self._tidy()

    def _line_of(self, row: int) -> int:
        """The line on which a row ends. DuckDB skips empty lines, unless there is one column."""
        with self._open("replace") as file:
            reader: Any = self._records(file)
            rows = filter(None, reader) if len(self.names) > 1 else reader
            collections.deque(itertools.islice(rows, row + 1), maxlen=0)
            return self.layout.header_end + int(reader.line_num)

    def _find_fault(self) -> None:
        width, line = len(self.names), self.layout.header_end + 1
        with self._open("replace") as file:
            reader: Any = self._records(file, strict=True)
            try:
                for row in reader:
                    place = f"{self.shown}, line {line}"
                    if row and (len(row) < width or any(row[width:])):
                        raise UserError(
                            f"{place} has {len(row)} field{'s' * (len(row) > 1)}, but the header "
                            f"has {width}. Mend or remove the line, and quote any text or number "
                            f"that holds {self.separator!r}."
                        )
                    if len(self.separator.join(row).encode()) >= LONGEST_LINE:
                        raise line_too_long(place)
                    line = self.layout.header_end + reader.line_num + 1
            except csv.Error as error:
                place = f"{self.shown}, line {line}"
                if "limit" in str(error) and self.layout.header_end + reader.line_num == line:
                    raise line_too_long(place) from None
                raise UserError(f"{place} has a quote that is not closed. Mend the line.") from None

    def _records(self, file: IO[str], strict: bool = False) -> Iterator[list[str]]:
        lines = itertools.islice(file, self.layout.header_end, None)
        return read_records(lines, self.separator, strict)

    def _first_lines(self) -> list[str]:
        if b"\0" in start_of(self._path, 16):
            raise UserError(
                f"{self.shown} is not CSV, Parquet, JSON Lines or xlsx. If it is text in UTF-16 "
                "with no byte-order mark, pass --encoding utf-16-le."
            )
        lines: list[str] = []
        with self._open("strict") as file:
            room = 2 * LONGEST_LINE
            while (
                room > 0 and len(lines) < SAMPLE_LINES and (line := file.readline(LONGEST_LINE + 1))
            ):
                if len(line) > LONGEST_LINE:
                    raise line_too_long(f"{self.shown}, line {len(lines) + 1}")
                lines.append(line)
                room -= len(line)
        return lines

    def _open(self, errors: str) -> IO[str]:
        return self._path.open(encoding="utf-8-sig", errors=errors)

    def _tidy(self) -> None:
        squeeze = self.separator == " "
        self._path = tidy(self._path, self.shown, self._path.parent, None, squeeze=squeeze)
        self._tidied, self._body = True, None
