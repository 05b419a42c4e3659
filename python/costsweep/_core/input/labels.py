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
from costsweep._core.messages import Message, Remedy


class _TextLabels(NamedTuple):
    """A column of two text labels: which rows have the positive one, and the other's text."""

    is_positive: Array
    negative: str


def as_label_column(values: Any, name: str) -> Array:
    """Return labels as a column. Booleans held as objects get the dtype bool, unlike 0 and 1."""
    column = as_column(values, name)
    if column.dtype == object and all(isinstance(value, bool | np.bool_) for value in column):
        return column.astype(np.bool_)
    return column


def compare_text(values: Any, pos_label: Any) -> _TextLabels | None:
    """Find the positives in a data frame's column of two text labels, without converting it.

    The column's own library compares it far more quickly than NumPy could convert it. The result is
    None for any other column, and for one with a fault that `check_labels` should report.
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
    return _TextLabels(is_first, second) if first == pos_label else _TextLabels(~is_first, first)


def check_labels(column: Array, pos_label: Any) -> list[Any]:
    """Return the one or two labels that the column holds, or raise an error that says why not."""
    labels = distinct_labels(column, "y_true")
    if len(labels) > 2 and "" in labels:
        raise missing_value("y_true", int(np.argmax(equals(column, ""))), "empty text")
    if len(labels) > 2:
        raise ValueError(
            Message(
                "`y_true` holds {labels}, but must hold two classes. {advice}",
                labels=_listing(labels),
                advice=Remedy(
                    "two classes",
                    "Reduce it to two, such as with y_true == label, and check that labels come "
                    "before scores in the call.",
                ),
            )
        )
    if pos_label is None:
        if not any(all(label in pair for label in labels) for pair in ((0, 1), (-1, 1))):
            raise ValueError(
                Message(
                    "`y_true` holds {labels}. Say which is positive, "
                    "such as `pos_label=`{first!r}.",
                    labels=_listing(labels),
                    first=_in_order(labels)[0],
                )
            )
    elif pos_label not in labels and (
        len(labels) == 2 or _is_text(pos_label) != _is_text(labels[0])
    ):
        raise ValueError(
            Message(
                "`pos_label` is {pos_label!r}, but `y_true` holds {labels}. Pass one of those.",
                pos_label=pos_label,
                labels=_listing(labels),
            )
        )
    return labels


def check_decisions(column: Array, y_true: Array, pos_label: Any) -> None:
    """Raise unless the column holds decisions: booleans, or the labels of ``y_true``."""
    if are_flags(column, y_true):
        return
    positive = positive_label(pos_label)
    true_labels = check_labels(y_true, pos_label)
    predicted = distinct_labels(column, "y_pred")
    negatives = [label for label in true_labels if label != positive]
    unexpected = [label for label in predicted if label != positive and label not in negatives]
    # Where y_true holds only positives, y_pred is the first to show the other label.
    if not negatives and len(unexpected) == 1:
        fractional = isinstance(unexpected[0], float) and not unexpected[0].is_integer()
        if unexpected[0] in (0, -1) or (pos_label is not None and not fractional):
            return
    if unexpected:
        raise ValueError(
            f"y_pred holds {_listing(predicted)}, but y_true holds {_listing(true_labels)}. "
            "y_pred needs decisions, as y_true's labels or as booleans. For scores use best_point "
            "or evaluate, or pass y_score >= threshold."
        )


def are_flags(decisions: Array, y_true: Array) -> bool:
    """Return whether True means flagged, as it does unless the labels are booleans too."""
    return decisions.dtype.kind == "b" and y_true.dtype.kind != "b"


def positive_label(pos_label: Any) -> Any:
    """Check ``pos_label``, and return it as a Python scalar. By default it is 1."""
    if pos_label is None:
        return 1
    if np.ndim(pos_label):
        raise TypeError(f"pos_label must be one label, not {pos_label!r}.")
    if is_missing(pos_label):
        raise ValueError(
            Message("`pos_label` must be one of `y_true`'s labels, not {label!r}.", label=pos_label)
        )
    return as_python_scalar(pos_label)


def equals(column: Array, label: Any) -> Array:
    """Return whether each row holds the label."""
    return np.asarray(column == label, dtype=np.bool_)


def distinct_labels(column: Array, name: str) -> list[Any]:
    """Return up to four distinct labels, by comparing, which is quicker on text than sorting."""
    labels: list[Any] = []
    unseen = np.ones(len(column), dtype=np.bool_)
    while len(labels) < 4 and unseen[row := int(np.argmax(unseen))]:
        label = as_python_scalar(column[row])
        if is_missing(label):
            raise missing_value(name, row, f"a missing value ({label})")
        if np.ndim(label):
            raise TypeError(f"{name} must hold one label a row, but has {label!r} at row {row}.")
        labels.append(label)
        try:
            unseen &= ~equals(column, column[row])
        except TypeError:  # pandas' NA cannot be compared
            row = next(i for i, value in enumerate(column) if is_missing(value))
            raise missing_value(name, row, "a missing value") from None
    return labels


def _is_text(label: Any) -> bool:
    return isinstance(label, str)


def _in_order(labels: list[Any]) -> list[Any]:
    return sorted(labels, key=repr)


def _listing(labels: list[Any]) -> str:
    *others, last = map(repr, _in_order(labels))
    if len(labels) > 3:
        return f"the values {', '.join(others)}, {last} and perhaps more"
    return f"the labels {', '.join(others)} and {last}" if others else f"only the label {last}"
