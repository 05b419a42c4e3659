"""Tables in JSON: one object for each line, one array of objects, or one object of columns."""

import itertools
import json
import re
from pathlib import Path
from typing import Any

from costsweep._app.errors import UserError, line_too_long
from costsweep._app.files.names import listed, matches
from costsweep._app.files.numbers import LONG_DECIMAL
from costsweep._app.files.options import LONGEST_LINE
from costsweep._app.files.source import EmptyFile, Request, Source
from costsweep._app.files.sql import file_literal, literal
from costsweep._app.files.staging import scratch_file, start_of, tidied

JSON = re.compile(r'\s*((\[\s*)?\{\s*["}]|\[\s*\]\s*$)')


class JsonSource(Source):
    """A file of JSON objects, one on each line or all in an array. ``path`` is tidy UTF-8."""

    format_options = ("encoding",)

    def __init__(self, path: Path, request: Request, is_array: bool) -> None:
        super().__init__(request)
        self._path, self._is_array, self._decimal = path, is_array, request.options.decimal
        self._has_long_numbers = re.search(LONG_DECIMAL, start_of(path, 1 << 16).decode("latin-1"))
        # Any line may bring a new key.
        query = (
            f"SELECT keys FROM (SELECT json_keys(json) AS keys, row_number() OVER () AS row "
            f"FROM {self._objects()}) GROUP BY keys ORDER BY min(row)"
        )
        key_lists = self.rows(query)
        for (keys,) in key_lists:
            if keys and len(set(keys)) < len(keys):
                raise UserError(f"{self.shown} has an object with the same key twice. Remove one.")
        self.names = list(dict.fromkeys(key for (keys,) in key_lists for key in keys or ()))
        if not key_lists:
            raise EmptyFile(f"{self.shown} is empty.")

    def own_rows(self) -> str:
        values = (f"{self._text_of(name)} AS c{i}" for i, name in enumerate(self.names))
        return f"(SELECT {', '.join(['json', *values])} FROM {self._objects()})"

    def place(self, row: int) -> str:
        if self._is_array:
            return f"object {row + 1}"
        with self._path.open(encoding="utf-8") as file:
            filled = itertools.compress(itertools.count(1), map(str.strip, file))
            return f"line {next(itertools.islice(filled, row, None))}"

    def recover(self) -> None:
        with self._path.open(encoding="utf-8") as file:
            for number, line in enumerate(() if self._is_array else file, start=1):
                if len(line) > LONGEST_LINE:
                    raise line_too_long(f"{self.shown}, line {number}")
                try:
                    json.loads(line.strip() or "0")
                except (ValueError, RecursionError):
                    raise UserError(
                        f"{self.shown}, line {number} is not JSON. Each line needs one whole "
                        "object."
                    ) from None
        raise UserError(f"{self.shown} cannot be read as JSON. It may be damaged or incomplete.")

    def _text_of(self, name: str) -> str:
        """Return SQL for a member's value as text, with all its digits."""
        pointer = literal("/" + name.replace("~", "~0").replace("/", "~1"))
        text = f"json_extract_string(json, {pointer})"
        if self._has_long_numbers:  # which DuckDB would round
            pattern = literal(
                rf"{re.escape(json.dumps(name))}\s*:\s*(-?[\d.]{{18,}}([eE][-+]?\d+)?)"
            )
            long = f"regexp_extract(json, {pattern}, 1)"
            text = f"if(TRY_CAST({long} AS DOUBLE) = TRY_CAST({text} AS DOUBLE), {long}, {text})"
        if self._decimal != "comma":
            return text
        return f"if(json_type(json, {pointer}) = 'DOUBLE', replace({text}, '.', ','), {text})"

    def _objects(self) -> str:
        kind = "array" if self._is_array else "newline_delimited"
        return (
            f"read_json_objects({file_literal(self._path)}, format = '{kind}', "
            "compression = 'uncompressed', hive_partitioning = false)"
        )


def open_json(path: Path, request: Request) -> JsonSource:
    """Open JSON in any of the layouts that hold a table."""
    path = tidied(path, request.shown, request.scratch)
    with path.open(encoding="utf-8") as file:
        is_array = file.read(1 << 16).lstrip().startswith("[")
    array = None if is_array else _as_array(path, request)
    return JsonSource(array or path, request, is_array or array is not None)


def refuse_wrapped_json(lines: list[str], shown: str) -> None:
    """Refuse JSON that does not start as JSON does, such as under a title or in a code fence."""
    filled = [(number, line) for number, line in enumerate(lines, start=1) if line.strip()]
    objects = sum(bool(re.match(r'\s*\{\s*"', line)) for _, line in filled)
    is_comment = filled[0][1].lstrip().startswith(("```", "#", "/"))
    below = "".join(line for _, line in filled[1:])
    if 2 * objects >= len(filled) or (is_comment and re.search(r'^[\[\s]*\{\s*"', below, re.M)):
        raise UserError(
            f"{shown} holds JSON, but line {filled[0][0]} is not JSON. Remove any title, comment "
            "or code fence."
        )


def _as_array(path: Path, request: Request) -> Path | None:
    """Copy a table that is one JSON object as an array of rows. Return None for other JSON."""
    with path.open(encoding="utf-8") as file:
        lines = filter(str.strip, file)
        first, second = next(lines), next(lines, "")
        if first.rstrip().endswith("}") and second.lstrip().startswith("{"):
            return None
        try:
            document = json.loads(
                "".join([first, second, *lines]),
                object_pairs_hook=_unique_members,
                parse_float=_parse_float,
            )
        except (ValueError, RecursionError):
            return None  # read as JSON Lines, it gets a message that names the line
    try:
        rows = _document_rows(document, request)
    except (TypeError, ValueError):
        raise UserError(f"{request.shown} has columns of different lengths. Mend them.") from None
    if rows is None:
        return None
    copy = scratch_file(request.scratch)
    copy.write_text(json.dumps(rows), "utf-8")
    return copy


def _document_rows(document: dict[str, Any], request: Request) -> list[Any] | None:
    """Return the rows of an object in one of pandas' layouts, or None if it is no table."""
    single = [key for key, value in document.items() if not isinstance(value, list | dict)]
    if any(matches(name, single) for name in request.wanted):
        return None  # it is one row
    names, data = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(data, list):
        rows = [_unique_members(list(zip(map(str, names), row, strict=True))) for row in data]
        return _indexed(rows, document.get("index"))
    if isinstance(data, list) and all(isinstance(row, dict) for row in data):
        return data
    members = list(document.values())
    if lists := _lists_of_rows(document, request):
        if len(lists) > 1:
            raise UserError(
                f"{request.shown} has rows in the lists {listed(lists)}. Save each as a file."
            )
        return list(document[lists[0]])
    if members and all(isinstance(x, list) for x in members):
        return [dict(zip(document, row, strict=True)) for row in zip(*members, strict=True)]
    if not members or not all(isinstance(x, dict) for x in members):
        return None
    if any(matches(name, list(members[0])) for name in request.sought):
        return _indexed(members, list(document))
    index = list(dict.fromkeys(key for column in members for key in column))
    return _indexed([{name: x.get(key) for name, x in document.items()} for key in index], index)


def _lists_of_rows(document: dict[str, Any], request: Request) -> list[str]:
    """Return the keys of the lists whose objects have a wanted column, unless the keys do."""
    if any(matches(name, list(document)) for name in request.sought):
        return []
    firsts = {key: x[0] for key, x in document.items() if isinstance(x, list) and x}
    return [
        key
        for key, row in firsts.items()
        if isinstance(row, dict) and any(matches(name, list(row)) for name in request.sought)
    ]


def _indexed(rows: list[dict[str, Any]], index: list[Any] | None) -> list[dict[str, Any]]:
    """Add the index to the rows as a column, unless it only counts them."""
    if index is None or list(map(str, index)) == list(map(str, range(len(rows)))):
        return rows
    return [{"index": key, **row} for key, row in zip(index, rows, strict=True)]


def _parse_float(text: str) -> float | str:
    """Parse a decimal, but leave it as text if float64 could lose some of its digits."""
    return text if re.search(LONG_DECIMAL, text) else float(text)


def _unique_members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError
    return members
