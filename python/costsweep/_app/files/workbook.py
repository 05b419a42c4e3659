"""An xlsx sheet, read through calamine.

The workbook's XML is mended first, because calamine holds a sheet's whole rectangle in memory
however few cells are filled, reads an error as an empty cell, and fails on a duration that is too
long.
"""

import itertools
import re
import warnings
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from costsweep._app.errors import UserError, import_extra, quoted
from costsweep._app.files.arrow import InMemory, arrow
from costsweep._app.files.delimited import SAMPLE_LINES, Layout, check_titles, find_header
from costsweep._app.files.names import folded, listed, matches, numbered
from costsweep._app.files.options import SHEET_CELLS, SHEET_RATIO
from costsweep._app.files.source import EmptyFile, Request
from costsweep._app.files.staging import reporting_damage, scratch_file

_CELL, _ROW = rb"<(?:\w+:)?c(?=[\s>/])", rb"<(?:\w+:)?row(?=[\s>/])"
_REFERENCE = rb"""\sr\s*=\s*["']"""
_FILLED = re.compile(
    rb"(%s)(?:([^>]*?%s)([A-Za-z]{1,7})(\d{1,9}))?(?=[^>]*(?<!/)>(?!</))" % (_CELL, _REFERENCE)
)
_ERROR = re.compile(rb"""t=["']e["'](?=[^<>]*>)""")
# The style of a number too large for a date. Without it, the number cannot be a duration.
_STYLE_OF_HUGE = re.compile(
    rb"""s=["']\d+["'](?=[^<>]*>(?:<(?:\w+:)?f[^<]*(?:</[\w:]+>)?)?<(?:\w+:)?v>-?(?:\d{9}|[\d.]+[eE]\+?\d))"""
)
# A formula's cell, up to its value, and then any value.
_FORMULA = re.compile(
    rb"(%s[^<>]*)>(<(?:\w+:)?f[\s>/][^<]*(?:</[\w:]*f>)?)(?:<[\w:]*v\s*(?:/>|>([^<]*)</[\w:]+>))?"
    % _CELL
)
_NOT_CALCULATED = "#NOT CALCULATED"
_LAST_ROW = 1 << 30


class _Sheet(InMemory):
    """A sheet's rows that are not blank, given by their numbers.

    A column whose cells have one type keeps it, and any other is text.
    """

    format_options = "sheet", "no_header"

    def __init__(self, rows: dict[int, list[Any]], request: Request) -> None:
        self._decimal = request.options.decimal
        first = [
            list(map(self._unambiguous, x)) for x in itertools.islice(rows.values(), SAMPLE_LINES)
        ]
        if request.options.no_header:
            layout = Layout(",", 0, numbered(len(first[0])), first, [], 0)
        else:
            layout = find_header(first, request.sought)
            check_titles(layout, request.wanted, request.shown)
            header = list(rows.values())[layout.header_end - 1]
            names = [
                _as_text(x) if isinstance(x, float) else name
                for x, name in zip(header, layout.names, strict=True)
            ]
            layout = layout._replace(names=names)
        body = list(rows.values())[layout.header_end :]
        self._layout = layout
        self._cells = list(zip(*body, strict=True)) or [()] * len(layout.names)
        table = arrow().table(list(map(_typed, self._cells)), layout.names)
        super().__init__(table, request, list(rows)[layout.header_end :])

    def column(self, name: str) -> int:
        column = super().column(name)
        if column < len(self._cells) and _NOT_CALCULATED in self._cells[column]:
            raise UserError(
                f"{self.where(self._cells[column].index(_NOT_CALCULATED), column)}: its formula "
                "was never calculated. Open the workbook in a spreadsheet, recalculate it and save "
                "it."
            )
        return column

    def likely_decimal(self, columns: Sequence[int]) -> str | None:
        return self._layout.likely_decimal(columns)

    def exact_texts(self, in_json: bool) -> dict[int, Any]:
        exact = {"BIGINT", "DOUBLE", "BOOLEAN"} if in_json else {"BIGINT"}
        return {i: _texts(x) for i, x in enumerate(self._cells) if self.type_of(i) not in exact}

    def _for_reading(self, column: int) -> Any:
        values, cells = self._table.column(column), self._cells[column]
        if values.type != "string" or float not in set(map(type, cells)):
            return values
        return arrow().array([self._unambiguous(x) or None for x in cells], "string")

    def _unambiguous(self, cell: object) -> str:
        """Write a cell as text, in which a number such as 1.234 cannot pass for thousands."""
        text = _as_text(cell)
        if not isinstance(cell, float):
            return text
        text += "0" * (text[-4:-3] == ".")
        return text.replace(".", ",") if self._decimal == "comma" else text


def open_workbook(path: Path, request: Request) -> _Sheet:
    """Read the sheet that ``--sheet`` names, or else the one with the wanted columns."""
    calamine, shown = import_extra("python_calamine"), request.shown
    with reporting_damage(shown, "xlsx", calamine.CalamineError, OverflowError):
        path, row_numbers = _prepared(path, shown, request.scratch)
        with path.open("rb") as file:
            book = calamine.CalamineWorkbook.from_filelike(file)
        titles = [x.name for x in book.sheets_metadata if x.typ == calamine.SheetTypeEnum.WorkSheet]
        title = _choose_sheet(book, titles, request)
        cells = _read_rows(book, title, skip_empty_area=False)
    rows = {i: row for i, row in zip(row_numbers, cells, strict=False) if any(map(_is_filled, row))}
    shown = f"{shown}, sheet {quoted(title)}"
    if not rows:
        raise EmptyFile(f"{shown} is empty.")
    return _Sheet(rows, request._replace(shown=shown))


def _read_rows(book: Any, title: str, **options: Any) -> Any:
    with warnings.catch_warnings():
        # Either default suits us, and calamine's releases for Python 3.10 lack the keyword.
        warnings.filterwarnings("ignore", "The default load_merged_cells", DeprecationWarning)
        return book.get_sheet_by_name(title).to_python(**options)


def _choose_sheet(book: Any, titles: list[str], request: Request) -> str:
    sheet, shown = request.options.sheet, request.shown
    if sheet is not None:
        if not (named := matches(sheet, titles)):
            raise UserError(f"{shown} has no sheet {quoted(sheet)}. It has {listed(titles)}.")
        return titles[named[0]]
    if len(titles) <= 1:
        if not titles:
            raise UserError(f"{shown} has no sheet of cells.")
        return titles[0]
    names, merits = set(map(folded, request.sought)), {}
    for title in titles:
        rows = _read_rows(book, title, nrows=SAMPLE_LINES)
        cells = {folded(str(cell)) for cell in set(itertools.chain.from_iterable(rows))}
        merits[title] = (
            (bool(rows) if request.options.no_header else len(names & cells)),
            bool(rows),
        )
    best = [title for title in titles if merits[title] == max(merits.values())]
    if len(best) > 1 and merits[best[0]][0]:
        raise UserError(
            f"{shown} has these columns on the sheets {listed(best)}. Pick one with --sheet."
        )
    return best[0]


def _is_filled(cell: object) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def _is_whole(cell: object) -> bool:
    """Return whether a cell is whole. Workbooks hold floats, and an id must not gain ".0"."""
    return isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**63


def _as_text(cell: Any) -> str:
    return str(int(cell) if _is_whole(cell) else cell)


def _texts(cells: Sequence[Any]) -> Any:
    return arrow().array([_as_text(x) or None for x in cells], "string")


def _typed(cells: Sequence[Any]) -> Any:
    """Return the cells as an Arrow column of their one type, or of text if they have several."""
    filled = [x for x in cells if x != ""]
    if len(set(map(type, filled))) != 1:
        return _texts(cells)
    kind = int if all(map(_is_whole, filled)) else lambda x: x
    return arrow().array([None if x == "" else kind(x) for x in cells])


class _Filled(NamedTuple):
    """A sheet's filled cells."""

    cells: int
    rows: set[int]
    columns: set[int]
    are_referenced: bool  # a cell need not say where it is

    def span(self) -> int:
        """Return the number of cells in the rectangle from A1 that holds them all."""
        return max(self.rows, default=0) * max(self.columns, default=0)


def _prepared(path: Path, shown: str, scratch: Path) -> tuple[Path, Sequence[int]]:
    """Return the path of a workbook that suits calamine, and the number that each row had."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    sheets = {name: _filled(xml) for name, xml in parts.items() if b"sheetData" in xml}
    most = max(SHEET_CELLS, SHEET_RATIO * sum(x.cells for x in sheets.values()))
    mended = {x: _STYLE_OF_HUGE.sub(b"", _ERROR.sub(b't="str"', parts[x])) for x in sheets}
    is_pending = re.search(rb"fullCalcOnLoad=.(1|true)", parts["xl/workbook.xml"])
    mended = {name: _marking_formulas(xml, bool(is_pending)) for name, xml in mended.items()}
    numbers: Sequence[int] = range(1, _LAST_ROW)
    if any(x.span() > most for x in sheets.values()):
        if all(x.are_referenced for x in sheets.values()):
            numbers = sorted(set().union(*(x.rows for x in sheets.values())))
            columns = sorted(set().union(*(x.columns for x in sheets.values())))
            mended = {name: _closed_up(xml, numbers, columns) for name, xml in mended.items()}
        if (span := max(_filled(xml).span() for xml in mended.values())) > most:
            raise UserError(
                f"{shown} has a sheet whose few cells are scattered over {span:,}, beyond the "
                f"limit of {most:,}. Delete stray cells, or save it as CSV."
            )
    if all(xml == parts[name] for name, xml in mended.items()):
        return path, numbers
    with zipfile.ZipFile(copy := scratch_file(scratch), "w") as archive:
        for name, content in (parts | mended).items():
            archive.writestr(name, content)
    return copy, numbers


def _marking_formulas(xml: bytes, is_pending: bool) -> bytes:
    """Mark the formulas of a sheet that was never calculated.

    Libraries that write formulas leave their values empty or 0, for a spreadsheet to work out.
    """
    if not is_pending or any(x[3] not in (None, b"", b"0") for x in _FORMULA.finditer(xml)):
        return xml
    value = b' t="str">%s<v>' + _NOT_CALCULATED.encode() + b"</v>"
    return _FORMULA.sub(lambda x: re.sub(rb"""\st=["']\w+["']""", b"", x[1]) + value % x[2], xml)


def _filled(xml: bytes) -> _Filled:
    count, letters, digits = 0, set(), set()
    for count, cell in enumerate(_FILLED.finditer(xml), start=1):  # noqa: B007
        letters.add(cell[3])
        digits.add(cell[4])
    rows, columns = (
        set(map(int, filter(None, digits))),
        set(map(_column_number, filter(None, letters))),
    )
    if None in letters:  # so take the farthest that such a cell could be
        numbered = list(map(int, re.findall(rb"%s[^>]*?%s(\d{1,9})" % (_ROW, _REFERENCE), xml)))
        pieces = re.split(_ROW, xml)
        rows.add(max(numbered, default=0) + len(pieces) - len(numbered))
        named = map(_column_number, re.findall(rb"%s([A-Za-z]{1,7})" % _REFERENCE, xml))
        columns.add(max(named, default=0) + max(len(re.findall(_CELL, x)) for x in pieces))
    return _Filled(count, rows, columns, None not in letters)


def _closed_up(xml: bytes, rows: Sequence[int], columns: Sequence[int]) -> bytes:
    """Move a sheet's filled rows and columns next to each other."""
    row_of = {row: b"%d" % new for new, row in enumerate(rows, start=1)}
    column_of = {column: _column_letters(new) for new, column in enumerate(columns, start=1)}
    return _FILLED.sub(
        lambda x: x[1] + x[2] + column_of[_column_number(x[3])] + row_of[int(x[4])], xml
    )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**i for i, letter in enumerate(letters.upper()[::-1]))


def _column_letters(number: int) -> bytes:
    return _column_letters((number - 1) // 26) + bytes([65 + (number - 1) % 26]) if number else b""
