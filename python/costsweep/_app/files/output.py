"""Writing files, whole or not at all, and a copy of a table with its decisions."""

import contextlib
import gzip
import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from costsweep._app.errors import UserError, quoted
from costsweep._app.files import Array
from costsweep._app.files.arrow import TypedSource, arrow, register
from costsweep._app.files.json_files import JsonSource
from costsweep._app.files.names import folded
from costsweep._app.files.source import Source
from costsweep._app.files.sql import identifier, is_file_error, literal
from costsweep._app.files.staging import recode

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
_SIGNED_NUMBER = r" *[-+]\p{Sc}?[0-9., ']*([0-9]\.?[eE][-+]?[0-9]+)? ?[%\p{Sc}]? *"


class Format(NamedTuple):
    """The format of an output file."""

    kind: str
    gzipped: bool


class Decisions(NamedTuple):
    """The columns to add to a source, with an entry for each row of its relation."""

    kept: Array
    added: dict[str, Array]  # the new columns, by name
    score_column: int
    scores: Array

    @classmethod
    def of(cls, kept: Array, added: dict[str, Array], column: int, scores: Array) -> "Decisions":
        """Build them from arrays that have an entry only for each row that is kept."""

        def spread(values: Array) -> Array:
            whole = np.zeros(len(kept), values.dtype)
            whole[kept] = values
            return whole

        return cls(kept, {name: spread(x) for name, x in added.items()}, column, spread(scores))

    @property
    def cells(self) -> list[str]:
        """The names by which SQL knows the new columns."""
        return [f"added{i}" for i in range(len(self.added))]


def check_outputs(outputs: Sequence[str], inputs: Sequence[str]) -> None:
    """Refuse outputs that cannot be written or are also inputs, before any work is done."""
    paths = [Path(name).resolve() for name in outputs]
    if len(set(paths)) < len(paths):
        raise UserError(f"Two outputs are both {outputs[0]}. Give each its own name.")
    for name, path in zip(outputs, paths, strict=True):
        if name == "-" or (Path(name).exists() and not path.is_file()):
            raise UserError(f"The output {name} is not an ordinary file. Name one.")
        if not path.parent.is_dir():
            raise UserError(f"There is no folder for the output {name}. Make it first.")
        if not os.access(path.parent, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
            raise UserError(f"You may not write {name}. Choose another name.")
        if path.exists() and any(_is_input(path, source) for source in inputs):
            raise UserError(f"The output {name} is also an input. Choose another name.")


@contextlib.contextmanager
def replacing(name: str) -> Iterator[Path]:
    """Yield a path to write, which takes the file's place only if the block succeeds."""
    target = Path(name).resolve()
    with tempfile.TemporaryDirectory(prefix=".costsweep-", dir=target.parent) as folder:
        draft = Path(folder, "draft")
        yield draft
        with draft.open("r+b") as file:  # Windows syncs only what it may write
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def write_texts(texts: dict[str, str]) -> None:
    """Write each text to its file. No file is replaced until all are written."""
    with contextlib.ExitStack() as drafts:
        for name, text in texts.items():
            drafts.enter_context(replacing(name)).write_text(text, "utf-8", "backslashreplace")


def format_of(name: str) -> Format:
    """Return the format that an output's name asks for."""
    gzipped = name.lower().endswith(".gz")
    kind = _KINDS.get(Path(name.lower().removesuffix(".gz")).suffix)
    if kind is None or (gzipped and kind == "parquet"):
        raise UserError(
            f"The output {name} must end in .csv, .tsv or .jsonl, with or without .gz, or in "
            ".parquet."
        )
    return Format(kind, gzipped)


def write_decisions(
    source: Source, decisions: Decisions, path: Path, output_format: Format
) -> None:
    """Write the source's kept rows, with the new columns after its own.

    CSV is written in the encoding that was read, so that its text survives even a wrong guess.
    """
    if source.encoding != "utf-8" and output_format.kind in ("csv", "tsv"):
        _write_in_utf8(
            source, decisions, plain := path.with_name("plain"), Format(output_format.kind, False)
        )
        opener: Any = gzip.open if output_format.gzipped else open
        try:
            recode(plain, "utf-8", opener(path, "wt", encoding=source.encoding, newline=""))
        except UnicodeEncodeError as error:
            raise UserError(
                f"{quoted(error.object[error.start : error.end])} cannot be written in "
                f"{source.encoding}, as {source.shown} is. Save that file as UTF-8."
            ) from None
    elif source.is_guessed:
        raise UserError(
            f"The encoding of {source.shown} is a guess, and a wrong one would garble its text in "
            f"this format. Confirm it with --encoding {source.encoding}, or write CSV."
        )
    else:
        _write_in_utf8(source, decisions, path, output_format)


def _write_in_utf8(source: Source, decisions: Decisions, path: Path, output_format: Format) -> None:
    if output_format.kind == "parquet" and isinstance(source, TypedSource) and source.suits_arrow():
        _copy_batches(source, decisions, path)
        return
    arrays = dict(zip(decisions.cells, decisions.added.values(), strict=True))
    arrays |= {"kept": decisions.kept, "score": decisions.scores}
    source.database.register("decisions", arrow().table(arrays))
    cells, joined = [f"c{i}" for i in range(len(source.names))], "POSITIONAL JOIN decisions"
    if output_format.kind != "parquet":
        if texts := source.exact_texts(in_json=output_format.kind == "json"):
            view = register(source.database, {f"t{i}": x for i, x in texts.items()})
            joined += f" POSITIONAL JOIN {view}"
        # The shortest text of a float32 would read back as another float64, across the threshold.
        cells = [
            f"t{i}" if i in texts else cell + "::DOUBLE" * (source.type_of(i) == "FLOAT")
            for i, cell in enumerate(cells)
        ]
    write = {"csv": _as_text, "tsv": _as_text, "json": _as_json, "parquet": _as_parquet}[
        output_format.kind
    ]
    compression = (
        ""
        if output_format.kind == "parquet"
        else f", COMPRESSION {'gzip' if output_format.gzipped else 'none'}"
    )
    while True:
        rows = f"{source.relation()} {joined} WHERE kept"
        query, options = write(source, decisions, cells, rows, output_format)
        try:
            source.database.execute(f"COPY ({query}) TO {literal(path)} ({options}{compression})")
            return
        except Exception as error:
            if not is_file_error(error):
                raise
            if str(path) in str(error):
                raise UserError(
                    "The output could not be written. Check the disk's space."
                ) from None
            source.recover()  # from a fault in a column that had not been read


def _is_input(path: Path, source: str) -> bool:
    with contextlib.suppress(OSError):  # an input that is not there gets its own message
        return os.path.samestat(
            path.stat(), os.fstat(sys.stdin.fileno()) if source == "-" else os.stat(source)
        )
    return False


def _copy_batches(source: TypedSource, decisions: Decisions, path: Path) -> None:
    """Write Parquet through Arrow, which keeps every type. DuckDB has only its own."""
    batches, start, score = source.batches(), 0, decisions.score_column
    names = batches.schema.names
    names = names if len(set(names) - {""}) == len(names) else _distinct_names(names)
    fields = [field.with_name(name) for field, name in zip(batches.schema, names, strict=True)]
    is_text = score < len(fields) and re.match(r"(large_)?string", str(fields[score].type))
    if is_text:
        fields[score] = fields[score].with_type(arrow().float64())
    notes = batches.schema.metadata
    if is_text and (of_pandas := batches.schema.pandas_metadata):  # or pandas would make it text
        others = [x for x in of_pandas["columns"] if x.get("field_name") != names[score]]
        notes |= {b"pandas": json.dumps(of_pandas | {"columns": others})}
    fields += [(name, arrow().from_numpy_dtype(x.dtype)) for name, x in decisions.added.items()]
    schema = arrow().schema(fields, notes)
    with arrow("parquet").ParquetWriter(path, schema) as writer:
        for batch in batches:
            rows, columns = slice(start, start + len(batch)), batch.columns
            if is_text:
                columns[score] = decisions.scores[rows]
            columns += [x[rows] for x in decisions.added.values()]
            decided = arrow().record_batch(columns, schema=schema)
            kept = decisions.kept[rows]
            writer.write_batch(decided if kept.all() else decided.filter(kept))
            start = rows.stop


def _as_text(
    source: Source, decisions: Decisions, cells: list[str], rows: str, output_format: Format
) -> tuple[str, str]:
    """Return the query and the options of a ``COPY`` to CSV or TSV."""
    # The header goes as a row, since its names may be empty or the same.
    header = ", ".join(map(literal, (*source.names, *decisions.added)))
    cells = [*cells, *decisions.cells]
    body = ", ".join(f"{cell}::VARCHAR" for cell in cells)
    lists = f"SELECT [{header}] AS cells UNION ALL SELECT [{body}] FROM {rows}"
    # One guard serves all columns. With one each, planning would outgrow the work.
    guarded = f"SELECT [{_without_formula('x')} FOR x IN cells] AS cells FROM ({lists})"
    query = f"SELECT {', '.join(f'cells[{i + 1}]' for i in range(len(cells)))} FROM ({guarded})"
    separator = "\t" if output_format.kind == "tsv" else ";" if source.separator == ";" else ","
    return query, f"FORMAT csv, HEADER false, DELIMITER '{separator}'"


def _without_formula(text: str) -> str:
    """Return SQL that puts an apostrophe before text that a spreadsheet would run."""
    formula = f"regexp_matches({text}, {literal(_FORMULA)})"
    number = f"regexp_full_match({text}, {literal(_SIGNED_NUMBER)})"
    is_plain = f"ascii({text}) > 64 OR ascii({text}) BETWEEN 46 AND 57"  # quicker than any pattern
    guarded = f"if({formula} AND NOT {number}, chr(39) || {text}, {text})"
    return f"CASE WHEN {is_plain} THEN {text} ELSE {guarded} END"


def _as_json(
    source: Source, decisions: Decisions, cells: list[str], rows: str, output_format: Format
) -> tuple[str, str]:
    """Return the query and the options of a ``COPY`` to JSON Lines."""
    if not isinstance(source, JsonSource):
        finite = [x if x == f"t{i}" else _finite(x, source.type_of(i)) for i, x in enumerate(cells)]
        return _typed_query(source, decisions, finite, rows), "FORMAT json"
    # Adding to each object's text keeps its types and digits as they were.
    body = r"regexp_replace(regexp_replace(json, '\s*\}\s*$', ''), '\n\s*', '', 'g')"
    for name, cell in zip(decisions.added, decisions.cells, strict=True):
        body += f" || {literal(f', {json.dumps(name)}: ')} || to_json({cell})"
    return (
        f"SELECT {body} || '}}' FROM {rows}",
        "FORMAT csv, HEADER false, QUOTE '', ESCAPE ''",
    )


def _finite(cell: str, kind: str) -> str:
    """Return SQL that turns NaN and infinity into null, since JSON has neither."""
    if kind in ("DOUBLE", "FLOAT"):
        return f"if(isfinite({cell}), {cell}, NULL)"
    if not re.search(r"\b(DOUBLE|FLOAT)\b", kind):
        return cell
    # Each match runs from the last, past whole strings. The NaN that is added ends the last one.
    pattern = literal(r"""((?:"(?:[^"\\]|\\.)*"|[^"])*?)(?:NaN|-?Infinity)""")
    return f"regexp_replace(to_json({cell}) || 'NaN', {pattern}, '\\1null', 'g')[:-5]::JSON"


def _as_parquet(
    source: Source, decisions: Decisions, cells: list[str], rows: str, output_format: Format
) -> tuple[str, str]:
    """Return the query and the options of a ``COPY`` to Parquet."""
    return _typed_query(source, decisions, cells, rows), "FORMAT parquet"


def _typed_query(source: Source, decisions: Decisions, cells: list[str], rows: str) -> str:
    """Return a query of all the columns by name. Of the text ones, the score becomes a number."""
    cells, score = list(cells), decisions.score_column
    if score < len(cells) and source.type_of(score) == "VARCHAR":
        cells[score] = "score"
    names = _distinct_names([*source.names, *decisions.added])
    pairs = zip([*cells, *decisions.cells], names, strict=True)
    named = (f"{cell} AS {identifier(name)}" for cell, name in pairs)
    return f"SELECT {', '.join(named)} FROM (SELECT * FROM {rows})"


def _distinct_names(names: Sequence[str]) -> list[str]:
    """Give a name to each unnamed column, and add underscores to repeated names."""
    taken: dict[str, str] = {}
    for i, name in enumerate(names):
        name = name or f"column_{i + 1}"
        while folded(name) in taken:
            name += "_"
        taken[folded(name)] = name
    return list(taken.values())
