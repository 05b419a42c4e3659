"""Any input as a plain file that DuckDB can read, copied only if it has to be."""

import codecs
import gzip
import re
import shutil
import sys
import tempfile
import zlib
from pathlib import Path
from typing import IO

from costsweep._cli.errors import UserError
from costsweep._cli.files.options import LONGEST_LINE

_BLOCK = 1 << 20
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
PARQUET, ZIP, _GZIP = b"PAR1", b"PK\x03\x04", b"\x1f\x8b"


def scratch_file(scratch: Path) -> Path:
    return Path(tempfile.mkdtemp(dir=scratch), "data")


def start_of(path: Path | str, size: int = 4) -> bytes:
    with open(path, "rb") as file:
        return file.read(size)


def stage(name: str, shown: str, scratch: Path) -> Path:
    """The unzipped bytes, under a name that DuckDB cannot take for a pattern or an address."""
    path = scratch_file(scratch)
    if name == "-":
        _copy(sys.stdin.buffer, path, shown)
    else:
        with open(name, "rb") as file:
            if Path(name).is_file():
                path.symlink_to(Path(name).resolve())
            else:  # a pipe
                _copy(file, path, shown)
    if not start_of(path).startswith(_GZIP):
        return path
    unzipped = scratch_file(scratch)
    try:
        with gzip.open(path) as file:
            _copy(file, unzipped, shown)
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise UserError(f"{shown} is a damaged or incomplete gzip file. Get a new copy.") from None
    return unzipped


def _copy(source: IO[bytes] | gzip.GzipFile, path: Path, shown: str) -> None:
    with path.open("wb") as copy:
        block = source.read(LONGEST_LINE + 1)
        if block.startswith((PARQUET, ZIP, _GZIP)) or block.lstrip().startswith(b"["):
            copy.write(block)  # these have no lines
            shutil.copyfileobj(source, copy)
            return
        while block:
            if len(block) > LONGEST_LINE and b"\n" not in block and b"\r" not in block:
                raise line_too_long(shown)
            copy.write(block)
            block = source.read(LONGEST_LINE + 1)


def without_lines(path: Path, lines: int) -> Path:
    """A copy that lacks the first lines."""
    with path.open(encoding="latin-1", newline="") as text:  # a character for each byte
        start = sum(len(text.readline()) for _ in range(lines))
    copy = scratch_file(path.parent)
    with path.open("rb") as file, copy.open("wb") as rest:
        file.seek(start)
        shutil.copyfileobj(file, rest)
    return copy


def line_too_long(place: str) -> UserError:
    return UserError(f"{place}: a line is longer than the limit of {LONGEST_LINE:,} bytes.")


def marked_encoding(path: Path) -> str | None:
    """The encoding that a byte-order mark gives, unless it is UTF-8."""
    start = start_of(path)
    return next((name for mark, name in _MARKS.items() if start.startswith(mark)), None)


def tidy(
    path: Path,
    shown: str,
    scratch: Path,
    encoding: str | None,
    *,
    squeeze: bool = False,
    limit: bool = True,
) -> Path:
    """A copy in UTF-8 with one kind of line end, and the same line numbers. Lines of spaces become
    empty and, with ``squeeze``, each run of spaces becomes one. ``limit`` refuses long lines."""
    copy = scratch_file(scratch)
    for each in [encoding] if encoding else ["utf-8-sig", "cp1252"]:
        try:
            with path.open(encoding=each) as text, copy.open("w", encoding="utf-8") as out:
                while block := text.read(_BLOCK):
                    if len(rest := text.readline(LONGEST_LINE + 1)) > LONGEST_LINE and limit:
                        raise line_too_long(shown)
                    out.write(_tidy_lines(block + rest, squeeze))
            return copy
        except UnicodeError:
            continue
    raise UserError(
        f"{shown} is not text in {encoding or 'UTF-8 or Windows-1252'}. If it is text, name its "
        "encoding with --encoding."
    )


def _tidy_lines(lines: str, squeeze: bool) -> str:
    if squeeze:
        return re.sub(r"^ | $", "", re.sub(r"[ \t]+", " ", lines), flags=re.MULTILINE)
    return re.sub(r"^[ \t\x1a]+$", "", lines, flags=re.MULTILINE)
