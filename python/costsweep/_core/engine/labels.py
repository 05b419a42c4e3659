"""Labels and decisions in the form that the kernel reads, including labels that some rows lack."""

from typing import Any

import numpy as np

from costsweep import _kernel
from costsweep._core.input.columns import (
    Array,
    as_column_with_gaps,
    as_text_series,
    kernel_can_read,
)
from costsweep._core.input.labels import (
    are_flags,
    check_decisions,
    check_labels,
    equals,
    positive_label,
)
from costsweep._core.messages import Message, Row, as_term

# The state of a row, where only some rows have labels.
NEGATIVE, POSITIVE, UNLABELLED = range(3)

# Whole numbers up to here are exact in every dtype, so the kernel can compare them in place.
_SMALL_LABEL = 127


def read_labels(column: Array, pos_label: Any) -> _kernel.Labels:
    """Return the labels in the kernel's form.

    Numeric labels are passed on unchecked. If the kernel then meets a third label, call
    `check_labels` for the error.
    """
    positive = positive_label(pos_label)
    negative = _negative_in_place(column, positive)
    if negative is not None and (pos_label is not None or negative in (-1, 0, 1)):
        return _kernel.Labels(column, positive, negative)
    check_labels(column, pos_label)
    return _kernel.Labels(equals(column, positive))


def read_decisions(
    column: Array, y_true: Array, labels: _kernel.Labels, pos_label: Any
) -> _kernel.Labels:
    """Return decisions, which are booleans or the labels of ``y_true``, in the kernel's form.

    If the kernel then meets a bad value, call `check_decisions` for the error.
    """
    if are_flags(column, y_true):
        return _kernel.Labels(column)
    positive = positive_label(pos_label)
    negative = _negative_in_place(column, positive)
    if negative is not None and labels.values is y_true and negative in (positive, labels.negative):
        return _kernel.Labels(column, positive, negative)
    check_decisions(column, y_true, pos_label)
    return _kernel.Labels(equals(column, positive))


def read_partial_labels(values: Any, pos_label: Any) -> Array:
    """Return `NEGATIVE`, `POSITIVE` or `UNLABELLED` for each row. Empty text is unlabelled."""
    if (text := as_text_series(values)) is not None:  # its own library compares it far more quickly
        distinct = text.unique()
        states = _label_states(as_column_with_gaps(distinct.to_native(), "y_true"), pos_label)
        has_label, is_positive = (
            text.is_in(distinct.filter(kept.tolist()).to_list()).fill_null(False).to_numpy()
            for kept in (states != UNLABELLED, states == POSITIVE)
        )
        return _encode_states(has_label, is_positive)
    return _label_states(as_column_with_gaps(values, "y_true"), pos_label)


def read_marks(values: Any, name: str) -> Array:
    """Return a column of booleans, or of 0 and 1, as booleans. A missing value is False."""
    column = as_column_with_gaps(values, name)
    if column.dtype == np.bool_:
        return column
    marks = equals(column, 1)
    if (others := _is_present(column) & ~marks & ~equals(column, 0)).any():
        row = int(np.argmax(others))
        raise ValueError(
            Message(
                "{name} has {value!r} at {row}, but needs True or False for each row.",
                name=as_term(name),
                value=column[row : row + 1].tolist()[0],
                row=Row(row),
            )
        )
    return marks


def _negative_in_place(column: Array, positive: Any) -> float | None:
    """Return the column's negative label if the kernel can read both in place, else None."""
    if not (kernel_can_read(column) and _is_small(positive, least=0)):
        return None
    if column.dtype.kind == "b" and positive > 1:
        return None
    row = _kernel.first_other(column, positive)
    negative = positive if row is None else column.item(row)
    return negative if _is_small(negative, -_SMALL_LABEL) else None


def _is_small(label: Any, least: int) -> bool:
    return isinstance(label, int | float) and least <= label <= _SMALL_LABEL and label % 1 == 0


def _label_states(column: Array, pos_label: Any) -> Array:
    positive = positive_label(pos_label)
    is_usual = column.dtype == np.float64 and positive == 1
    if is_usual and (states := _kernel.labels_with_gaps(column)) is not None:
        return states
    if len(labels := column[has_label := _is_present(column)]):
        check_labels(labels, pos_label)
    return _encode_states(has_label, equals(column, positive))


def _encode_states(has_label: Array, is_positive: Array) -> Array:
    return np.asarray(np.uint8(UNLABELLED) * ~has_label + is_positive, np.uint8)


def _is_present(column: Array) -> Array:
    present = equals(column, column)
    if column.dtype.kind in "OUT":
        present &= ~equals(column, "")
    return present
