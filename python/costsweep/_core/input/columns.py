"""Conversion of array-likes to one-dimensional NumPy arrays, and checks on them.

A column is copied only if it has to be. Each function takes the ``name`` that its errors use.
"""

import math
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from costsweep._core.imports import import_lazily
from costsweep._core.messages import Message, Row, as_term
from costsweep._core.scalars import EXACT_INTEGERS, NUMBER_TYPES

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]

_SCORE_TYPES = np.dtype(np.float64), np.dtype(np.float32)
_CHUNK_ROWS = 1 << 16
# Two indexes that have this share of their labels in common are taken to name the same rows.
_SHARED_LABELS = 0.9
_MISSING_LABEL_ADVICE = Message(
    "Fill it in. If only some rows were checked, such as a policy's alerts, dropping the others "
    "would bias the result: use `Policy.monitor`."
)
# Values of these types are read without importing narwhals.
_PLAIN_TYPES = np.ndarray, list, tuple, range, str, int, float, np.generic


def as_column(values: Any, name: str) -> Array:
    """Return the values as a one-dimensional array of any dtype."""
    array = values if type(values) is np.ndarray else as_array(values, name)
    if array.ndim == 1:
        return array
    if array.ndim == 0:
        raise TypeError(
            f"{name} must hold one value a row, but is of type {type(values).__name__}."
        )
    if array.shape[1:] == (1,):
        return array[:, 0]
    advice = "Pass one column."
    if array.shape[1:] == (2,) and name.startswith(("y_score", "scores")):
        advice = (
            "If it comes from predict_proba, pass the positive class's column: [:, 1], "
            "unless that class comes first in the model's classes_."
        )
    raise ValueError(f"{name} has shape {array.shape}, but needs one value a row. {advice}")


def as_array(values: Any, name: str) -> Array:
    """Return the values as an array of any shape, refusing masked values and Arrow's nulls."""
    if isinstance(values, np.ma.MaskedArray) and values.ndim:
        masked = np.ma.getmask(values)
        if masked.any():
            raise missing_value(name, int(np.argwhere(masked)[0, 0]), "a masked value")
    if type(values).__module__.startswith("pyspark.sql"):
        raise TypeError(
            f"{name} is a Spark {type(values).__name__}, whose rows are not in memory. Group by "
            "the score and the label, call toPandas(), and pass the counts as sample_weight. Or "
            "write Parquet, for 'costsweep evaluate --scheduler'."
        )
    if hasattr(values, "detach"):  # a tensor, which may carry gradients or be bfloat16
        values = values.detach()
        if values.is_floating_point() and values.element_size() < 4:
            values = values.float()
    elif not isinstance(values, _PLAIN_TYPES):
        if "string_view" in str(getattr(values, "type", "")):
            values = as_series(values).to_native()
        _check_arrow_nulls(values, name)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"{name} must hold one value a row: {error}") from None
    if isinstance(values, list | tuple) and _may_be_coerced(array):
        return np.array(values, dtype=object)
    return array


def as_series(values: Any) -> Any:
    """Wrap a data frame library's column as a narwhals series, or return None for other input."""
    if isinstance(values, _PLAIN_TYPES):
        return None
    narwhals = import_lazily("narwhals")
    pandas, arrow = narwhals.dependencies.get_pandas(), narwhals.dependencies.get_pyarrow()
    if pandas and isinstance(values, pandas.Index | pandas.api.extensions.ExtensionArray):
        values = pandas.Series(values)
    elif arrow and isinstance(values, arrow.Array):
        values = arrow.chunked_array([values])
    if not narwhals.dependencies.is_into_series(values):
        return None
    if narwhals.dependencies.is_pandas_like_series(values) and values.dtype == object:
        return None
    kind = getattr(values, "type", None)
    if arrow and kind == "string_view":  # few of Arrow's functions take this type
        values = values.cast("large_string")
    elif arrow and getattr(kind, "value_type", None) == "string_view" and hasattr(kind, "ordered"):
        values = values.cast(arrow.dictionary(kind.index_type, "large_string", kind.ordered))  # type: ignore[union-attr]
    return narwhals.from_native(values, series_only=True)


def take_rows(values: Any, rows: Array, name: str) -> Any:
    """Return some rows of a column, by their positions. A data frame library's keeps its type."""
    if (series := as_series(values)) is not None:
        return series[rows].to_native()
    return as_column(values, name)[rows]


def as_text_series(values: Any) -> Any:
    """Wrap a column of text or categories as a narwhals series, or return None for other input."""
    if (column := as_series(values)) is None:
        return None
    narwhals = import_lazily("narwhals")
    return (
        column if column.dtype in (narwhals.String, narwhals.Categorical, narwhals.Enum) else None
    )


def kernel_can_read(array: Array) -> bool:
    """Return whether the kernel can read the array's dtype in place."""
    return array.dtype.isnative and array.dtype.char in "?bBhHiIlLqQfd"


def as_numbers(values: Any, name: str) -> Array:
    """Return weights or costs in a dtype that the kernel reads. It checks that they are finite."""
    array = as_column(values, name)
    return array if kernel_can_read(array) else _to_float64(array, name)


def as_column_with_gaps(values: Any, name: str) -> Array:
    """Return a column with NaN for each missing value, however its container marks one."""
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(object), math.nan)
    elif (series := as_series(values)) is not None and series.null_count():
        if series.dtype.is_numeric():
            return np.asarray(series.cast(import_lazily("narwhals").Float64).to_numpy())
        values = np.array(series.to_list(), object)
    if (array := as_column(values, name)).dtype != object:
        return array
    return np.asarray(np.frompyfunc(_nan_if_missing, 1, 1)(array))


def as_costs(values: Any, name: str) -> Array:
    """Return per-row costs, with NaN for a missing one. Only a row that incurs it is an error."""
    return as_numbers(as_column_with_gaps(values, name), name)


def as_scores(values: Any, name: str) -> Array:
    """Return the scores exactly, as float32 or float64. The kernel checks that they are finite."""
    array = as_column(values, name)
    if array.dtype in _SCORE_TYPES:
        return array
    if array.dtype.kind in "biuf" and np.can_cast(array.dtype, np.float32):
        return array.astype(np.float32)
    scores = _to_float64(array, name)
    row = _first_rounded(array, scores)
    if row is not None:
        raise ValueError(
            Message(
                "{name} holds {score} at {row}, which float64 cannot hold exactly, so distinct "
                "scores could merge. Convert the scores to float64 yourself, or rank them.",
                name=as_term(name),
                score=array[row],
                row=Row(row),
            )
        )
    return scores


def as_finite_scores(values: Any, name: str) -> Array:
    """Convert scores and check that they are finite, for uses that bypass the kernel."""
    scores = as_scores(values, name)
    check_finite(scores, name)
    return scores


def are_decisions(scores: Array) -> bool:
    """Return whether the scores are all 0 or 1, or all -1 or 1, with no row-sized temporary."""
    chunks = np.array_split(scores, len(scores) // _CHUNK_ROWS + 1)
    return any(
        all(((chunk == negative) | (chunk == 1)).all() for chunk in chunks) for negative in (0, -1)
    )


def as_python_scalar(value: Any) -> Any:
    """Convert a NumPy scalar, other than a time, to Python's type. Other values pass through."""
    return value.item() if isinstance(value, np.generic) and value.dtype.kind not in "mM" else value


def is_missing(value: Any) -> bool:
    """Return whether the value is None, NaN, infinity, NaT or pandas' NA."""
    if isinstance(value, float):
        return not math.isfinite(value)
    try:
        return value is None or bool(value != value)
    except TypeError:
        return True


def missing_value(name: str, row: int, found: object) -> ValueError:
    """Return the error for a row that has no usable value. ``found`` says what it has."""
    advice = _MISSING_LABEL_ADVICE if name == "y_true" else "Drop that row or fill it in."
    return ValueError(
        Message(
            "{name} has {found} at {row}. {advice}",
            name=as_term(name),
            found=found,
            row=Row(row),
            advice=advice,
        )
    )


def check_finite(array: Array, name: str) -> None:
    """Raise for the first row that holds NaN or infinity."""
    finite = np.isfinite(array)
    if not finite.all():
        row = int(np.argmin(finite))
        found = "NaN or a missing value" if np.isnan(array[row]) else array[row]
        raise missing_value(name, row, found)


def check_size(size: int, name: str, rows: int, first: str = "y_true") -> None:
    """Raise unless the column ``name``, of ``rows`` rows, has the ``size`` of column ``first``."""
    if rows != size:
        raise ValueError(
            Message(
                "{first} has {size} rows but {name} has {rows}. Pass one value a row.",
                first=as_term(first),
                size=size,
                name=as_term(name),
                rows=rows,
            )
        )


def check_not_empty(size: int) -> None:
    """Raise if there are no labels."""
    if not size:
        raise ValueError(Message("`y_true` has 0 rows. Pass at least one."))


def column_names(table: Any) -> list[Any] | None:
    """Return the names in a mapping, data frame, Arrow table or structured array, or None.

    This does not use narwhals, which would refuse record batches, data sets, and frames that repeat
    the name of a column that is not needed.
    """
    if isinstance(table, Mapping):
        return list(table)
    if isinstance(table, np.ndarray):
        return None if table.dtype.names is None else list(table.dtype.names)
    for attribute in ("column_names", "columns"):
        if hasattr(type(table), attribute):
            return list(getattr(table, attribute))
    return None


def pandas_index(values: Any) -> Any:
    """Return the index of a pandas series or data frame, or None for other input."""
    if isinstance(values, _PLAIN_TYPES):
        return None
    dependencies = import_lazily("narwhals").dependencies
    has_index = dependencies.is_pandas_like_series(values) or dependencies.is_pandas_like_dataframe(
        values
    )
    return values.index if has_index else None


class Alignment:
    """A check that the columns of one call line up.

    Rows are matched by position. Users of pandas may expect them to be matched by index, so two
    indexes that name the same rows in different orders are refused: either could be meant.
    """

    _indexes: tuple[tuple[str, Any], ...] = ()  # each distinct one so far, with its column's name
    _is_closed = False

    def __init__(self, name: str, size: int, index: Any = None) -> None:
        self._name, self._size = name, size
        if index is not None:
            self._indexes = ((name, index),)

    def add(self, name: str, size: int, index: Any) -> None:
        """Refuse a column of another size, or in another order than any column before it."""
        check_size(self._size, name, size, self._name)
        if index is None or any(index.equals(x) for _, x in self._indexes):
            return
        for owner, earlier in self._indexes:
            if _is_reordered(earlier, index):
                raise reordered(owner, name, _ways_to_match(earlier, index))
        if not self._is_closed:
            self._indexes += ((name, index),)

    def close(self) -> None:
        """Remember no more columns, for rows that serve many calls."""
        self._is_closed = True


def check_same_order(indexes: Mapping[str, Any]) -> None:
    """Refuse indexes in different orders, given each column's `pandas_index` by its name."""
    by_size: dict[int, Alignment] = {}
    for name, index in indexes.items():
        if index is not None:
            by_size.setdefault(len(index), Alignment(name, len(index))).add(name, len(index), index)


def reordered(first: str, name: str, advice: str) -> ValueError:
    """Return the error for two columns whose indexes name the same rows in different orders."""
    return ValueError(
        Message(
            "{first} and {name} have the same index labels in a different order, so it is unclear "
            "which rows belong together. {advice}",
            first=as_term(first),
            name=as_term(name),
            advice=advice,
        )
    )


def _ways_to_match(first: Any, second: Any) -> str:
    by_index = "reindex one like the other, as in b.reindex(a.index)"
    if not (first.is_unique and second.is_unique):
        by_index = f"give each row a label of its own, and then {by_index}"
    return (
        f"To match them by index, {by_index}. If their rows already pair off, as after "
        "pd.Series(model.predict(X)), match them by position: pass .to_numpy() in place of the "
        "series with the odd index, or use .reset_index(drop=True) on both."
    )


def _is_reordered(first: Any, second: Any) -> bool:
    """Return whether two unequal indexes name the same rows, or nearly, in different orders."""
    if first.nlevels != second.nlevels:
        return False
    in_second, in_first = first.isin(second), second.isin(first)
    if in_second.all() and in_first.all():
        return True
    # Labels that repeat or only count the rows overlap with others by chance, as the fresh index of
    # some predictions does with that of a test set.
    if not all(x.is_unique and not _counts_rows(x) for x in (first, second)):
        return False
    return bool(
        in_second.mean() >= _SHARED_LABELS and not first[in_second].equals(second[in_first])
    )


def _counts_rows(index: Any) -> bool:
    """Return whether an index of unique labels holds consecutive whole numbers, in order."""
    is_rising = index.dtype.kind in "iu" and index.is_monotonic_increasing
    return bool(is_rising and index[-1] - index[0] == len(index) - 1)


def _nan_if_missing(value: Any) -> Any:
    """Return NaN for a missing value. Infinity stays, to be refused as it is in an array."""
    return math.nan if not isinstance(value, float) and is_missing(value) else value


def _check_arrow_nulls(values: Any, name: str) -> None:
    """Refuse Arrow's nulls, since NumPy would get a real value for one in a dictionary column."""
    narwhals = import_lazily("narwhals")
    if narwhals.dependencies.is_pyarrow_table(values):
        for column in values.columns:
            _check_arrow_nulls(column, name)
    elif narwhals.dependencies.is_pyarrow_chunked_array(values):
        column = narwhals.from_native(values, series_only=True)
        if column.null_count():
            raise missing_value(name, column.is_null().arg_true()[0], "a missing value")


def _may_be_coerced(array: Array) -> bool:
    """Return whether NumPy may have changed a list's values in making this array.

    It turns a mixed list into text, and rounds big integers that stand beside floats.
    """
    if array.dtype == np.float64:
        return bool(np.abs(array).max(initial=0) >= EXACT_INTEGERS)
    return array.dtype.kind in "US"


def _to_float64(array: Array, name: str) -> Floats:
    if array.dtype == object:
        if not all(map(_is_numeric_type, set(map(type, array)))):
            row = next(i for i, value in enumerate(array) if not _is_numeric_type(type(value)))
            if is_missing(array[row]):
                raise missing_value(name, row, "a missing value")
            raise TypeError(f"{name} must hold numbers, but has {array[row]!r} at row {row}.")
    elif array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not values of type {array.dtype}.")
    try:
        with np.errstate(over="ignore"):
            return array.astype(np.float64)
    except OverflowError:
        raise ValueError(
            Message("{name} holds a number too large for float64. Rescale it.", name=as_term(name))
        ) from None


def _is_numeric_type(kind: type) -> bool:
    return issubclass(kind, NUMBER_TYPES | np.bool_) and not issubclass(kind, np.timedelta64)


def _first_rounded(array: Array, scores: Floats) -> int | None:
    """Return the first row whose value changed in becoming float64, or None."""
    if array.dtype.kind in "iu":
        # NumPy would compare these as floats, so the few large ones go through Python's integers.
        rows = np.flatnonzero(np.abs(scores) >= EXACT_INTEGERS)
        rounded = rows[array[rows].astype(object) != scores[rows].astype(object)]
    else:
        exact = np.frompyfunc(as_python_scalar, 1, 1)(array) if array.dtype == object else array
        rounded = np.flatnonzero((exact != scores) & ~np.isnan(scores))
    return int(rounded[0]) if rounded.size else None
