"""JSON Lines, or one JSON array of objects. Values are read as text."""

import itertools
import json
from pathlib import Path
from typing import Any

from costsweep._cli.errors import UserError
from costsweep._cli.files.options import LONGEST_LINE
from costsweep._cli.files.source import Source
from costsweep._cli.files.sql import literal
from costsweep._cli.files.staging import line_too_long


class JsonLines(Source):
    """``path`` is tidy UTF-8."""

    def __init__(
        self, database: Any, path: Path, shown: str, is_array: bool, decimal: str | None
    ) -> None:
        self.database, self._path, self.shown, self._is_array = database, path, shown, is_array
        self._decimal, self.names = decimal, []
        # Any line may bring a new key.
        query = (
            f"SELECT keys FROM (SELECT json_keys(json) AS keys, row_number() OVER () AS row "
            f"FROM {self._objects()}) GROUP BY keys ORDER BY min(row)"
        )
        found = self.read(lambda _: query, lambda found: found.fetchall())
        for (keys,) in found:
            if keys and len(set(keys)) < len(keys):
                raise UserError(f"{shown} has an object with the same key twice. Remove one.")
        self.names = list(dict.fromkeys(key for (keys,) in found for key in keys or ()))

    def relation(self) -> str:
        pointers = ("/" + name.replace("~", "~0").replace("/", "~1") for name in self.names)
        values = (
            f"{self._text_at(literal(pointer))} AS c{i}" for i, pointer in enumerate(pointers)
        )
        return f"(SELECT {', '.join(['json', *values])} FROM {self._objects()})"

    def place(self, row: int) -> str:
        if self._is_array:
            return f"object {row + 1}"
        with self._path.open(encoding="utf-8") as file:
            filled = itertools.compress(itertools.count(1), map(str.strip, file))
            return f"line {next(itertools.islice(filled, row, None))}"

    def recover(self, error: Exception) -> None:
        failure = self.unreadable("JSON", error)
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
        raise failure

    def _text_at(self, pointer: str) -> str:
        text = f"json_extract_string(json, {pointer})"
        if self._decimal != "comma":
            return text
        return f"if(json_type(json, {pointer}) = 'DOUBLE', replace({text}, '.', ','), {text})"

    def _objects(self) -> str:
        kind = "array" if self._is_array else "newline_delimited"
        return (
            f"read_json_objects({literal(self._path)}, format = '{kind}', "
            "compression = 'uncompressed', hive_partitioning = false)"
        )
