"""Opening files by what they hold, whatever their names say."""

import codecs
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from costsweep._cli.errors import UserError
from costsweep._cli.files.delimited import Delimited
from costsweep._cli.files.json_lines import JsonLines
from costsweep._cli.files.options import Options
from costsweep._cli.files.parquet import Parquet
from costsweep._cli.files.source import Source
from costsweep._cli.files.staging import PARQUET, ZIP, marked_encoding, stage, start_of, tidy
from costsweep._cli.files.unsupported import refuse_logged_table, refuse_unsupported_file
from costsweep._cli.files.workbook import open_workbook

_JSON = re.compile(rb'\s*(\[\s*)?\{\s*["}]')


def expand(name: str) -> list[str]:
    """A folder stands for its Parquet files, without the hidden ones that writers leave."""
    if name == "-" or not Path(name).is_dir():
        return [name]
    contents = sorted(Path(name).rglob("*"))
    refuse_logged_table(name, contents)
    found = [
        str(path)
        for path in contents
        if path.is_file()
        and not any(part.startswith((".", "_")) for part in path.relative_to(name).parts)
        and (path.suffix.lower() in (".parquet", ".parq", ".pq") or start_of(path) == PARQUET)
    ]
    if not found:
        raise UserError(f"{name} is a folder with no Parquet files. Name the files themselves.")
    return found


def open_source(
    database: Any, scratch: Path, name: str, wanted: Sequence[str], options: Options
) -> Source:
    """``wanted`` are names that the header must have, which is how it is found."""
    shown = "standard input" if name == "-" else name
    path = stage(name, shown, scratch)
    start = start_of(path)
    if start == PARQUET:
        return Parquet(database, path, shown)
    if start == ZIP:
        return open_workbook(database, path, shown, wanted, options)
    refuse_unsupported_file(start_of(path, 32), shown)
    if encoding := marked_encoding(path) or options.encoding:
        path = tidy(path, shown, scratch, encoding)
    if found := _JSON.match(start_of(path, 4096).removeprefix(codecs.BOM_UTF8)):
        is_array = bool(found[1])
        return JsonLines(
            database,
            tidy(path, shown, scratch, None, limit=not is_array),
            shown,
            is_array,
            options.decimal,
        )
    return Delimited(database, path, shown, wanted, options)
