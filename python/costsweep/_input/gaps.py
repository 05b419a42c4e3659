"""Labels and marks that some rows lack."""

from typing import Any

import numpy as np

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
    has_label, is_positive = _is_present(column), equals(column, positive_label(pos_label))
    # One row of each class shows all that there is to check, unless there is a third.
    others = has_label & ~is_positive
    firsts = [row for x in (is_positive, others) if len(x) and x[row := int(np.argmax(x))]]
    if firsts:
        has_third = others[firsts[-1]] and (others & ~equals(column, column[firsts[-1]])).any()
        check_labels(column[has_label if has_third else firsts], pos_label)
    return _coded(has_label, is_positive)


def _coded(has_label: Array, is_positive: Array) -> Array:
    lacking = (~has_label).view(np.uint8)
    return np.asarray(lacking + lacking + is_positive.view(np.uint8))


def _is_present(column: Array) -> Array:
    present = equals(column, column)
    if column.dtype.kind in "OUT":
        present &= ~equals(column, "")
    return present
