"""Columns that sort rows into groups, such as patients or hospitals."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from costsweep import _kernel
from costsweep._core.imports import import_lazily
from costsweep._core.input.columns import (
    Array,
    as_column,
    as_python_scalar,
    as_series,
    is_missing,
    missing_value,
)
from costsweep._core.input.times import zoned_times


class Groups(NamedTuple):
    """The groups of a column, and the group of each row."""

    names: list[Any]  # in order
    of_row: NDArray[np.int64]  # indices into the names

    def one_each(self, values: Array) -> Array:
        """Return the value in one row of each group."""
        of_group = np.empty(len(self.names), values.dtype)
        of_group[self.of_row] = values
        return of_group

    def first_uneven(self, values: Array) -> int | None:
        """Return the first row whose value differs from its group's in `one_each`, or None."""
        uneven = self.one_each(values)[self.of_row] != values
        return int(np.argmax(uneven)) if uneven.any() else None


def as_groups(values: Any, name: str) -> Groups:
    """Read a column as groups, in the order of its values or of its ordered categories.

    Groups that are times keep their zone.
    """
    if isinstance(values, str):
        raise TypeError(f"{name} needs one value a row. Pass the column {values!r}, not its name.")
    series = as_series(values)
    if zoned := zoned_times(values, name):
        groups = _group_by_value(zoned.values, name)
        return groups._replace(names=series[groups.one_each(np.arange(len(series)))].to_list())
    if (codes := _category_codes(series)) is None:
        return _in_category_order(_group_by_value(as_column(values, name), name), series)
    # Only the first row of each category is converted to a value.
    first_rows, category_of_row = _kernel.number_values(codes.view(f"u{codes.itemsize}"))
    examples = as_column(series[first_rows].to_native(), name)
    names, group_of = _in_category_order(_group_by_value(examples, name, first_rows), series)
    return Groups(names, group_of[category_of_row])


def _category_codes(series: Any) -> Array | None:
    """Return the integers that stand for a categorical's values, if every row has one."""
    if series is None:
        return None
    narwhals, native = import_lazily("narwhals"), series.to_native()
    is_categorical = series.dtype in (narwhals.Categorical, narwhals.Enum)
    if not is_categorical or not len(series) or series.null_count():
        return None
    if series.implementation.is_polars():
        return np.asarray(native.to_physical())
    if series.implementation.is_pandas() and native.dtype == "category":
        return np.asarray(native.cat.codes)
    if series.implementation.is_pyarrow():
        first, *others = native.chunks
        if all(x.dictionary.equals(first.dictionary) for x in others):
            return np.concatenate([np.asarray(x.indices) for x in native.chunks])
    return None


def _in_category_order(groups: Groups, series: Any) -> Groups:
    """Reorder the groups as the column's categories are, if it is an ordered categorical."""
    if series is None or not import_lazily("narwhals").is_ordered_categorical(series):
        return groups
    series = import_lazily("narwhals.stable.v1").from_native(series.to_native(), series_only=True)
    places = {x: i for i, x in enumerate(series.cat.get_categories().to_list())}
    order = sorted(range(len(groups.names)), key=lambda i: places.get(groups.names[i], 0))
    return Groups([groups.names[i] for i in order], np.argsort(order)[groups.of_row])


def _group_by_value(column: Array, name: str, rows: Array | None = None) -> Groups:
    """Group equal values. If they are a sample, ``rows`` are their rows, for an error to name."""
    number = _number_objects if column.dtype == object else _number_values
    names, of_row, missing = number(column, name)
    if any(missing):
        places = np.flatnonzero(np.array(missing)[of_row])
        row = (places if rows is None else rows[places]).min()
        raise missing_value(name, int(row), "a missing value")
    return Groups(names, of_row)


def _number_objects(column: Array, name: str) -> tuple[list[Any], Array, list[bool]]:
    """Return the distinct objects in order, each row's index, and which objects are missing.

    Sorting only the distinct objects is far quicker than sorting them all.
    """
    try:
        names = list(dict.fromkeys(column))
    except TypeError:
        raise TypeError(f"{name} must hold one name or number a row.") from None
    try:
        names.sort()
    except TypeError:
        names.sort(key=repr)
    codes = {group: code for code, group in enumerate(names)}
    of_row = np.fromiter(map(codes.__getitem__, column), np.int64, len(column))
    names = list(map(as_python_scalar, names))
    return names, of_row, list(map(is_missing, names))


def _number_values(column: Array, _name: str) -> tuple[list[Any], Array, list[bool]]:
    """Return what `_number_objects` does, for a column of one of NumPy's own types."""
    if column.itemsize in (1, 2, 4, 8):
        first_rows, of_row = _kernel.number_values(column.view(f"u{column.itemsize}"))
        distinct, places = np.unique(column[first_rows], return_inverse=True)
        if (places != np.arange(len(places))).any():
            np.take(places.astype(np.int64), of_row, out=of_row, mode="clip")
    else:
        distinct, of_row = np.unique(column, return_inverse=True)
    kind = column.dtype.kind
    names = list(distinct) if kind in "mM" else distinct.tolist()
    return names, of_row, (~np.isfinite(distinct)).tolist() if kind in "fcmM" else []
