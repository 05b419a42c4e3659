"""Costs that are known only roughly: a distribution over their ratio."""

from __future__ import annotations

import itertools
import math
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from costsweep._core import papers
from costsweep._core.docstrings import documented
from costsweep._core.messages import Message, Remedy, Term
from costsweep._core.scalars import ROUNDING, as_finite, as_share

# The ways to state the trade-off, each with its greatest value.
_FORMS = {"fp_to_fn": math.inf, "fn_to_fp": math.inf, "weight": 1, "t": 1}
# What errors call an end of each form's range.
_END_NAMES = {form: Message("each end of {form}", form=Term(form)) for form in _FORMS}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CostRange:
    """A distribution over the trade-off between false alarms and misses.

    Give exactly one form, as a pair ``(low, high)`` for a uniform distribution or as a
    continuous SciPy one, such as ``stats.beta(2, 5)`` or ``stats.Uniform(a=6, b=9)``. The
    distribution is over that form, so ``fp_to_fn=(1/9, 1/6)`` and ``fn_to_fp=(6, 9)`` cover the
    same costs with different densities. A pair of equal ends is one known ratio. A policy can store
    only a uniform distribution, or a frozen one from ``scipy.stats``.

    Parameters
    ----------
    fp_to_fn : pair or distribution
        The cost of a false alarm over that of a miss, C_FP / C_FN.
    fn_to_fp : pair or distribution
        Its inverse: "a miss is 6 to 9 times as bad".
    weight : pair or distribution
        C_FN / (C_FN + C_FP), the weight of Weighted Accuracy.
    t : pair or distribution
        C_FP N / (C_FP N + C_FN P), the negatives' share of the greatest possible cost.

    Examples
    --------
    >>> CostRange(fn_to_fp=(6, 9))
    CostRange(fn_to_fp=(6, 9))
    """

    fp_to_fn: Any = None
    fn_to_fp: Any = None
    weight: Any = None
    t: Any = None

    def __post_init__(self) -> None:
        if sum(getattr(self, name) is not None for name in _FORMS) != 1:
            raise ValueError(
                "CostRange takes exactly one of fp_to_fn, fn_to_fp, weight and t, "
                "such as CostRange(fn_to_fp=(6, 9))."
            )
        name, spread = stated_form(self)
        if _is_distribution(spread):
            (low, high), rounding = _support(spread, name), ROUNDING  # loc and scale are rounded
            if _is_uniform(spread):
                object.__setattr__(self, name, (low, high))
        else:
            (low, high), rounding = _as_pair(spread, name), 0
            object.__setattr__(self, name, (low, high))
        greatest = _FORMS[name]
        if low < -rounding or high > greatest + rounding:
            raise ValueError(
                Message(
                    "{name} must lie between 0 and {greatest:g}, but this reaches from {low:g} to "
                    "{high:g}. {advice}",
                    name=Term(name),
                    greatest=greatest,
                    low=low,
                    high=high,
                    advice=Remedy(
                        "narrow the range", "Narrow it, or use a truncated distribution."
                    ),
                )
            )

    @classmethod
    @documented(papers.WEIGHTED_ACCURACY)
    def from_ranking(cls, points: ArrayLike, *, prevalence: float) -> CostRange:
        """Find the weights under which some example outcomes rank as a person has ranked them.

        Parameters
        ----------
        points : array-like of shape (outcomes, 2)
            The (FPR, TPR) of each outcome, worst first. Each is no better than the next.
        prevalence : float
            The share of positives that the person had in mind.

        Returns
        -------
        CostRange
            Uniform over ``weight``. A ranking that no costs explain is a `ValueError`.

        Examples
        --------
        >>> CostRange.from_ranking([(1, 1), (0, 0), (0.25, 0.75)], prevalence=0.25)
        CostRange(weight=(0.5, 0.75))
        """
        return cls(weight=_weights_that_explain(points, prevalence))

    def __repr__(self) -> str:
        name, spread = stated_form(self)
        if isinstance(spread, tuple):
            return f"CostRange({name}=({', '.join(repr(x).removesuffix('.0') for x in spread)}))"
        return f"CostRange({name}={_describe_distribution(spread)})"

    def __eq__(self, other: object) -> bool:
        return (
            _identity(self) == _identity(other) if isinstance(other, CostRange) else NotImplemented
        )

    def __hash__(self) -> int:
        return hash(_identity(self))


def stated_form(costs: CostRange) -> tuple[str, Any]:
    """Return the name of the form that was given, and its pair or distribution."""
    for name in _FORMS:
        if (spread := getattr(costs, name)) is not None:
            break
    return name, spread


def quantile_function(distribution: Any) -> Any:
    """Return the inverse CDF of either kind of SciPy distribution."""
    return distribution.ppf if _is_frozen(distribution) else distribution.icdf


def distribution_parameters(distribution: Any) -> tuple[str, dict[str, float]] | None:
    """Return a distribution's name in ``scipy.stats`` and its parameters, or None if unnamed."""
    if not _is_frozen(distribution):
        return None
    family = distribution.dist
    standard: Any = getattr(sys.modules["scipy.stats"], family.name, None)
    if type(family) is not type(standard) or (family.a, family.b) != (standard.a, standard.b):
        return None
    names = parameter_names(family)
    values = {
        "loc": 0,
        "scale": 1,
        **dict(zip(names, distribution.args, strict=False)),
        **distribution.kwds,
    }
    return family.name, {name: float(values[name]) for name in names}


def parameter_names(family: Any) -> list[str]:
    """Return the names of a SciPy family's parameters, in the order in which it takes them."""
    return [*(family.shapes or "").replace(",", " ").split(), "loc", "scale"]


def _identity(costs: CostRange) -> tuple[object, ...]:
    """Return the value by which ranges are compared and hashed."""
    name, spread = stated_form(costs)
    if isinstance(spread, tuple):
        return name, spread
    if (described := distribution_parameters(spread)) is None:
        return name, id(spread)
    return name, described[0], *described[1].items()


def _support(distribution: Any, name: str) -> tuple[float, float]:
    low, high = distribution.support()
    if getattr(low, "ndim", 0) or math.isnan(low):
        raise ValueError(f"The distribution for {name} needs one valid value for each parameter.")
    return float(low), float(high)


def _as_pair(spread: Any, name: str) -> tuple[float, float]:
    if isinstance(spread, str | set | dict) or not hasattr(spread, "__iter__"):
        raise TypeError(
            f"{name} must be a pair (low, high) or a continuous SciPy distribution such as "
            f"scipy.stats.beta(2, 5), not {spread!r}. For one value, give it twice."
        )
    ends = [as_finite(end, _END_NAMES[name]) + 0.0 for end in spread]
    if len(ends) != 2:
        raise ValueError(f"{name} must be a pair (low, high), but has {len(ends)} values.")
    low, high = ends
    if low > high:
        raise ValueError(
            Message(
                "{setting}({low:g}, {high:g}) is reversed. Give the lower end first.",
                setting=Term(f"{name}="),
                low=low,
                high=high,
            )
        )
    return low, high


def _is_distribution(spread: object) -> bool:
    """Return whether a value is a continuous SciPy distribution, in either of its interfaces."""
    return _is_frozen(spread) or any(
        kind.__module__.startswith("scipy.stats")
        and kind.__name__ in ("ContinuousDistribution", "Mixture")  # SciPy exports only the second
        for kind in type(spread).__mro__
    )


def _is_uniform(distribution: Any) -> bool:
    return type(distribution) is getattr(sys.modules["scipy.stats"], "Uniform", None)


def _describe_distribution(distribution: Any) -> str:
    if not _is_frozen(distribution):
        return " ".join(str(distribution).split())
    named = (f"{name}={value}" for name, value in distribution.kwds.items())
    return f"{distribution.dist.name}({', '.join([*map(str, distribution.args), *named])})"


def _is_frozen(spread: object) -> bool:
    stats = sys.modules.get("scipy.stats")  # whoever holds a distribution has imported it
    return stats is not None and isinstance(getattr(spread, "dist", None), stats.rv_continuous)


def _weights_that_explain(points: Any, prevalence: float) -> tuple[float, float]:
    """Return the range of weights in which no (FPR, TPR) beats the next on Weighted Accuracy."""
    prevalence = as_share(prevalence, "prevalence", ends=False)
    low, high = 0.0, 1.0
    low_reason = high_reason = ""
    for worse, better in itertools.pairwise(_as_outcomes(points)):
        # The better outcome must satisfy w * more_tp >= (1 - w) * more_fp.
        more_fp = (1 - prevalence) * (better[0] - worse[0])
        more_tp = prevalence * (better[1] - worse[1])
        reason = f"putting {better} above {worse}"
        if more_tp < 0 < more_fp:
            raise ValueError(
                f"No costs explain {reason}: it has more false alarms and more misses. "
                "Give (FPR, TPR) pairs, worst first."
            )
        if more_fp > 0 and (bound := more_fp / (more_fp + more_tp)) > low:
            low, low_reason = bound, reason
        if more_tp < 0 and (bound := more_fp / (more_fp + more_tp)) < high:
            high, high_reason = bound, reason
    if low > high + ROUNDING:
        raise ValueError(
            f"The ranking contradicts itself: {low_reason} needs a weight of at least {low:.6g}, "
            f"but {high_reason} needs at most {high:.6g}. Reconsider one of them."
        )
    return min(low, high), high


def _as_outcomes(points: Any) -> list[tuple[float, float]]:
    table = np.asarray(points, dtype=object)
    if table.ndim != 2 or table.shape[1] != 2 or len(table) < 2:
        raise ValueError("points must hold at least two (FPR, TPR) pairs, worst first.")
    return [(as_share(fpr, "each FPR"), as_share(tpr, "each TPR")) for fpr, tpr in table]
