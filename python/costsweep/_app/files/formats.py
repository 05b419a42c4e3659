"""Opening files by what they hold, whatever their names say."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from costsweep._app.errors import UserError, tell
from costsweep._app.files.arrow import ARFF, FEATHER, Parquet, open_arff, open_feather, open_npz
from costsweep._app.files.delimited import Delimited
from costsweep._app.files.json_files import JSON, open_json
from costsweep._app.files.options import Options
from costsweep._app.files.source import Request, Source
from costsweep._app.files.staging import (
    PACKED_SUFFIX,
    PARQUET,
    decoded,
    encoding_of,
    stage,
    start_of,
)
from costsweep._app.files.workbook import open_workbook

_READ_IN_PLACE = "ascii", "utf-8", "utf-8-sig"
_SAVE = "Save its table as Parquet or CSV."
_UNSUPPORTED_BY_START = {
    rb"\xd0\xcf\x11\xe0": "an xls file, or has a password. Save it as plain xlsx or CSV.",
    rb"<stata_dta>|[n-s][\x01\x02]\x01\x00": f"a Stata file. {_SAVE}",
    rb"\$FL[23]": f"an SPSS file. {_SAVE}",
    rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB": f"a SAS file. {_SAVE}",
    rb"RD[XA][23]\n|X\n\x00\x00\x00[\x02\x03]": f"an R data file. {_SAVE}",
    rb"\x80[\x02-\x05]": f"a pickle, which could run code. {_SAVE}",
    rb"\x93NUMPY": "one NumPy array. Save labels and scores by name, with numpy.savez.",
    rb"ORC[\x00-\x1f]": f"an ORC file. {_SAVE}",
    rb"Obj\x01": f"an Avro file. {_SAVE}",
    rb"MATLAB \d\.\d MAT": f"a MATLAB file. {_SAVE}",
    rb"\x89HDF\r\n": f"an HDF5 file. {_SAVE}",
    rb"SQLite format 3\x00": f"an SQLite database. {_SAVE}",
    rb"(?s).{257}ustar[ \x00]|7z\xbc\xaf|Rar!\x1a": "a tar, 7z or rar archive. Unpack it first.",
}
_TABLES_BY_LOG = {
    "_delta_log": "a Delta",
    ".hoodie": "a Hudi",
    "metadata/*.metadata.json*": "an Iceberg",
}

_PART_NAME = re.compile(
    r"\.(csv|tsv|json|jsonl|ndjson|feather|arrow)$|^(part-|\d+_\d+$)", re.IGNORECASE
)
_TABLE_NAME = re.compile(r"\.(csv|tsv|jsonl|ndjson|feather|arrow|xlsx|npz|arff)$", re.IGNORECASE)
_MAY_BE_EMPTY = re.compile(r"\.(jsonl|ndjson)$|^([._]|part[-_.]?\d|\d+_\d+$)", re.IGNORECASE)


def open_source(
    database: Any, scratch: Path, name: str, wanted: Sequence[str], options: Options
) -> Source:
    """Open a file, or standard input for "-". The ``wanted`` names help to find its header."""
    shown = "standard input" if name == "-" else name
    path, parts = stage(name, shown, scratch)
    source = _open(path, parts, Request(database, scratch, shown, wanted, options))
    source.add_partitions(Path(name).parent.parts)
    return source


def expand(name: str) -> list[str]:
    """Return the files that a name stands for.

    A folder stands for its Parquet files or, with none, its other parts. Writers' own files, which
    are hidden, do not count.
    """
    if name == "-" or not Path(name).is_dir():
        return [name]
    files = _visible_files(name)
    parts = [
        x
        for x in files
        if x.suffix.lower() in (".parquet", ".parq", ".pq") or start_of(x) == PARQUET
    ] or [x for x in files if _PART_NAME.search(_unpacked_name(x))]
    if not parts:
        raise UserError(
            f"{name} is a folder with no Parquet, CSV or JSON files. Name the files themselves."
        )
    return list(map(str, parts))


def passed_over(name: str) -> list[str]:
    """Return a folder's files that may be tables, and are neither its parts nor copies of them."""
    if name == "-" or not Path(name).is_dir():
        return []
    stems = {_without_suffixes(Path(x)) for x in expand(name)}
    tables = (x for x in _visible_files(name) if _TABLE_NAME.search(_unpacked_name(x)))
    return [str(x) for x in tables if _without_suffixes(x) not in stems]


def may_be_empty(file: str) -> bool:
    """Return whether a file's name is one under which programs write no bytes for no rows."""
    return bool(_MAY_BE_EMPTY.search(_unpacked_name(Path(file))))


def refuse_logged_parts(names: Sequence[str]) -> None:
    """Refuse several Parquet files of a Delta, Hudi or Iceberg table.

    One such file can be read as it is, but several may hold old rows beside new ones.
    """
    parts = [Path(x) for x in names if Path(x).is_file() and start_of(x) == PARQUET]
    for folder in {x.parent for x in parts} if len(parts) > 1 else ():
        _refuse_part_of_logged_table(str(folder), folder)


def _open(path: Path, parts: list[str], request: Request) -> Source:
    """Open an unpacked file by its format. ``parts`` are the names within a workbook or npz."""
    if parts:
        return (open_workbook if "xl/workbook.xml" in parts else open_npz)(path, request)
    start = start_of(path, 512)
    if start.startswith(PARQUET):
        return Parquet(path, request)
    if start.startswith(FEATHER):
        return open_feather(path, request)
    _refuse_unsupported_file(start, request.shown)
    encoding, size = (
        request.options.encoding or encoding_of(path, request.shown),
        path.stat().st_size,
    )
    if encoding not in _READ_IN_PLACE or request.options.encoding:
        path = decoded(path, request.shown, request.scratch, encoding)
    with path.open(encoding="utf-8-sig") as file:
        text = file.read(1 << 16)
    opener = open_json if JSON.match(text) else open_arff if ARFF.match(text) else Delimited
    source: Source = opener(path, request)
    # Text that is as long in UTF-8 is plain ASCII, which every guess reads alike.
    is_plain = encoding.startswith("utf") or path.stat().st_size == size
    source.is_guessed = not (request.options.encoding or is_plain)
    if encoding not in _READ_IN_PLACE and (source.is_guessed or request.options.encoding):
        source.encoding = encoding
    if source.is_guessed:
        tell(
            "note",
            f"{request.shown} is not UTF-8, and was read as {encoding}. If its letters come out "
            "wrong, save it as UTF-8 or give --encoding.",
        )
    return source


def _visible_files(folder: str) -> list[Path]:
    """Return the files under a folder that are not hidden, with part 2 before part 10."""
    contents = sorted(_contents(Path(folder), frozenset()), key=_natural_order)
    _refuse_logged_table(folder, contents)
    _refuse_part_of_logged_table(folder, Path(folder))
    return [
        path
        for path in contents
        if path.is_file()
        and not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
    ]


def _natural_order(path: Path) -> tuple[list[str], Path]:
    return [re.sub(r"\d+", lambda x: x[0].zfill(20), part) for part in path.parts], path


def _unpacked_name(path: Path) -> str:
    return re.sub(PACKED_SUFFIX, "", path.name)


def _without_suffixes(path: Path) -> Path:
    return path.parent / Path(_unpacked_name(path)).stem


def _contents(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    """Yield everything under a folder. Links are followed, but not in a circle."""
    for path in () if (real := folder.resolve()) in above else folder.iterdir():
        yield path
        yield from _contents(path, above | {real}) if path.is_dir() else ()


def _refuse_unsupported_file(start: bytes, shown: str) -> None:
    for pattern, what in _UNSUPPORTED_BY_START.items():
        if re.match(pattern, start):
            raise UserError(f"{shown} is {what}")


def _refuse_part_of_logged_table(shown: str, folder: Path) -> None:
    """Refuse a partition of a logged table, whose log lies in a folder above."""
    root = next(
        x for x in (folder.resolve() / "_").parents if "=" not in x.name and x.name != "data"
    )
    logs = [x for pattern in _TABLES_BY_LOG for x in root.glob(pattern)]
    _refuse_logged_table(shown, logs, "is part of")


def _refuse_logged_table(folder: str, contents: Sequence[Path], verb: str = "holds") -> None:
    """Refuse a Delta, Hudi or Iceberg table, since only its log says which files are current."""
    for pattern, kind in _TABLES_BY_LOG.items():
        if any(path.match(pattern) for path in contents):
            raise UserError(
                f"{folder} {verb} {kind} table, whose files include overwritten and deleted rows. "
                "Export its current rows as plain Parquet."
            )
