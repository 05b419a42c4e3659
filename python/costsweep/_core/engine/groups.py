"""Columns that sort rows into groups, such as patients or hospitals."""

from collections.abc import Callable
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
from costsweep._core.input.times import Times, zoned_times


class Groups(NamedTuple):
    names: list[Any]  # in order
    of_row: NDArray[np.int64]  # indices into the names

    def one_each(self, values: Array) -> Array:
        """The value in one row of each group."""
        of_group = np.empty(len(self.names), values.dtype)
        of_group[self.of_row] = values
        return of_group

    def first_uneven(self, values: Array) -> int | None:
        """The first row whose value is not that of every row in its group."""
        uneven = self.one_each(values)[self.of_row] != values
        return int(np.argmax(uneven)) if uneven.any() else None

    def in_order(self, key: Callable[[Any], Any]) -> "Groups":
        order = sorted(range(len(self.names)), key=lambda i: key(self.names[i]))
        return Groups([self.names[i] for i in order], np.argsort(order)[self.of_row])


def as_groups(values: Any, name: str) -> Groups:
    """Their order is that of the values, or of an ordered categorical. Times keep their zone."""
    if isinstance(values, Groups):
        return values
    if isinstance(values, Times):
        return as_groups(values.values, name)
    if isinstance(values, str):
        raise TypeError(f"{name} needs one value a row. Pass the column {values!r}, not its name.")
    series = as_series(values)
    if zoned := zoned_times(values, name):
        groups = as_groups(zoned, name)
        return groups._replace(names=series[groups.one_each(np.arange(len(series)))].to_list())
    groups = _by_value(as_column(values, name), name)
    if series is not None and import_lazily("narwhals").is_ordered_categorical(series):
        series = import_lazily("narwhals.stable.v1").from_native(
            series.to_native(), series_only=True
        )
        places = {x: i for i, x in enumerate(series.cat.get_categories().to_list())}
        return groups.in_order(lambda x: places.get(x, 0))
    return groups


def _by_value(column: Array, name: str) -> Groups:
    number = _number_objects if column.dtype == object else _number_values
    names, of_row, missing = number(column, name)
    if any(missing):
        raise missing_value(name, int(np.argmax(np.array(missing)[of_row])), "a missing value")
    return Groups(names, of_row)


def _number_objects(column: Array, name: str) -> tuple[list[Any], Array, list[bool]]:
    """Sorting only the distinct objects is far quicker than sorting them all."""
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
