"""An xlsx sheet, by way of a CSV copy."""

import csv
import itertools
import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from costsweep._cli.errors import UserError, quoted
from costsweep._cli.files.delimited import Delimited
from costsweep._cli.files.layout import SAMPLE_LINES
from costsweep._cli.files.names import folded, listed, matches
from costsweep._cli.files.options import LARGEST_WORKBOOK, MOST_CELLS, Options
from costsweep._cli.files.staging import scratch_file
from costsweep._support.imports import import_extra

_CELL_OR_ROW = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]*)(\d+)""")


class Sheet(Delimited):
    separators = ","

    def place(self, row: int) -> str:
        return f"row {self.layout.header_end + row + 1}"


def open_workbook(
    database: Any, path: Path, shown: str, wanted: Sequence[str], options: Options
) -> Sheet:
    calamine = import_extra("python_calamine", "cli")
    try:
        _check_size(path, shown)
        with path.open("rb") as file:
            book = calamine.CalamineWorkbook.from_filelike(file)
        titles = [x.name for x in book.sheets_metadata if x.typ == calamine.SheetTypeEnum.WorkSheet]
        title = _choose(book, titles, wanted, options.sheet, shown)
        rows = book.get_sheet_by_name(title).to_python(skip_empty_area=False)
    except (
        calamine.CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        OSError,
        RuntimeError,
    ):
        raise UserError(f"{shown} cannot be read as an xlsx workbook. Save it again.") from None
    copy = scratch_file(path.parent)
    with copy.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(
            [_as_text(cell, options.decimal) for cell in row] for row in rows
        )
    return Sheet(database, copy, f"{shown}, sheet {quoted(title)}", wanted, options)


def _as_text(cell: object, decimal: str | None) -> object:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return int(cell)  # a workbook has no integers, and an id must not gain a ".0"
    if isinstance(cell, float):
        text = repr(cell) + "0" * (repr(cell)[-4:-3] == ".")  # or 1.234 could pass for thousands
        return text.replace(".", ",") if decimal == "comma" else text
    return re.sub(r"\r\n?", "\n", cell) if isinstance(cell, str) else cell


def _choose(
    book: Any, titles: list[str], wanted: Sequence[str], sheet: str | None, shown: str
) -> str:
    if sheet is not None:
        if not (named := matches(sheet, titles)):
            raise UserError(f"{shown} has no sheet {quoted(sheet)}. It has {listed(titles)}.")
        return titles[named[0]]
    if len(titles) <= 1:
        if not titles:
            raise UserError(f"{shown} has no sheet of cells.")
        return titles[0]
    names, found = set(map(folded, wanted)), {}
    for title in titles:
        rows = book.get_sheet_by_name(title).to_python(nrows=SAMPLE_LINES)
        cells = {folded(str(cell)) for cell in itertools.chain.from_iterable(rows)}
        found[title] = len(names & cells), bool(rows)
    best = [title for title in titles if found[title] == max(found.values())]
    if len(best) > 1 and found[best[0]][0]:
        raise UserError(
            f"{shown} has these columns on the sheets {listed(best)}. Pick one with --sheet."
        )
    return best[0]


def _check_size(path: Path, shown: str) -> None:
    """The reader holds a sheet's whole rectangle in memory, however few cells are in use."""
    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > LARGEST_WORKBOOK:
            raise UserError(
                f"{shown} unpacks to more than the limit of {LARGEST_WORKBOOK >> 30} GiB. "
                "Save the sheet as CSV."
            )
        if "xl/workbook.xml" not in archive.namelist():
            raise UserError(f"{shown} is a zip archive but not xlsx. Unzip it, or save it as xlsx.")
        for part in archive.infolist():
            rows = columns = 0
            with archive.open(part) as file:  # which also checks the size that was declared
                tail = b""
                while block := file.read(1 << 22):
                    if cells := _CELL_OR_ROW.findall(tail + block):
                        letters, numbers = zip(*cells, strict=True)
                        rows = max(rows, *map(int, {number[:12] for number in set(numbers)}))
                        columns = max(columns, *map(_column_number, set(letters)))
                    tail = block[-64:]
                    if rows * columns > MOST_CELLS:
                        raise UserError(
                            f"{shown} has a sheet of {rows:,} rows by {columns:,} columns, beyond "
                            f"the limit of {MOST_CELLS:,} cells. Delete stray cells, or save it "
                            "as CSV."
                        )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**i for i, letter in enumerate(letters.upper()[:8][::-1]))
