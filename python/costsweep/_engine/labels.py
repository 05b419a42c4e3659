"""Labels and decisions as the kernel reads them: in place, wherever it can."""

from typing import Any

from costsweep import _core
from costsweep._input.columns import Array, kernel_can_read
from costsweep._input.labels import are_flags, check_decisions, check_labels, equals, positive_label

# Whole numbers up to here are exact in every dtype, so the kernel can compare them in place.
_SMALL_LABEL = 127


def read_labels(column: Array, pos_label: Any) -> _core.Labels:
    """Numeric labels are passed on unread. If the kernel meets a third, call `check_labels`."""
    positive = positive_label(pos_label)
    negative = _negative_in_place(column, positive)
    if negative is not None and (pos_label is not None or negative in (-1, 0, 1)):
        return _core.Labels(column, positive, negative)
    check_labels(column, pos_label)
    return _core.Labels(equals(column, positive))


def read_decisions(
    column: Array, y_true: Array, labels: _core.Labels, pos_label: Any
) -> _core.Labels:
    """Decisions are booleans or y_true's labels. If the kernel balks, call `check_decisions`."""
    if are_flags(column, y_true):
        return _core.Labels(column)
    positive = positive_label(pos_label)
    negative = _negative_in_place(column, positive)
    if negative is not None and labels.values is y_true and negative in (positive, labels.negative):
        return _core.Labels(column, positive, negative)
    check_decisions(column, y_true, pos_label)
    return _core.Labels(equals(column, positive))


def _negative_in_place(column: Array, positive: Any) -> float | None:
    """The column's other label, if the kernel can read both as they are."""
    if not (kernel_can_read(column) and _is_small(positive, least=0)):
        return None
    if column.dtype.kind == "b" and positive > 1:
        return None
    row = _core.first_other(column, positive)
    negative = positive if row is None else column.item(row)
    return negative if _is_small(negative, -_SMALL_LABEL) else None


def _is_small(label: Any, least: int) -> bool:
    return isinstance(label, int | float) and least <= label <= _SMALL_LABEL and label % 1 == 0
