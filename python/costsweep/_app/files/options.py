"""How the user said to read the files, and the limits on them."""

from collections.abc import Sequence
from typing import NamedTuple

LONGEST_LINE = 2_000_000  # bytes
DETECTED_BYTES = 1 << 24  # at the start of a file, from which its encoding is detected
LARGEST_POLICY = 1 << 28  # bytes, enough for two million steps
# An archive may unpack to so many bytes, or so many times its size, whichever is more.
UNPACKED_BYTES, UNPACKED_RATIO = 1 << 30, 200
# A sheet may span so many cells, or so many times its filled ones, whichever is more.
SHEET_CELLS, SHEET_RATIO = 2_000_000, 50


class Options(NamedTuple):
    """The flags that say how to read files, under their own names."""

    decimal: str | None = None  # "point" or "comma"
    encoding: str | None = None
    dates: str | None = None  # "dmy" or "mdy"
    sheet: str | None = None
    pos_label: str | None = None
    drop_missing: bool = False
    no_header: bool = False
    join: str | None = None  # the file of labels
    on: Sequence[str] = ()  # the columns that pair its rows with the others'
    unmatched: str | None = None  # "negative" if that file lists only events
    events: str | None = None  # the file of events, in place of labels
    event_time: str | None = None
    window: str | None = None
