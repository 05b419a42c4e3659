"""A copy of a file's rows, each with its decision."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from costsweep._cli.errors import UserError
from costsweep._cli.files.json_lines import JsonLines
from costsweep._cli.files.names import folded
from costsweep._cli.files.source import Source
from costsweep._cli.files.sql import database_error, identifier, literal
from costsweep._input.columns import Array

_KINDS = {
    ".csv": "csv",
    ".txt": "csv",
    "": "csv",
    ".tsv": "tsv",
    ".jsonl": "json",
    ".ndjson": "json",
    ".parquet": "parquet",
}
# What a spreadsheet would run as a formula, unless it is only a signed number.
_FORMULA = r"^[\t\r\n]|^\s*[-+=@]"
_SIGNED_NUMBER = r" *[-+][$€£¥₹]?[0-9., ']*([0-9]\.?[eE][-+]?[0-9]+)? ?[%$€£¥₹]? *"


class Format(NamedTuple):
    kind: str
    gzipped: bool


class Decisions(NamedTuple):
    """With an entry for each row of the source's relation."""

    name: str
    flagged: Array
    kept: Array
    score_column: int
    scores: Array


def format_of(name: str) -> Format:
    gzipped = name.lower().endswith(".gz")
    kind = _KINDS.get(Path(name.lower().removesuffix(".gz")).suffix)
    if kind is None or (gzipped and kind == "parquet"):
        raise UserError(
            f"The output {name} must end in .csv, .tsv or .jsonl, with or without .gz, or in "
            ".parquet."
        )
    return Format(kind, gzipped)


def write_decisions(source: Source, decisions: Decisions, path: Path, form: Format) -> None:
    arrays = {"flagged": decisions.flagged, "kept": decisions.kept, "score": decisions.scores}
    source.database.register("decisions", arrays)
    write = {"csv": _as_text, "tsv": _as_text, "json": _as_json, "parquet": _as_parquet}[form.kind]
    compression = (
        "" if form.kind == "parquet" else f", COMPRESSION {'gzip' if form.gzipped else 'none'}"
    )
    while True:
        rows = f"{source.relation()} POSITIONAL JOIN decisions WHERE kept"
        query, options = write(source, decisions, rows, form)
        try:
            source.database.execute(f"COPY ({query}) TO {literal(path)} ({options}{compression})")
            return
        except database_error() as error:
            if type(error).__name__ == "IOException" and str(path) in str(error):
                raise UserError(
                    "The output could not be written. Check the disk's space."
                ) from None
            source.recover(error)  # from a fault in a column that had not been read


def _as_text(source: Source, decisions: Decisions, rows: str, form: Format) -> tuple[str, str]:
    # The header goes as a row, since its names may be empty or the same.
    header = (_inert(literal(name)) for name in (*source.names, decisions.name))
    cells = (_inert(_text_of(source, i)) for i in range(len(source.names)))
    body = f"SELECT {', '.join(cells)}, flagged::VARCHAR FROM {rows}"
    query = f"SELECT {', '.join(header)} UNION ALL {body}"
    separator = "\t" if form.kind == "tsv" else ";" if source.separator == ";" else ","
    return query, f"FORMAT csv, HEADER false, DELIMITER '{separator}'"


def _text_of(source: Source, column: int) -> str:
    # The shortest text of a float32 would read back as another float64, across the threshold.
    return f"c{column}{'::DOUBLE' * (source.type_of(column) == 'FLOAT')}::VARCHAR"


def _inert(text: str) -> str:
    formula = f"regexp_matches({text}, {literal(_FORMULA)})"
    number = f"regexp_full_match({text}, {literal(_SIGNED_NUMBER)})"
    return f"if({formula} AND NOT {number}, '''' || {text}, {text})"


def _as_json(source: Source, decisions: Decisions, rows: str, form: Format) -> tuple[str, str]:
    if not isinstance(source, JsonLines):
        return _typed(source, decisions, rows), "FORMAT json"
    # Adding to each object's text keeps its types and digits as they were.
    body = r"regexp_replace(regexp_replace(json, '\s*\}\s*$', ''), '\n\s*', '', 'g')"
    key = literal(f", {json.dumps(decisions.name)}: ")
    return (
        f"SELECT {body} || {key} || flagged || '}}' FROM {rows}",
        "FORMAT csv, HEADER false, QUOTE '', ESCAPE ''",
    )


def _as_parquet(source: Source, decisions: Decisions, rows: str, form: Format) -> tuple[str, str]:
    return _typed(source, decisions, rows), "FORMAT parquet"


def _typed(source: Source, decisions: Decisions, rows: str) -> str:
    """Text stays text, but for the score."""
    cells = [f"c{i}" for i in range(len(source.names))]
    if source.type_of(decisions.score_column) == "VARCHAR":
        cells[decisions.score_column] = "decisions.score"
    pairs = zip([*cells, "flagged"], _distinct([*source.names, decisions.name]), strict=True)
    named = (f"{cell} AS {identifier(name)}" for cell, name in pairs)
    return f"SELECT {', '.join(named)} FROM (SELECT * FROM {rows}) AS decisions"


def _distinct(names: Sequence[str]) -> list[str]:
    taken: dict[str, str] = {}
    for i, name in enumerate(names):
        name = name or f"column_{i + 1}"
        while folded(name) in taken:
            name += "_"
        taken[folded(name)] = name
    return list(taken.values())
