"""Columns that sort rows into groups, such as patients or hospitals."""

import datetime as dt
import itertools
from collections.abc import Sequence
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
    check_size,
    column_names,
    is_missing,
    missing_value,
)
from costsweep._core.input.times import as_times, unwrapped, zoned_times
from costsweep._core.messages import Column, Message, Term


class Groups(NamedTuple):
    """The groups of a column, and the group of each row."""

    names: list[Any]  # in order
    of_row: NDArray[np.int64]  # indices into the names
    moved_episodes: int = 0  # how many had rows in several groups, and were put in their first's

    def one_each(self, values: Array) -> Array:
        """Return the value in one row of each group."""
        of_group = np.empty(len(self.names), values.dtype)
        of_group[self.of_row] = values
        return of_group

    def first_uneven(self, values: Array) -> int | None:
        """Return the first row whose value differs from its group's in `one_each`, or None."""
        uneven = self.one_each(values)[self.of_row] != values
        return int(np.argmax(uneven)) if uneven.any() else None

    def regrouped(self, of_row: Array) -> "Groups":
        """Return the groups with their rows changed, leaving out any that then has none."""
        is_used = np.bincount(of_row, minlength=len(self.names)) > 0
        return Groups(list(itertools.compress(self.names, is_used)), (is_used.cumsum() - 1)[of_row])


class JointName(tuple[Any, ...]):
    """The name of a group that several columns make. It is a tuple that prints as a list."""

    __slots__ = ()

    def __str__(self) -> str:
        return ", ".join(map(str, self))


def joint_groups(parts: Sequence[Groups]) -> Groups:
    """Return a group for each combination of some columns' groups that any row has."""
    joint, *others = parts
    if not others:
        return joint
    for other in others:
        joint = _group_by_value(joint.of_row * len(other.names) + other.of_row, "the groups")
    examples = joint.one_each(np.arange(len(joint.of_row)))
    names = (map(x.names.__getitem__, x.of_row[examples].tolist()) for x in parts)
    return Groups(list(map(JointName, zip(*names, strict=True))), joint.of_row)


def as_groups(values: Any, name: str) -> Groups:
    """Read a column as groups, in the order of its values or of its ordered categories.

    Groups that are times keep their zone. The columns of a data frame name the groups together.
    """
    if columns := column_names(values):
        if len(set(columns)) < len(columns):
            raise ValueError(f"{name} has a column twice. Pass each once.")
        parts = [as_groups(values[x], name) for x in columns]
        for column, part in zip(columns, parts, strict=True):
            check_size(
                len(parts[0].of_row),
                Column(name, column),
                len(part.of_row),
                Column(name, columns[0]),
            )
        return joint_groups(parts)
    if isinstance(values, str):
        raise TypeError(f"{name} needs one value a row. Pass the column {values!r}, not its name.")
    series = as_series(values := unwrapped(values))
    if zoned := zoned_times(values, name):
        groups = _group_by_value(zoned.values, name)
        return groups._replace(names=series[groups.one_each(np.arange(len(series)))].to_list())
    if (codes := _category_codes(series)) is None:
        return _in_category_order(_group_by_value(as_column(values, name), name), series)
    # Only the first row of each category is converted to a value.
    first_rows, category_of_row = _kernel.number_values(codes.view(f"u{codes.itemsize}"))
    examples = as_column(series[first_rows].to_native(), name)
    names, group_of, _ = _in_category_order(_group_by_value(examples, name, first_rows), series)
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
    if series.implementation.is_polars():
        categories = series.dtype.categories  # which only an Enum has in order
    else:
        series = import_lazily("narwhals.stable.v1").from_native(
            series.to_native(), series_only=True
        )
        categories = series.cat.get_categories().to_list()
    places = {x: i for i, x in enumerate(categories)}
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


def match_groups(some: Groups, others: Groups, column: object, tables: tuple[str, str]) -> Array:
    """Return, for each row of one table, the number of its group in another table, or -1."""
    (kind, names), (other_kind, other_names) = comparable(some.names), comparable(others.names)
    if names and other_names and kind != other_kind:
        raise kind_mismatch(column, (kind, other_kind), tables)
    numbers = {name: i for i, name in enumerate(other_names)}
    return np.array([numbers.get(name, -1) for name in names], np.int64)[some.of_row]


def kind_mismatch(column: object, kinds: tuple[str, str], tables: tuple[str, str]) -> ValueError:
    """Return the error for a column that holds different kinds of value in two tables."""
    return ValueError(
        Message(
            "The column {column!r} holds {kind} in {table}, but {other_kind} in {other_table}, so "
            "they cannot be matched. Give it one type in both.",
            column=column,
            kind=kinds[0],
            table=Term(tables[0]),
            other_kind=kinds[1],
            other_table=Term(tables[1]),
        )
    )


def comparable(names: list[Any]) -> tuple[str, list[Any]]:
    """Return the kind of the names, and the names in a form that compares across batches."""
    if names and isinstance(names[0], JointName):
        kinds, parts = zip(*(comparable(list(x)) for x in zip(*names, strict=True)), strict=True)
        return " and ".join(kinds), list(zip(*parts, strict=True))
    if names and isinstance(names[0], dt.date | np.datetime64):
        times = as_times(names, "the periods")
        return times.kind, times.values.astype("M8[us]").tolist()
    return "text" if names and isinstance(names[0], str) else "numbers", names
