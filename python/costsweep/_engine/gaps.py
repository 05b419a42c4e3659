"""Labels and marks that some rows lack."""

from typing import Any

import numpy as np

from costsweep import _core
from costsweep._input.columns import Array, as_column_with_gaps, as_text_series
from costsweep._input.labels import check_labels, equals, positive_label

NEGATIVE, POSITIVE, UNLABELLED = range(3)


def read_partial_labels(values: Any, pos_label: Any) -> Array:
    """One of those three for each row. Blank text is no label."""
    if (text := as_text_series(values)) is not None:  # which compares itself far more quickly
        distinct = text.unique()
        states = _states(as_column_with_gaps(distinct.to_native(), "y_true"), pos_label)
        has_label, is_positive = (
            text.is_in(distinct.filter(kept.tolist()).to_list()).fill_null(False).to_numpy()
            for kept in (states != UNLABELLED, states == POSITIVE)
        )
        return _coded(has_label, is_positive)
    return _states(as_column_with_gaps(values, "y_true"), pos_label)


def read_marks(values: Any, name: str) -> Array:
    """Booleans, or 0 and 1. A missing one is False."""
    column = as_column_with_gaps(values, name)
    if column.dtype == np.bool_:
        return column
    marks = equals(column, 1)
    if (others := _is_present(column) & ~marks & ~equals(column, 0)).any():
        row = int(np.argmax(others))
        raise ValueError(
            f"{name} has {column[row : row + 1].tolist()[0]!r} at row {row}, but needs True or "
            "False for each row."
        )
    return marks


def _states(column: Array, pos_label: Any) -> Array:
    positive = positive_label(pos_label)
    is_usual = column.dtype == np.float64 and positive == 1
    if is_usual and (states := _core.labels_with_gaps(column)) is not None:
        return states
    if len(labels := column[has_label := _is_present(column)]):
        check_labels(labels, pos_label)
    return _coded(has_label, equals(column, positive))


def _coded(has_label: Array, is_positive: Array) -> Array:
    return np.asarray(np.uint8(UNLABELLED) * ~has_label + is_positive, np.uint8)


def _is_present(column: Array) -> Array:
    present = equals(column, column)
    if column.dtype.kind in "OUT":
        present &= ~equals(column, "")
    return present
