"""Checks on labels and decisions."""

from typing import Any, NamedTuple

import numpy as np

from costsweep._core.input.columns import (
    Array,
    as_column,
    as_python_scalar,
    as_text_series,
    is_missing,
    missing_value,
)


def as_label_column(values: Any, name: str) -> Array:
    """Booleans that are boxed as objects must not pass for the labels 0 and 1."""
    column = as_column(values, name)
    if column.dtype == object and all(isinstance(value, bool | np.bool_) for value in column):
        return column.astype(np.bool_)
    return column


class TextLabels(NamedTuple):
    is_positive: Array
    negative: str


def compare_text(values: Any, pos_label: Any) -> TextLabels | None:
    """Lets a column of two texts compare itself, which is far quicker than converting it.

    It gives None for any other column, and for one with a fault that `check_labels` should word.
    """
    column = as_text_series(values) if isinstance(pos_label, str) else None
    if column is None or not len(column) or not isinstance(first := column[0], str):
        return None
    is_first = (column == first).to_numpy()
    if is_first.dtype != np.bool_:
        return None
    second = column[int(is_first.argmin())]
    if not isinstance(second, str) or second == first or pos_label not in (first, second):
        return None
    if np.count_nonzero(is_first) + np.count_nonzero((column == second).to_numpy()) != len(column):
        return None
    return TextLabels(is_first, second) if first == pos_label else TextLabels(~is_first, first)


def check_labels(column: Array, pos_label: Any) -> list[Any]:
    """The one or two labels that the column holds, or an error that says what is wrong."""
    found = distinct_labels(column, "y_true")
    if len(found) > 2 and "" in found:
        raise missing_value("y_true", int(np.argmax(equals(column, ""))), "empty text")
    if len(found) > 2:
        raise ValueError(
            f"y_true holds {_listing(found)}, but must hold two classes. Reduce it to two, such "
            "as with y_true == label, and check that labels come before scores in the call."
        )
    if pos_label is None:
        if not any(all(label in pair for label in found) for pair in ((0, 1), (-1, 1))):
            raise ValueError(
                f"y_true holds {_listing(found)}. Say which is positive, "
                f"such as pos_label={_in_order(found)[0]!r}."
            )
    elif pos_label not in found and (len(found) == 2 or _is_text(pos_label) != _is_text(found[0])):
        raise ValueError(
            f"pos_label is {pos_label!r}, but y_true holds {_listing(found)}. Pass one of those."
        )
    return found


def check_decisions(column: Array, y_true: Array, pos_label: Any) -> None:
    if are_flags(column, y_true):
        return
    positive = positive_label(pos_label)
    known = check_labels(y_true, pos_label)
    decided = distinct_labels(column, "y_pred")
    negatives = [label for label in known if label != positive]
    others = [label for label in decided if label != positive and label not in negatives]
    # Where y_true holds only positives, y_pred is the first to show the other label.
    if not negatives and len(others) == 1:
        fractional = isinstance(others[0], float) and not others[0].is_integer()
        if others[0] in (0, -1) or (pos_label is not None and not fractional):
            return
    if others:
        raise ValueError(
            f"y_pred holds {_listing(decided)}, but y_true holds {_listing(known)}. y_pred needs "
            "decisions, as y_true's labels or as booleans. For scores use best_point or evaluate, "
            "or pass y_score >= threshold."
        )


def are_flags(decisions: Array, y_true: Array) -> bool:
    """True means flagged, unless the labels are themselves booleans."""
    return decisions.dtype.kind == "b" and y_true.dtype.kind != "b"


def positive_label(pos_label: Any) -> Any:
    if pos_label is None:
        return 1
    if np.ndim(pos_label):
        raise TypeError(f"pos_label must be one label, not {pos_label!r}.")
    if is_missing(pos_label):
        raise ValueError(f"pos_label must be one of y_true's labels, not {pos_label!r}.")
    return as_python_scalar(pos_label)


def _is_text(label: Any) -> bool:
    return isinstance(label, str)


def equals(column: Array, label: Any) -> Array:
    return np.asarray(column == label, dtype=np.bool_)


def distinct_labels(column: Array, name: str) -> list[Any]:
    """Up to four of the column's values. It compares rather than sorts, for speed on text."""
    found: list[Any] = []
    unseen = np.ones(len(column), dtype=np.bool_)
    while len(found) < 4 and unseen[row := int(np.argmax(unseen))]:
        label = as_python_scalar(column[row])
        if is_missing(label):
            raise missing_value(name, row, f"a missing value ({label})")
        if np.ndim(label):
            raise TypeError(f"{name} must hold one label a row, but has {label!r} at row {row}.")
        found.append(label)
        try:
            unseen &= ~equals(column, column[row])
        except TypeError:  # pandas' NA cannot be compared
            row = next(i for i, value in enumerate(column) if is_missing(value))
            raise missing_value(name, row, "a missing value") from None
    return found


def _in_order(labels: list[Any]) -> list[Any]:
    return sorted(labels, key=repr)


def _listing(labels: list[Any]) -> str:
    *others, last = map(repr, _in_order(labels))
    if len(labels) > 3:
        return f"the values {', '.join(others)}, {last} and perhaps more"
    return f"the labels {', '.join(others)} and {last}" if others else f"only the label {last}"
