"""The share of positives where a model will run, or a range of them."""

from typing import Any, TypeAlias, overload

import numpy as np

from costsweep._support.scalars import as_share

Prevalence: TypeAlias = float | tuple[float, float]


def as_prevalence(given: Any) -> Prevalence | None:
    if given is None:
        return None
    if not (isinstance(given, tuple | list) or np.ndim(given)):
        return as_share(given, "prevalence", ends=False)
    if len(given) != 2:
        raise ValueError(f"prevalence must be a share or a pair (low, high), not {given!r}.")
    low, high = (as_share(x, "prevalence", ends=False) for x in given)
    if low > high:
        raise ValueError(f"prevalence runs from {low:g} down to {high:g}. Give the low end first.")
    return low if low == high else (low, high)


def ends_of(prevalence: Prevalence | None) -> tuple[float, float] | None:
    return prevalence if isinstance(prevalence, tuple) else None


@overload
def middle_of(prevalence: Prevalence) -> float: ...
@overload
def middle_of(prevalence: None) -> None: ...
def middle_of(prevalence: Prevalence | None) -> float | None:
    """That to which the rows are reweighted."""
    return sum(prevalence) / 2 if isinstance(prevalence, tuple) else prevalence
