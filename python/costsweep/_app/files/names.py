"""Matching the names that users type with a file's columns, and with fields nested in them."""

import itertools
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from costsweep._app.errors import UserError, quoted
from costsweep._app.files.sql import literal

_MOST_LISTED = 40

_Step: TypeAlias = int | str

_LAST_STEP = re.compile(r"\[(\d{1,9})\]$|\.([^.\[\]]+)$")
_SPARK_VECTOR = {"type", "size", "indices", "values"}


def folded(text: str) -> str:
    """Normalise text, to compare it without regard to case, spacing or how accents are encoded."""
    return " ".join(unicodedata.normalize("NFKC", text).replace("\ufeff", "").casefold().split())


def matches(name: str, names: Sequence[str]) -> list[int]:
    """Return the indices of the names that equal this one or, failing that, do once folded."""
    exact = [i for i, other in enumerate(names) if other == name]
    return exact or [i for i, other in enumerate(names) if folded(other) == folded(name)]


def find_column(name: str, names: Sequence[str], file: str, others: Sequence[str] = ()) -> int:
    """Return the index of the one column with this name. An error lists ``others`` too."""
    indices = matches(name, names)
    if not indices:
        numbers = [x for x in names if re.fullmatch(r"[-+]?[\d.,]+([eE][-+]?\d+)?", x)]
        is_row = numbers and list(names) != numbered(len(names))
        raise UserError(
            f"{file} has no column {quoted(name)}. Its columns are {listed([*names, *others])}."
            + " If that is a row of data, pass --no-header and name them 1, 2 and so on."
            * bool(is_row)
        )
    if len(indices) > 1:
        raise UserError(
            f"{file} has {len(indices)} columns named {quoted(name)}, which differ. Rename one."
        )
    return indices[0]


def numbered(count: int) -> list[str]:
    """Return the names of columns that have no header."""
    return [str(i + 1) for i in range(count)]


def listed(names: Sequence[str]) -> str:
    """List the first names for a message."""
    shown = ", ".join(quoted(name) for name in names[:_MOST_LISTED] if name)
    more = len(names) - _MOST_LISTED
    return f"{shown} and {more} more" if more > 0 else shown or "unnamed"


def nested_readings(name: str) -> Iterator[tuple[str, list[_Step]]]:
    """Yield each way to take a name as a column and steps into it, the longest column first."""
    steps: list[_Step] = []
    yield name, steps
    while last := _LAST_STEP.search(name):
        name, steps = name[: last.start()], [last[2] or int(last[1]), *steps]
        yield name, steps


def element(sql: str, kind: Any, steps: list[_Step]) -> tuple[str, str] | None:
    """Return SQL for a part of a value of this DuckDB type, and the part's type.

    Return None if the type has no such part.
    """
    if not steps:
        return sql, str(kind)
    if kind.id == "varchar":
        return _in_text(sql, steps), "VARCHAR"
    step, *rest = steps
    if kind.id in ("list", "array") and isinstance(step, int):
        return element(f"{sql}[{step + 1}]", kind.children[0][1], rest)
    if kind.id == "map":
        key = f"TRY_CAST({literal(step)} AS {kind.children[0][1]})"
        return element(f"map_extract({sql}, {key})[1]", kind.children[1][1], rest)
    fields = dict(kind.children) if kind.id == "struct" else {}
    if (
        set(fields) == _SPARK_VECTOR
        and isinstance(i := steps[-1], int)
        and steps[:-1] in ([], ["values"])
    ):
        # A sparse one holds only the elements that are not 0.
        stored = f"{sql}['values'][list_position({sql}['indices'], {i})]"
        sparse = f"coalesce({stored}, if({i} < {sql}['size'], 0, NULL))"
        return f"if({sql}['type'] = 0, {sparse}, {sql}['values'][{i + 1}])", "DOUBLE"
    if indices := matches(str(step), list(fields)):
        field = list(fields)[indices[0]]
        return element(f"struct_extract({sql}, {literal(field)})", fields[field], rest)
    return None


def example_part(name: str, value: str) -> str | None:
    """Suggest how to name a number in a column that has this value, if the value is nested."""
    if value.startswith("["):
        return f"{name}[1]"
    fields = re.findall(r"""["']([^"']+)["']\s*:\s*(\[?)""", value) if value[:1] == "{" else []
    return f"{name}.{fields[-1][0]}{'[1]' * len(fields[-1][1])}" if fields else None


def _in_text(text: str, steps: list[_Step]) -> str:
    """Return SQL for a part of text that is JSON, or a list or dict as Python or NumPy prints it.

    Any other text stays as it is, so that it is reported as unreadable and not as missing.
    """
    pointer = literal("".join("/" + str(x).replace("~", "~0").replace("/", "~1") for x in steps))
    with_zeros = rf"regexp_replace(replace({text}, chr(39), chr(34)), '(\d\.)(\D)', '\10\2', 'g')"
    with_commas = rf"regexp_replace({with_zeros}, '(\d)\s+([-\d])', '\1,\2', 'g')"
    cases = (
        f"WHEN json_valid({x}) THEN json_extract_string({x}, {pointer})"
        for x in (text, with_commas)
    )
    return f"CASE {' '.join(cases)} ELSE {text} END"


def short_names(files: Sequence[str]) -> list[str]:
    """Name files without their folders, except for as few as it takes to tell them apart.

    The names go into pages, which must hold no path of the machine that made them.
    """
    paths = [Path(os.path.abspath(file)).parts for file in files]
    depth = next(n for n in itertools.count(1) if len({x[-n:] for x in paths}) == len(set(paths)))
    return [os.path.join(*path[-depth:]) for path in paths]
