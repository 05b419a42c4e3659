"""Checks on arguments that are single values."""

import math
import numbers
from collections.abc import Collection
from decimal import Decimal

import numpy as np

# How far a number that a user states may be off by rounding.
ROUNDING = 1e-12

# float64 holds every whole number up to here.
EXACT_INTEGERS = 2**53

NUMBER_TYPES = numbers.Real | Decimal


def is_number(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim == 0 and value.dtype.kind in "iuf" and not np.ma.is_masked(value)
    return isinstance(value, NUMBER_TYPES) and not isinstance(value, bool)


def as_float(value: object, name: str) -> float:
    """A number that may be infinite, but not NaN."""
    if not is_number(value):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    number = float(value)  # type: ignore[arg-type]
    if math.isnan(number):
        raise ValueError(f"{name} is NaN. Give a number.")
    return number


def as_finite(value: object, name: str) -> float:
    number = as_float(value, name)
    if math.isinf(number):
        raise ValueError(f"{name} must be finite, not {number}.")
    return number


def as_share(value: object, name: str, *, ends: bool = True) -> float:
    """A number from 0 to 1, or strictly between them without ``ends``."""
    share = as_finite(value, name)
    if 0 < share < 1 or (ends and share in (0, 1)):
        return share
    hint = f" For {share:g}%, write {share / 100:g}." if 1 < share <= 100 else ""
    bounds = "from 0 to 1" if ends else "above 0 and below 1"
    raise ValueError(f"{name} must be a share {bounds}, not {share:g}.{hint}")


def check_choice(value: object, name: str, choices: Collection[str]) -> None:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be one of the names {', '.join(choices)}, not {value!r}.")
    if value not in choices:
        raise ValueError(f"There is no {name} {value!r}. Choose from {', '.join(choices)}.")


def as_positive(value: object, name: str, *, zero: bool = False) -> float:
    number = as_finite(value, name)
    if number > 0 or (zero and number == 0):
        return number
    raise ValueError(f"{name} must be {'0 or more' if zero else 'above 0'}, not {number:g}.")
