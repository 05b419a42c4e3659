"""Which rows are positive, and which are flagged."""

from typing import Any, NamedTuple

import numpy as np

from costsweep import _core
from costsweep._spec.columns import (
    Array,
    as_column,
    is_missing,
    kernel_can_read,
    missing_value,
    plain,
)

# Whole numbers up to here are exact in every dtype, so the kernel can compare them in place.
_SMALL_LABEL = 127


class Labels(NamedTuple):
    """A two-valued column as the kernel reads it."""

    values: Array
    positive: float
    negative: float


def as_label_column(values: Any, name: str) -> Array:
    """Booleans that are boxed as objects must not pass for the labels 0 and 1."""
    column = as_column(values, name)
    if column.dtype == object and all(isinstance(value, bool | np.bool_) for value in column):
        return column.astype(np.bool_)
    return column


def read_labels(column: Array, pos_label: Any) -> Labels:
    """Numeric labels are passed on unread. If the kernel meets a third, call `check_labels`."""
    positive = _positive_label(pos_label)
    labels = _in_place(column, positive)
    if labels is not None and (pos_label is not None or labels.negative in (-1, 0, 1)):
        return labels
    check_labels(column, pos_label)
    return Labels(_equals(column, positive), 1, 0)


def check_labels(column: Array, pos_label: Any) -> list[Any]:
    """The one or two labels that the column holds, or an error that says what is wrong."""
    found = distinct_labels(column, "y_true")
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


def read_decisions(column: Array, y_true: Array, labels: Labels, pos_label: Any) -> Labels:
    """Decisions are booleans or y_true's labels. If the kernel balks, call `check_decisions`."""
    if _are_flags(column, y_true):
        return Labels(column, 1, 0)
    positive = _positive_label(pos_label)
    decisions = _in_place(column, positive)
    if decisions and labels.values is y_true and decisions.negative in (positive, labels.negative):
        return decisions
    check_decisions(column, y_true, pos_label)
    return Labels(_equals(column, positive), 1, 0)


def check_decisions(column: Array, y_true: Array, pos_label: Any) -> None:
    if _are_flags(column, y_true):
        return
    positive = _positive_label(pos_label)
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


def _are_flags(decisions: Array, y_true: Array) -> bool:
    """True means flagged, unless the labels are themselves booleans."""
    return decisions.dtype.kind == "b" and y_true.dtype.kind != "b"


def _positive_label(pos_label: Any) -> Any:
    if pos_label is None:
        return 1
    if np.ndim(pos_label):
        raise TypeError(f"pos_label must be one label, not {pos_label!r}.")
    if is_missing(pos_label):
        raise ValueError(f"pos_label must be one of y_true's labels, not {pos_label!r}.")
    return plain(pos_label)


def _in_place(column: Array, positive: Any) -> Labels | None:
    if not (kernel_can_read(column) and _is_small(positive, least=0)):
        return None
    if column.dtype.kind == "b" and positive > 1:
        return None
    row = _core.first_other(column, positive)
    negative = positive if row is None else column.item(row)
    return Labels(column, positive, negative) if _is_small(negative, -_SMALL_LABEL) else None


def _is_text(label: Any) -> bool:
    return isinstance(label, str)


def _is_small(label: Any, least: int) -> bool:
    return isinstance(label, int | float) and least <= label <= _SMALL_LABEL and label % 1 == 0


def _equals(column: Array, label: Any) -> Array:
    return np.asarray(column == label, dtype=np.bool_)


def distinct_labels(column: Array, name: str) -> list[Any]:
    """Up to four of the column's values. It compares rather than sorts, for speed on text."""
    found: list[Any] = []
    unseen = np.ones(len(column), dtype=np.bool_)
    while len(found) < 4 and unseen[row := int(np.argmax(unseen))]:
        label = plain(column[row])
        if is_missing(label):
            raise missing_value(name, row, f"a missing value ({label})")
        if np.ndim(label):
            raise TypeError(f"{name} must hold one label a row, but has {label!r} at row {row}.")
        found.append(label)
        try:
            unseen &= ~_equals(column, column[row])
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
