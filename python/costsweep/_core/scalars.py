"""Checks on arguments that are single values. Each takes the ``name`` that its errors use."""

import math
import numbers
from collections.abc import Collection
from decimal import Decimal

import numpy as np

from costsweep._core.messages import Message, as_term

# The rounding error that is forgiven in a number that a user states.
ROUNDING = 1e-12

# float64 holds every whole number up to here.
EXACT_INTEGERS = 2**53

NUMBER_TYPES = numbers.Real | Decimal


def is_number(value: object) -> bool:
    """Return whether the value is one real number. A bool is not, and a 0-d array can be."""
    if isinstance(value, np.ndarray):
        return value.ndim == 0 and value.dtype.kind in "iuf" and not np.ma.is_masked(value)
    return isinstance(value, NUMBER_TYPES) and not isinstance(value, bool)


def as_float(value: object, name: str) -> float:
    """Return the value as a float, which may be infinite but not NaN."""
    if not is_number(value):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    number = float(value)  # type: ignore[arg-type]
    if math.isnan(number):
        raise ValueError(Message("{name} is NaN. Give a number.", name=as_term(name)))
    return number


def as_finite(value: object, name: str) -> float:
    """Return the value as a finite float."""
    number = as_float(value, name)
    if math.isinf(number):
        raise ValueError(
            Message("{name} must be finite, not {number}.", name=as_term(name), number=number)
        )
    return number


def as_positive(value: object, name: str, *, zero: bool = False) -> float:
    """Return the value as a finite float above 0, or with ``zero`` as one of 0 or more."""
    number = as_finite(value, name)
    if number > 0 or (zero and number == 0):
        return number
    raise ValueError(
        Message(
            "{name} must be {bound}, not {number:g}.",
            name=as_term(name),
            bound="0 or more" if zero else "above 0",
            number=number,
        )
    )


def as_share(value: object, name: str, *, ends: bool = True) -> float:
    """Return the value as a float from 0 to 1, or strictly between them without ``ends``."""
    share = as_finite(value, name)
    if 0 < share < 1 or (ends and share in (0, 1)):
        return share
    hint = f" For {share:g}%, write {share / 100:g}." if 1 < share <= 100 else ""
    bounds = "from 0 to 1" if ends else "above 0 and below 1"
    raise ValueError(
        Message(
            "{name} must be a share {bounds}, not {share:g}.{hint}",
            name=as_term(name),
            bounds=bounds,
            share=share,
            hint=hint,
        )
    )


def check_choice(value: object, name: str, choices: Collection[str]) -> None:
    """Raise unless the value is one of the strings in ``choices``."""
    if not isinstance(value, str):
        raise TypeError(f"{name} must be one of the names {', '.join(choices)}, not {value!r}.")
    if value not in choices:
        raise ValueError(
            Message(
                "There is no {name} {value!r}. Choose from {choices}.",
                name=as_term(name),
                value=value,
                choices=", ".join(choices),
            )
        )
