"""How the user said to read the files, and the limits on them."""

from typing import NamedTuple

LONGEST_LINE = 2_000_000  # bytes
LARGEST_WORKBOOK = 1 << 30  # bytes, unpacked
LARGEST_POLICY = 1 << 28  # bytes, enough for two million steps
MOST_CELLS = 50_000_000  # in the rectangle from A1 to a sheet's last row and column


class Options(NamedTuple):
    decimal: str | None = None  # "point" or "comma"
    encoding: str | None = None
    sheet: str | None = None
    pos_label: str | None = None
    drop_missing: bool = False
