"""Pooling, so that no figure or picture in a report is that of a few cases."""

import itertools
import math
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from costsweep._app.errors import import_extra
from costsweep._app.files import Array

_T = TypeVar("_T")
_MOST_STEPS = 1000  # of a curve, which is more than a picture can show


class About(NamedTuple):
    """What a page takes from the command line."""

    title: str | None
    warnings: list[Warning]
    min_cases: int


def for_report(
    about: About, by: Any, first_rows: Any, compute: Callable[[Any], _T]
) -> tuple[_T, _T, Any]:
    """Compute a result by group, and again for a report if some groups are too small to show.

    Return the two results, and the groups of the second. Warnings can name a group and tell of its
    labels, so the report repeats only those of the result that it shows.
    """
    pooled = by if by is None else _pool_groups(by, first_rows, about.min_cases)
    earlier = len(about.warnings)
    result = compute(by)
    if pooled is by:
        return result, result, by
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        shown = compute(pooled)
    about.warnings[earlier:] = [x.message for x in caught if isinstance(x.message, UserWarning)]
    return result, shown, pooled


def _pool_groups(by: Any, first_rows: Any, min_cases: int) -> Any:
    """Join the groups of fewer than ``min_cases`` cases into one.

    A case is a row or, given each episode's first row, an episode.

    The page also has the totals, from which the rest could be subtracted. So if the small groups
    are too few even together, they join the next smallest.
    """
    names, of_row = by.dictionary.to_pylist(), by.indices.to_numpy()
    of_case = of_row if first_rows is None else of_row[first_rows]
    sizes = np.bincount(of_case, minlength=len(names))
    joined = (np.bincount(of_row, minlength=len(names)) > 0) & (sizes < min_cases)
    if not (count := int(joined.sum())):
        return by
    name = f"{count} group{'s' * (count > 1)} of under {min_cases:,} cases"
    if sizes[joined].sum() < min_cases and (sizes >= min_cases).any():
        host = int(np.argmin(np.where(sizes >= min_cases, sizes, len(of_row))))
        joined[host], name = True, f"{names[host]}, with {name}"
    kept = [str(x) for x in itertools.compress(names, ~joined)]
    codes = np.where(joined, len(kept), np.cumsum(~joined) - 1)[of_row]
    arrow = import_extra("pyarrow")
    return arrow.DictionaryArray.from_arrays(codes, [*kept, name], ordered=True)


def pool_scores(
    positive: Array, scores: Array, threshold: float | None, min_cases: int, both_classes: bool
) -> Array:
    """Round scores down so that each step of a curve adds no positive, or at least ``min_cases``.

    With ``both_classes`` the same holds for the negatives. The threshold stays a step.
    """
    classes = [np.sort(scores[x]) for x in (positive, ~positive)[: 1 + both_classes]]
    marked = math.inf if threshold is None else scores.dtype.type(threshold)
    spaced = [
        np.quantile(x, np.linspace(0, 1, _MOST_STEPS), method="lower") for x in classes if len(x)
    ]
    least = scores.min()
    candidates = np.unique(np.concatenate([*spaced, [least]]))
    edges = [least]
    for end in (marked, math.inf):
        for edge in candidates[(candidates > edges[-1]) & (candidates < end)]:
            steps = (edges[-1], edge), (edge, end)
            if all(_is_safe(x, *step, min_cases) for x in classes for step in steps):
                edges.append(edge)
        edges += [end] * bool(edges[-1] < end < math.inf)
    return np.array(edges, scores.dtype)[np.searchsorted(edges, scores, "right") - 1]


def _is_safe(rising: Array, low: float, high: float, min_cases: int) -> bool:
    """Tell whether none of the scores, or enough of them, are from ``low`` up to ``high``."""
    start, end = np.searchsorted(rising, np.array([low, high], rising.dtype))
    return not 0 < end - start < min_cases
