"""CSV and its relatives: finding the layout, and reading the text."""

import collections
import contextlib
import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from costsweep._app.errors import UserError, line_too_long
from costsweep._app.files.json_files import refuse_wrapped_json
from costsweep._app.files.names import folded, matches, numbered
from costsweep._app.files.numbers import decimal_shown_by
from costsweep._app.files.options import LONGEST_LINE
from costsweep._app.files.source import EmptyFile, Request, Source
from costsweep._app.files.sql import file_literal, literal, trimmed
from costsweep._app.files.staging import first_lines, tidied, without_lines

_SEPARATORS = ",\t;| "
SAMPLE_LINES = 500
_MOST_TITLE_LINES = 100


class Layout(NamedTuple):
    """One way to split a file's first lines into title rows, a header and rows of data."""

    separator: str
    header_end: int  # the lines up to the header's last
    names: list[str]
    sample: list[list[str]]  # the first rows
    above: list[list[str]]  # the title rows
    found: int  # how many of the wanted columns it has

    def likely_decimal(self, columns: Sequence[int]) -> str | None:
        """Return the decimal mark that these columns show or, failing that, the others."""
        width = len(self.names)
        rows = [row for row in self.sample if len(row) >= width]
        for chosen in ([i for i in columns if i < width], range(width)):
            if marks := {decimal_shown_by([row[i] for row in rows]) for i in chosen} - {None}:
                return marks.pop() if len(marks) == 1 else None
        return None


class Delimited(Source):
    """A file of delimited text. ``path`` must be UTF-8."""

    format_options = "encoding", "no_header"

    def __init__(self, path: Path, request: Request) -> None:
        super().__init__(request)
        self._path, self._scratch, options = path, request.scratch, request.options
        lines = first_lines(path, self.shown, SAMPLE_LINES)
        if not "".join(lines).strip():
            raise EmptyFile(f"{self.shown} is empty.")
        try:
            layout = (
                _layout_without_header(lines)
                if options.no_header
                else _find_layout(lines, request.sought)
            )
        except csv.Error:
            raise line_too_long(self.shown) from None
        if not layout.found:
            refuse_wrapped_json(lines, self.shown)
        first_row = next((line for line in lines[layout.header_end :] if line.strip()), "")
        self.layout = layout = _settle_width(layout, first_row, self.shown, options.decimal)
        self.names, self.separator = layout.names, layout.separator
        check_titles(layout, request.wanted, self.shown)
        self._skip, self._is_tidy = layout.header_end, False
        self._is_parallel, self._escape = True, '"'
        # DuckDB skips records, not lines, so a stray quote above the rows would swallow some.
        if self._skip > 1 or lines[0].count('"') % 2 or not lines[0].strip():
            self._path, self._skip = without_lines(path, self._scratch, self._skip), 0
        if self.separator == " " and any(" ".join(x.split()) != x.rstrip("\n") for x in lines):
            self.recover()

    def own_rows(self) -> str:
        columns = ", ".join(f"c{i}: 'VARCHAR'" for i in range(len(self.names)))
        return (
            f"read_csv({file_literal(self._path)}, auto_detect = false, "
            f"header = false, skip = {self._skip}, "
            f"delim = {literal(self.separator)}, quote = '\"', escape = '{self._escape}', "
            f"columns = {{{columns}}}, strict_mode = true, compression = 'none', "
            f"max_line_size = {LONGEST_LINE}, hive_partitioning = false, "
            f"parallel = {self._is_parallel})"
        )

    def is_blank(self) -> str:
        cells = ", ".join(f"c{i}" for i in range(len(self.names)))
        # Trimming is slow, so first look for a cell that plainly starts with something.
        plainly_filled = " OR ".join(
            f"ascii(c{i}) BETWEEN 33 AND 126" for i in range(len(self.names))[:3]
        )
        return f"CASE WHEN {plainly_filled} THEN false ELSE {trimmed(f'concat({cells})')} = '' END"

    def likely_decimal(self, columns: Sequence[int]) -> str | None:
        return self.layout.likely_decimal(columns)

    def place(self, row: int) -> str:
        """Return the line on which a row ends.

        DuckDB skips empty lines, unless there is only one column.
        """
        with self._records() as reader:
            rows = filter(None, reader) if len(self.names) > 1 else reader
            collections.deque(itertools.islice(rows, row + 1), maxlen=0)
            return f"line {self.layout.header_end + reader.line_num}"

    def recover(self) -> None:
        """Retry with tidied lines, and then on one thread and perhaps with Spark's escapes."""
        if not self._is_tidy:
            self._path = tidied(
                self._path, self.shown, self._scratch, squeeze=self.separator == " "
            )
        elif self._is_parallel:
            # With line breaks in quotes, a thread that starts in mid-file may not find a row. One
            # thread would, but it overlooks an open quote, so the file is checked first.
            if fault := self._find_fault():
                self._escape = "\\"
                if self._find_fault():
                    raise fault
            self._is_parallel = False
        else:
            super().recover()
        self._is_tidy = True

    def _find_fault(self) -> UserError | None:
        """Return an error for the first line that is ragged, too long or has an open quote."""
        width, line = len(self.names), self.layout.header_end + 1
        with self._records(strict=True) as reader:
            try:
                for row in reader:
                    place = f"{self.shown}, line {line}"
                    if row and (len(row) < width or any(row[width:])):
                        return UserError(
                            f"{place} has {len(row)} field{'s' * (len(row) > 1)}, but the header "
                            f"has {width}. Mend or remove the line, and quote any text or number "
                            f"that holds {self.separator!r}."
                        )
                    if len(self.separator.join(row).encode()) >= LONGEST_LINE:
                        return line_too_long(place)
                    line = self.layout.header_end + reader.line_num + 1
            except csv.Error as error:
                place = f"{self.shown}, line {line}"
                if "limit" in str(error) and self.layout.header_end + reader.line_num == line:
                    return line_too_long(place)
                return UserError(f"{place} has a quote that is not closed. Mend the line.")
        return None

    @contextlib.contextmanager
    def _records(self, strict: bool = False) -> Iterator[Any]:
        with self._path.open(encoding="utf-8-sig") as file:
            lines = itertools.islice(file, self._skip, None)
            yield _read_records(lines, self.separator, strict, self._escape)


def find_header(rows: list[list[str]], wanted: Iterable[str]) -> Layout:
    """Find the header as `_find_layout` does, among rows of cells of which none is blank."""
    sought = set(map(folded, wanted))
    headers = [_header_names(row, ",") for row in rows[:_MOST_TITLE_LINES]]
    layouts = (
        Layout(",", i + 1, names, rows[i + 1 :], rows[:i], len(sought & set(map(folded, names))))
        for i, names in enumerate(headers)
    )
    return max(layouts, key=_merit)


def check_titles(layout: Layout, wanted: Sequence[str], file: str) -> None:
    """Refuse title rows that look like data.

    Sorting a file's lines can move its header down, and the rows above it must not be lost.
    """
    columns = [i for name in wanted for i in matches(name, layout.names)]
    seen = [{row[i].strip() for row in layout.sample if i < len(row)} for i in columns]
    for row in layout.above:
        if columns and len(row) == len(layout.names):
            cells = [row[i].strip() for i in columns]
            numeric = [bool(re.fullmatch(r"[-+.,\deE%]+", cell)) for cell in cells]
            like_data = [
                a or (cell and cell in b) for a, cell, b in zip(numeric, cells, seen, strict=True)
            ]
            if all(like_data) and (len(columns) > 1 or len(layout.above) > 5 or len(row) == 1):
                raise UserError(
                    f"{file} has rows of data above its header. Move the header to the top."
                )


def _find_layout(lines: list[str], wanted: Iterable[str]) -> Layout:
    """Find the separator and the header. There must be a line that is not blank.

    The header is the first line that has the most wanted names and fits the rows below it.
    """
    names = set(map(folded, wanted))
    layouts = (x for separator in _SEPARATORS for x in _candidate_layouts(lines, names, separator))
    return max(layouts, key=_merit)


def _layout_without_header(lines: list[str]) -> Layout:
    """Find the separator of a file with no header.

    It is the least ambiguous of those that split most rows alike.
    """
    start = next((i for i, x in enumerate(lines) if x.strip() and not x.startswith("# ")), 0)
    layouts = []
    for separator in "\t;|, ":
        body = [" ".join(x.split()) if separator == " " else x for x in lines[start:]]
        rows = [row for row in _read_records(body, separator) if "".join(row).strip()] or [[""]]
        width = Counter(map(len, rows)).most_common(1)[0][0]
        layouts.append(Layout(separator, start, numbered(width), rows, [], 0))
    return next((x for x in layouts if len(x.names) > 1), layouts[0])


def _candidate_layouts(lines: list[str], wanted: set[str], separator: str) -> Iterator[Layout]:
    """Yield a layout for each line that could be the header under this separator."""
    if separator == " ":
        lines = [" ".join(line.split()) for line in lines]
    # Each line is tried by itself, since a title may hold a stray quote.
    alone = [next(_read_records([line], separator), []) for line in lines[:_MOST_TITLE_LINES]]
    for start in (i for i, line in enumerate(lines[:_MOST_TITLE_LINES]) if line.strip()):
        reader = _read_records(lines[start:], separator)
        names = _header_names(next(reader), separator)
        found = len(wanted & set(map(folded, names)))
        if found or start < 10:
            end = start + reader.line_num  # type: ignore[attr-defined]
            rows = [row for row in itertools.islice(reader, SAMPLE_LINES) if "".join(row).strip()]
            yield Layout(separator, end, names, rows, alone[:start], found)


def _header_names(cells: list[str], separator: str) -> list[str]:
    """Return a header's names, without the comment mark that NumPy writes before them."""
    if separator == " " and cells[:1] == ["#"]:
        return cells[1:]
    return [re.sub(r"^# ", "", cell).strip() for cell in cells]


def _merit(layout: Layout) -> tuple[object, ...]:
    """Return the key by which the best layout is chosen."""
    width = len(layout.names)
    usual = Counter(map(len, layout.sample)).most_common(1)
    excess = usual[0][0] - width if usual else 0
    if layout.found:
        return layout.found, excess == 0 or (excess == 1 and width > 1), excess == 0 or width > 1
    # The layout is needed only to list the columns, so any fair guess serves.
    fits = width > 1 and excess in (0, 1)
    return 0, fits, bool(usual), layout.separator != " ", all(layout.names[1:])


def _settle_width(layout: Layout, first_row: str, file: str, decimal: str | None) -> Layout:
    """Make the header as wide as the rows.

    R gives its row names no header, and some programs end only the header with a separator.
    """
    names, rows = layout.names, layout.sample
    widths = set(map(len, rows))
    if rows and max(widths) < len(names) and not any(names[max(widths) :]):
        return layout._replace(names=names[: max(widths)])
    if widths != {len(names) + 1} or not any(row[-1].strip() for row in rows):
        return layout
    if len({row[0] for row in rows}) < len(rows):
        return layout  # not row names, so the rows are ragged
    has_points = any(re.fullmatch(r"-?\d*\.\d+", cell) for row in rows for cell in row)
    if layout.separator == "," and not (
        first_row.startswith('"') or has_points or decimal == "point"
    ):
        raise UserError(
            f"{file} has one more field in each row than in its header. If the first is a row "
            "name, pass --decimal point. If a decimal comma splits a number, save the file with "
            "semicolons."
        )
    return layout._replace(names=["", *names])


def _read_records(
    lines: Iterable[str], separator: str, strict: bool = False, escape: str = '"'
) -> Iterator[list[str]]:
    csv.field_size_limit(LONGEST_LINE)
    escapes: dict[str, Any] = {} if escape == '"' else {"escapechar": escape, "doublequote": False}
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict, **escapes)
