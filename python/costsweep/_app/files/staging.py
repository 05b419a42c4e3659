"""Any input as a plain file that DuckDB can read: unpacked, and in UTF-8."""

import bz2
import codecs
import contextlib
import errno
import gzip
import lzma
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from costsweep._app.errors import UserError, import_extra, line_too_long
from costsweep._app.files.names import listed
from costsweep._app.files.options import (
    DETECTED_BYTES,
    LONGEST_LINE,
    UNPACKED_BYTES,
    UNPACKED_RATIO,
)

PARQUET, ZIP = b"PAR1", b"PK\x03\x04"
PACKED_SUFFIX = r"\.(gz|bz2|xz|zst|zstd|zip)$"
_BLOCK = 1 << 20
_MAY_LACK_LINES = rb"PAR1|PK\x03\x04|ARROW1|FEA1|[\s\0\xbb\xbf\xef\xfe\xff]*[\[{]"
_MOST_LAYERS = 3
_DAMAGE_ERRORS = EOFError, OSError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error
_DAMAGE_ERRNOS = None, errno.EINVAL  # any other is the system's fault, such as a full disk
_OPENERS: dict[bytes, tuple[str, Callable[[Path], Any]]] = {
    rb"\x1f\x8b": ("gzip", gzip.open),
    rb"BZh[1-9](1AY&SY|\x17rE8P)": ("bzip2", bz2.open),
    rb"\xfd7zXZ\x00": ("xz", lzma.open),
    rb"\x28\xb5\x2f\xfd": (
        "zstd",
        lambda x: import_extra("pyarrow").input_stream(x, "zstd"),
    ),
}

# These spell other letters in plain ASCII, so that an id such as +AGE- could pass for them.
_ESCAPED = "utf-7", "hz"


def stage(name: str, shown: str, scratch: Path) -> tuple[Path, list[str]]:
    """Return the path of an input's unpacked bytes, and its parts' names if it is xlsx or npz."""
    path = Path(name).absolute()
    # A pipe can be read only once, and DuckDB can be given only ordinary names.
    if name == "-" or not path.is_file() or not all(map(_is_ordinary, path.parts[1:])):
        path = scratch_file(scratch)
        with contextlib.ExitStack() as files:
            source = sys.stdin.buffer if name == "-" else files.enter_context(open(name, "rb"))
            _copy_pipe(source, files.enter_context(path.open("wb")), shown)
    most = max(UNPACKED_BYTES, UNPACKED_RATIO * path.stat().st_size)
    for _ in range(_MOST_LAYERS):
        start = start_of(path, 16)
        if start.startswith(ZIP):
            with reporting_damage(shown, "zip or xlsx"), zipfile.ZipFile(path) as archive:
                parts = [x.filename for x in archive.infolist() if not x.is_dir()]
                _check_size(sum(x.file_size for x in archive.infolist()), most, shown)
                if "xl/workbook.xml" in parts or all(x.endswith(".npy") for x in parts):
                    return path, parts
                path = _unpack(archive.open(_only_file(parts, shown)), most, shown, scratch)
        elif openers := [x for mark, x in _OPENERS.items() if re.match(mark, start)]:
            with reporting_damage(shown, openers[0][0]):
                path = _unpack(openers[0][1](path), most, shown, scratch)
        else:
            break
    return path, []


def encoding_of(path: Path, shown: str) -> str:
    """Detect the encoding of a file of text from its start."""
    detect, start = import_extra("chardet").detect, start_of(path, DETECTED_BYTES + 4)
    found = detect(start, max_bytes=DETECTED_BYTES, exclude_encodings=_ESCAPED)["encoding"]
    if found is None:
        raise _not_text(shown, None)
    return codecs.lookup(found).name


def decoded(path: Path, shown: str, scratch: Path, encoding: str) -> Path:
    """Copy a file's text in UTF-8."""
    copy = scratch_file(scratch)
    with _decoding(shown, encoding):
        recode(path, encoding, copy.open("w", encoding="utf-8", newline=""))
    if b"\0" in start_of(copy, 16):
        raise _not_text(shown, encoding)
    return copy


def recode(path: Path, encoding: str, output: IO[str]) -> None:
    """Copy a file's text to an open file of text, and close that."""
    with output, path.open(encoding=encoding, newline="") as text:
        shutil.copyfileobj(text, output, _BLOCK)


@contextlib.contextmanager
def reporting_damage(shown: str, kind: str, *errors: type[Exception]) -> Iterator[None]:
    """Turn the errors of a damaged file into a UserError. ``errors`` are its reader's own."""
    errors += _DAMAGE_ERRORS
    try:
        yield
    except errors as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None) not in _DAMAGE_ERRNOS:
            raise
        if "not implemented" in str(error).lower():
            raise UserError(
                f"{shown} has a column that cannot be read: {error}. Leave it out."
            ) from None
        if "encrypted" in str(error):
            raise UserError(f"{shown} has a password. Save it without one.") from None
        raise UserError(
            f"{shown} is a damaged or incomplete {kind} file. Get a new copy."
        ) from None


def scratch_file(scratch: Path) -> Path:
    """Return a new path in the scratch folder."""
    return Path(tempfile.mkdtemp(dir=scratch), "data")


def start_of(path: Path | str, size: int = 4) -> bytes:
    """Return a file's first bytes."""
    with open(path, "rb") as file:
        return file.read(size)


def first_lines(path: Path, shown: str, count: int) -> list[str]:
    """Return a file's first lines, or fewer than ``count`` if they are very long."""
    lines: list[str] = []
    room = 2 * LONGEST_LINE
    with path.open(encoding="utf-8-sig") as file:
        while room > 0 and len(lines) < count and (line := file.readline(LONGEST_LINE + 1)):
            if len(line) > LONGEST_LINE:
                raise line_too_long(f"{shown}, line {len(lines) + 1}")
            lines.append(line)
            room -= len(line)
    return lines


def without_lines(path: Path, scratch: Path, count: int) -> Path:
    """Copy a file without its first lines."""
    with path.open(encoding="latin-1", newline="") as text:  # a character for each byte
        start = sum(len(text.readline()) for _ in range(count))
    with path.open("rb") as file, (copy := scratch_file(scratch)).open("wb") as rest:
        file.seek(start)
        shutil.copyfileobj(file, rest)
    return copy


def tidied(path: Path, shown: str, scratch: Path, *, squeeze: bool = False) -> Path:
    """Copy a file with one kind of line end, and the same line numbers.

    Lines of spaces become empty and, with ``squeeze``, each run of spaces becomes one.
    """
    copy = scratch_file(scratch)
    with (
        _decoding(shown, "UTF-8"),
        path.open(encoding="utf-8-sig") as text,
        copy.open("w", encoding="utf-8", newline="") as out,
    ):
        while lines := text.read(_BLOCK) + text.readline():
            if squeeze:
                lines = re.sub(r"^ | $", "", re.sub(r"[ \t]+", " ", lines), flags=re.MULTILINE)
            out.write(re.sub(r"\n[ \t\x1a]+(?=\n|\Z)", "\n", f"\n{lines}")[1:])
    return copy


def _copy_pipe(pipe: Any, copy: Any, shown: str) -> None:
    """Copy a pipe, and give up on a line that is too long, since the pipe may never end.

    Only packed files and JSON can go far without a line end.
    """
    block, run = pipe.read(_BLOCK), 0
    is_text = not any(re.match(mark, block) for mark in (*_OPENERS, _MAY_LACK_LINES))
    limit = 4 * LONGEST_LINE if is_text else UNPACKED_BYTES  # UTF-32 takes four bytes a letter
    while copy.write(block):
        end = max(block.rfind(b"\n"), block.rfind(b"\r"))
        if (run := len(block) + (run if end < 0 else -end)) > limit:
            raise line_too_long(shown, LONGEST_LINE if is_text else limit)
        block = pipe.read(_BLOCK)


def _is_ordinary(name: str) -> bool:
    return name.isprintable() and "\\" not in name


def _only_file(parts: list[str], shown: str) -> str:
    """Return the name of a zip archive's one visible file."""
    if {"xl/workbook.bin", "mimetype"} & set(parts):
        raise UserError(f"{shown} is an xlsb or OpenDocument file. Save it as xlsx or CSV.")
    files = [x for x in parts if not re.search(r"(^|/)(\.|__MACOSX/)", x)]
    if len(files) != 1:
        raise UserError(
            f"{shown} is a zip archive of {len(files)} files, {listed(files)}. Unzip it, and name "
            "those to read."
        )
    return files[0]


def _unpack(packed: Any, most: int, shown: str, scratch: Path) -> Path:
    path = scratch_file(scratch)
    with packed, path.open("wb") as copy:
        while copy.write(packed.read(_BLOCK)):
            _check_size(copy.tell(), most, shown)
    return path


def _check_size(size: int, most: int, shown: str) -> None:
    if size > most:
        raise UserError(
            f"{shown} unpacks to more than the limit, which is {UNPACKED_BYTES >> 30} GiB or "
            f"{UNPACKED_RATIO} times its size. If it is sound, unpack it or save it as CSV."
        )


@contextlib.contextmanager
def _decoding(shown: str, encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise _not_text(shown, encoding) from None


def _not_text(shown: str, encoding: str | None) -> UserError:
    if encoding is None:
        return UserError(
            f"{shown} is in no format that costsweep knows. Save it as CSV or Parquet or, if it is "
            "text, name its --encoding."
        )
    return UserError(f"{shown} is not text in {encoding}. Name its encoding with --encoding.")
