"""The package's exception and warning, and how they reach the user."""

import contextlib
import contextvars
import inspect
import warnings
from collections.abc import Iterator

from costsweep._core.messages import Message, message_of

_muted = contextvars.ContextVar("muted", default=False)


class InfeasibleError(ValueError):
    """No threshold meets all of a scenario's limits. The message names those in conflict."""


class UndefinedMetricWarning(UserWarning):
    """A measure has no value for these rows or limits, and is returned as NaN."""


@contextlib.contextmanager
def muted() -> Iterator[None]:
    """Drop the package's warnings in this thread. ``warnings`` can only do so for all threads."""
    token = _muted.set(True)
    try:
        yield
    finally:
        _muted.reset(token)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line where the user called the package."""
    if _muted.get():
        return
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith("costsweep."):
        frame, level = frame.f_back, level + 1
    warnings.warn(category(message), stacklevel=level)


def warn_undefined_for_one_class(subject: str) -> None:
    """Warn that a measure needs both classes. ``subject`` ends in its verb, as in "AUC is"."""
    warn(
        Message("`y_true` holds only one class, so {subject} undefined (NaN).", subject=subject),
        UndefinedMetricWarning,
    )


def check_both_classes(positives: float, negatives: float, choice: str) -> None:
    """Refuse to make a ``choice``, such as "a policy", on rows of one class."""
    if not (positives and negatives):
        kind, winner = ("positive", "everybody") if positives else ("negative", "nobody")
        raise ValueError(
            Message(
                "`y_true` holds only one class: all rows are {kind}, so flagging {winner} would "
                "look perfect. To choose {choice}, pass rows of both classes, and check "
                "`pos_label`.",
                kind=kind,
                winner=winner,
                choice=choice,
            )
        )


def warn_no_area(measure: str) -> None:
    """Warn that a measure is undefined because the feasible region has no area."""
    warn(
        Message(
            "The limits leave a region with no area in ROC space, so {measure} is undefined (NaN). "
            "Relax a limit, or compare models by the cost of their best points.",
            measure=measure,
        ),
        UndefinedMetricWarning,
    )


@contextlib.contextmanager
def prefixed(place: str) -> Iterator[None]:
    """Put ``place`` in front of any `TypeError` or `ValueError` raised in the block."""
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(Message.of(place, ": ", message_of(error))) from None
