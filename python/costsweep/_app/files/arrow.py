"""Helpers for Arrow, and the formats whose columns have types: Parquet, Feather, npz and ARFF."""

import abc
import contextlib
import csv
import importlib
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from costsweep._app.errors import UserError, import_extra, quoted, tell
from costsweep._app.files import Array
from costsweep._app.files.names import matches
from costsweep._app.files.source import Request, Source
from costsweep._app.files.sql import file_literal
from costsweep._app.files.staging import reporting_damage

FEATHER = b"ARROW1\0", b"FEA1"
_SERIAL = itertools.count()

ARFF = re.compile(r"\s*(%.*\n\s*)*@relation\s", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""@attribute\s+(?:(["'])(.*?)\1|([^\s{]+))""", re.IGNORECASE)

_WIDEST_DECIMAL = 38  # digits that DuckDB holds


class TypedSource(Source):
    """A source whose rows Arrow can hand back with their own types."""

    @abc.abstractmethod
    def batches(self) -> Any:
        """Return the rows as an Arrow ``RecordBatchReader``."""

    @abc.abstractmethod
    def arrow_column(self, column: int) -> Any:
        """Return a whole column as Arrow holds it."""

    def suits_arrow(self) -> bool:
        """Return whether Arrow can copy the file without changing any column's type."""
        return True

    def exact_texts(self, in_json: bool) -> dict[int, Any]:
        return self.altered_texts(range(len(self.names)))

    def altered_texts(self, columns: Iterable[int]) -> dict[int, Any]:
        in_file = [i for i in columns if i < len(self.names)]
        schema = self.batches().schema if in_file else {}
        fields = {i: schema[i] for i in in_file}
        return {
            i: _exact_text(self.arrow_column(i), x) for i, x in fields.items() if _is_altered(x)
        }

    def zone(self, column: int) -> str | None:
        kinds = self.batches().schema.types
        return getattr(kinds[column], "tz", None) if column < len(kinds) else None

    def categories(self, column: int) -> list[str]:
        kinds = self.batches().schema.types
        if column >= len(kinds) or not getattr(kinds[column], "ordered", False):
            return []
        return list(map(str, self.arrow_column(column).combine_chunks().dictionary.to_pylist()))


class Parquet(TypedSource):
    """A Parquet file, which DuckDB reads in place.

    Arrow reads any wanted decimals that are too wide for DuckDB, and hands them over as text.
    """

    def __init__(self, path: Path, request: Request) -> None:
        super().__init__(request)
        self._path = path
        self._rows: range | None = None
        self._wide: list[int] = []
        # DuckDB renames columns that differ only in case, so take the names from the file.
        query = f"SELECT name, num_children, precision FROM parquet_schema({file_literal(path)})"
        nested, wide = 0, []
        for name, children, digits in self.rows(query)[1:]:
            if not nested:
                wide += [len(self.names)] * ((digits or 0) > _WIDEST_DECIMAL)
                self.names.append(name)
            nested = max(nested - 1, 0) + (children or 0)
        self._wide = sorted(
            {i for x in request.wanted for i in matches(x, self.names) if i in wide}
        )
        if self._wide:
            texts = {f"text{i}": self.arrow_column(i).cast("string") for i in self._wide}
            self._view = register(self.database, texts)
        self._read_types()

    def own_rows(self) -> str:
        columns = ", ".join(f"c{i}" for i in range(len(self.names)))
        file = (
            f"read_parquet({file_literal(self._path)}, hive_partitioning = false) AS "
            f"file({columns})"
        )
        if self._rows is None and not self._wide:
            return file
        chosen = (
            f"text{i} AS c{i}" if i in self._wide else f"c{i}" for i in range(len(self.names))
        )
        query = f"SELECT {', '.join(chosen)} FROM {file}"
        if self._wide:
            query += f" POSITIONAL JOIN {self._view}"
        if self._rows is not None:
            query += f" WHERE file_row_number BETWEEN {self._rows.start} AND {self._rows.stop - 1}"
        return f"({query})"

    def batches(self) -> Any:
        def each() -> Iterator[Any]:
            with self._opened() as file:
                yield from file.iter_batches(1 << 17)

        with self._opened() as file:
            return arrow().RecordBatchReader.from_batches(file.schema_arrow, each())

    def suits_arrow(self) -> bool:
        """Return False if a column holds intervals, which Arrow reads as bytes."""
        return not any(re.search(r"\bINTERVAL\b", kind) for kind in self._types.values())

    def arrow_column(self, column: int) -> Any:
        with self._opened() as file:
            return file.read([self.names[column]]).column(0)

    def row_ranges(self, most: int) -> list[range]:
        """Split the rows into ranges of at most ``most``, as whole row groups where possible."""
        query = (
            "SELECT DISTINCT row_group_id, row_group_num_rows "
            f"FROM parquet_metadata({file_literal(self._path)}) ORDER BY 1"
        )
        runs = [range(0)]
        for _, size in self.rows(query):
            start = runs[-1].stop
            if len(runs[-1]) + size <= most:
                runs[-1] = range(runs[-1].start, start + size)
            else:
                runs += [range(start, start + size)[i : i + most] for i in range(0, size, most)]
        return list(filter(None, runs))

    def restrict_to(self, rows: range) -> None:
        """Read only these rows from here on."""
        self._rows = rows

    def place(self, row: int) -> str:
        return f"row {row + 1 + (self._rows.start if self._rows else 0)}"

    def recover(self) -> None:
        raise UserError(f"{self.shown} cannot be read as Parquet. It may be damaged or incomplete.")

    @contextlib.contextmanager
    def _opened(self) -> Iterator[Any]:
        # In nanoseconds, Spark's timestamps would wrap round after the year 2262.
        with (
            reporting_damage(self.shown, "Parquet", arrow().ArrowException),
            arrow("parquet").ParquetFile(self._path, coerce_int96_timestamp_unit="us") as file,
        ):
            yield file


class InMemory(TypedSource):
    """An Arrow table as a source.

    ``places`` are the rows' numbers in the file, which messages give in this ``unit``.
    """

    def __init__(
        self, table: Any, request: Request, places: Sequence[int] | None = None, unit: str = "row"
    ) -> None:
        super().__init__(request)
        self._table, self._places, self._unit = table, places, unit
        self.names = table.column_names
        columns = {f"c{i}": self._for_reading(i) for i in range(len(self.names))}
        self._view = register(self.database, columns)
        self._read_types()

    def own_rows(self) -> str:
        return self._view

    def place(self, row: int) -> str:
        return f"{self._unit} {row + 1 if self._places is None else self._places[row]}"

    def batches(self) -> Any:
        return self._table.to_reader()

    def arrow_column(self, column: int) -> Any:
        return self._table.column(column)

    def _for_reading(self, column: int) -> Any:
        """Return a column in a type that DuckDB can take."""
        values, kind = self._table.column(column), self._table.field(column).type
        if arrow().types.is_decimal256(kind):
            return values.cast("string")
        return values.cast(_without_float16(kind)) if "halffloat" in str(kind) else values


class _Arff(InMemory):
    """An ARFF file, which is text and so has an encoding."""

    format_options = ("encoding",)


def open_feather(path: Path, request: Request) -> InMemory:
    """Read a Feather file into memory."""
    with (
        reporting_damage(request.shown, "Feather", arrow().ArrowException),
        path.open("rb") as file,
    ):
        table = arrow("feather").read_table(file)
        table.validate(full=True)
    for i, field in enumerate(table.schema):  # polars' categories, which Parquet cannot take
        if arrow().types.is_dictionary(kind := field.type) and kind.value_type == "string_view":
            plain = arrow().dictionary(kind.index_type, "large_string", kind.ordered)
            table = table.set_column(i, field.with_type(plain), table.column(i).cast(plain))
    return InMemory(table, request)


def open_npz(path: Path, request: Request) -> InMemory:
    """Read NumPy's arrays as columns: those that are as long as the first one wanted."""
    columns: dict[str, Any] = {}
    unread = []
    with reporting_damage(request.shown, "npz"), np.load(path, allow_pickle=False) as arrays:
        names = list(arrays)
        wanted = [names[i] for name in sorted(request.sought) for i in matches(name, names)]
        for name in dict.fromkeys([*wanted, *names]):
            try:
                columns[name] = _npz_column(arrays[name], next(map(len, columns.values()), None))
            except ValueError as error:
                fault = (
                    "holds Python objects, which could run code"
                    if "pickle" in str(error)
                    else error
                )
                message = f"the array {quoted(name)} of {request.shown} {fault}"
                if name in wanted:
                    raise UserError(
                        f"The{message[3:]}. Save a plain array, with one entry for each row."
                    ) from None
                tell("note", f"{message}, and is left out.")
                unread += [name] * ("pickle" in str(error))
    source = InMemory(arrow().table({x: columns[x] for x in names if x in columns}), request)
    source.unread = unread
    return source


def open_arff(path: Path, request: Request) -> _Arff:
    """Read a dense ARFF file into memory, as text."""
    with path.open(encoding="utf-8-sig") as file:
        lines = {i: x.strip() for i, x in enumerate(file, start=1) if x.strip()[:1] not in "%"}
    start = next((i for i, x in lines.items() if x.lower().startswith("@data")), None)
    if start is None:
        raise UserError(f"{request.shown} is ARFF with no @data line. It may be incomplete.")
    names = [x[3] or x[2] for i in lines if i < start and (x := _ATTRIBUTE.match(lines[i]))]
    places, rows = [i for i in lines if i > start], []
    for number in places:
        line = lines[number]
        if line.startswith("{"):
            raise UserError(f"{request.shown} is sparse ARFF. Save it as dense ARFF or CSV.")
        quote = next(iter(re.findall(r"""(?:^|,)\s*(["'])""", line)), "'")
        row = next(csv.reader([line], quotechar=quote, escapechar="\\", skipinitialspace=True))
        if len(row) != len(names):
            raise UserError(
                f"{request.shown}, line {number} has {len(row)} fields, but there are "
                f"{len(names)} attributes. Mend or remove the line."
            )
        rows.append([None if cell == "?" else cell for cell in row])
    columns = [arrow().array([row[i] for row in rows], "string") for i in range(len(names))]
    return _Arff(arrow().table(columns, names), request, places, "line")


def arrow(module: str = "") -> Any:
    """Import pyarrow, or one of its modules, on first use."""
    return import_extra(f"pyarrow.{module}".rstrip("."))


def register(database: Any, columns: dict[str, Any]) -> str:
    """Register Arrow columns as a table, and return the name by which SQL knows it."""
    name = f"table{next(_SERIAL)}"
    database.register(name, arrow().table(columns))
    return name


def fetch_arrays(relation: Any) -> dict[str, Any]:
    """Fetch a query's columns as ``fetchnumpy`` does, but leave text in Arrow.

    That spares an object for each row.
    """
    table = arrow().RecordBatchReader.from_stream(relation).read_all()
    columns = zip(table.column_names, table.columns, strict=True)
    return {name: x if x.type == "string" else to_numpy(x) for name, x in columns}


def to_numpy(column: Any) -> Any:
    """Convert an Arrow column of numbers or booleans to NumPy, with any nulls masked.

    Arrow's own method imports pandas, which takes longer than reading most files.
    """
    if column.type == "bool":
        return to_numpy(column.cast("uint8")).view(np.bool_)
    if column.null_count:
        return np.ma.masked_array(to_numpy(column.fill_null(0)), to_numpy(column.is_null()))
    chunks = getattr(column, "chunks", [column]) or [column.combine_chunks()]
    return np.concatenate(list(map(np.from_dlpack, chunks)))


def dictionary_encode(texts: Any) -> tuple[Any, Any]:
    """Return a column's distinct values, and each row's index among them."""
    coded = arrow().chunked_array(getattr(texts, "chunks", [texts]), texts.type).dictionary_encode()
    distinct = coded.chunks[-1].dictionary if coded.chunks else arrow().array([], texts.type)
    return distinct, to_numpy(arrow().chunked_array([x.indices for x in coded.chunks], "int32"))


def dense_ranks(values: Array) -> Array:
    """Rank 64-bit integers or times from 0, without gaps. Only the distinct ones are sorted."""
    distinct, of_row = dictionary_encode(_from_integers(values))
    ranks = np.empty(len(distinct), np.int64)
    ranks[np.argsort(to_numpy(distinct))] = np.arange(len(distinct))
    return np.asarray(ranks[of_row])


def ordered_categorical(codes: Array, names: Sequence[str]) -> Any:
    """Return an ordered dictionary array. Each row's 64-bit code is its index in ``names``."""
    return arrow().DictionaryArray.from_arrays(
        _from_integers(codes), arrow().array(names, "string"), ordered=True, safe=False
    )


def with_zone(instants: Array, zone: str) -> Any:
    """Wrap times in UTC as Arrow's times in a zone, which may be an offset such as +01:00."""
    return _from_integers(instants).cast(
        arrow().timestamp(np.datetime_data(instants.dtype)[0], zone)
    )


def comparable(key: Any) -> Any:
    """Return a key column as NumPy's numbers or times, which are equal where the keys are."""
    if getattr(getattr(key, "type", None), "tz", None):
        return to_numpy(key.cast("int64"))
    return without_names(key)


def without_names(key: Any) -> Any:
    """Return a dictionary array's codes, and any other column as it is."""
    return to_numpy(key.indices) if isinstance(key, arrow().DictionaryArray) else key


def stacked_texts(columns: Sequence[Any]) -> Any:
    """Join Arrow's columns of text end to end, without a copy."""
    return arrow().chunked_array([x for column in columns for x in column.chunks], "string")


def _without_float16(kind: Any) -> Any:
    if arrow().types.is_struct(kind):
        return arrow().struct([x.with_type(_without_float16(x.type)) for x in kind])
    if hasattr(kind, "value_field"):
        return arrow().large_list(_without_float16(kind.value_type))
    return arrow().float32() if kind == "float16" else kind


def _from_integers(values: Array) -> Any:
    """Wrap 64-bit integers or times for Arrow, without the import of pandas that `array` makes."""
    buffer = arrow().py_buffer(np.ascontiguousarray(values).view(np.int64))
    return arrow().Array.from_buffers(arrow().int64(), len(values), [None, buffer])


def _frequency(field: Any) -> str | None:
    """Return the frequency of a column of pandas' periods, or None for any other column.

    Until pandas has registered their type with Arrow, only the metadata shows it.
    """
    marks = field.metadata or {}
    if marks.get(b"ARROW:extension:name") == b"pandas.period":
        return str(json.loads(marks[b"ARROW:extension:metadata"])["freq"])
    return getattr(field.type, "freq", None)


def _is_altered(field: Any) -> bool:
    """Return whether DuckDB loses digits, a unit or a time zone from a column."""
    types, kind = arrow().types, field.type
    has_unit = types.is_duration(kind) or getattr(kind, "tz", None) or _frequency(field)
    return bool(types.is_decimal256(kind) or has_unit)


def _exact_text(column: Any, field: Any) -> Any:
    """Write a column as text that keeps what DuckDB would lose."""
    compute, kind = arrow("compute"), field.type
    if frequency := _frequency(field):
        ordinals = compute.unique(column := column.cast("int64")).drop_null()
        names = importlib.import_module("pandas").PeriodIndex.from_ordinals(
            ordinals.to_numpy(), freq=frequency
        )
        texts = arrow().array(list(map(str, names)), "string")
        return compute.take(texts, compute.index_in(column, ordinals))
    if arrow().types.is_duration(kind):
        return compute.binary_join_element_wise(column.cast("string"), kind.unit, " ")
    if not getattr(kind, "tz", None):
        return column.cast("string")
    # Arrow takes ten times as long to write a time with its zone as to write one without.
    clock = compute.local_timestamp(column)
    gaps = compute.subtract(clock.cast("int64"), column.cast("int64"))
    distinct = compute.unique(gaps).drop_null()
    examples = column.take(compute.index_in(distinct, gaps))
    offsets = compute.strftime(examples, "Z" if kind.tz == "UTC" else "%z")
    written = compute.take(offsets, compute.index_in(gaps, distinct))
    return compute.binary_join_element_wise(clock.cast("string"), written, "")


def _npz_column(array: Any, rows: int | None) -> Any:
    """Convert an array to an Arrow column, or raise a ValueError that says why it is none."""
    if array.ndim not in (1, 2) or array.dtype.kind not in "biufUSM" or 0 in array.shape[1:]:
        raise ValueError(f"has shape {array.shape} and type {array.dtype}")
    if rows not in (None, len(array)):
        raise ValueError(f"has {len(array):,} rows where others have {rows:,}")
    kind: Any = {"S": str, "M": "M8[ns]" if array.dtype == "M8[ns]" else "M8[us]"}.get(
        array.dtype.kind
    )
    values = arrow().array(array.astype(kind or array.dtype.newbyteorder("=")).ravel())
    if array.size == len(array):
        return values
    return arrow().FixedSizeListArray.from_arrays(values, array.shape[1])
