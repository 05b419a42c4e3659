"""The compiled kernel. Pairs are (negatives, positives), and counts are before any rescaling."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]
_Floats: TypeAlias = NDArray[np.float64]
_Pair: TypeAlias = tuple[float, float]

# values, positive, negative
_Labels: TypeAlias = tuple[_Array, float, float]
# labels, weights, per-row costs as (tp, fp, fn, tn)
_Truth: TypeAlias = tuple[_Labels, _Array | None, tuple[_Array, ...] | None]
# weight, stake, absolute stake, floor
_Totals: TypeAlias = tuple[_Pair, _Pair, _Pair, _Pair]
# threshold, tp, fp, saved, spent
_Point: TypeAlias = tuple[float, float, float, float, float]
_Table: TypeAlias = tuple[_Floats, _Array, _Array, _Floats | None, _Floats | None]
# kind, per miss, per alarm, tolerance
_Goal: TypeAlias = tuple[int, float, float, float]

class BadValue(ValueError): ...

@final
class Limits:
    def __init__(self, weight: _Pair, scale: _Pair, values: tuple[float, ...], /) -> None: ...
    def violated(self, tp: float, fp: float, /) -> int:
        """A bit for each broken limit."""
    def region(self, /) -> _Floats: ...
    def region_area(self, /) -> float: ...
    def feasible(self, table: _Table, threads: int, /) -> NDArray[np.bool_]: ...

@final
class Prices:
    def __init__(
        self,
        limits: Limits,
        t: float,
        fixed_costs: tuple[float, ...],
        floor_and_positive_stakes: _Pair | None,
        /,
    ) -> None: ...
    def price(
        self, tp: float, fp: float, saved: float, spent: float, /
    ) -> tuple[float, float, float]:
        """Total, mean and normalized cost."""
    def cost(self, table: _Table, threads: int, /) -> _Floats: ...
    def weighted_accuracy(self, table: _Table, threads: int, /) -> _Floats: ...

@final
class Frontier:
    def __init__(self, fpr: _Floats, tpr: _Floats, region: _Floats, /) -> None: ...
    def region_area(self, /) -> float: ...
    def least_cost(self, slopes: _Floats, /) -> _Floats: ...
    def lesser_area(self, slopes: _Floats, /) -> _Floats: ...
    def lesser_region(self, slope: float, /) -> _Floats: ...
    def kinks(self, /) -> _Floats: ...

@final
class UniformCosts:
    def __init__(
        self, alarms_from: float, misses_from: float, alarms_to: float, misses_to: float, /
    ) -> None: ...
    def slopes(self, quantiles: _Floats, /) -> _Floats: ...
    def quantiles(self, slopes: _Floats, /) -> _Floats: ...
    def mean_t(self, /) -> float: ...
    def mean_least_cost(self, frontier: Frontier, /) -> float: ...
    def mean_lesser_share(self, frontier: Frontier, /) -> float: ...

@final
class Truth:
    def __init__(self, arrays: _Truth, /) -> None: ...

@final
class Question:
    def __init__(
        self,
        limits: Limits,
        goal: _Goal | None,
        areas: bool,
        partial_area: bool,
        hull: bool,
        feasible_hull: bool,
        slopes_that_matter: _Pair | None,
        /,
    ) -> None: ...

@final
class Curve:
    def __len__(self, /) -> int: ...
    def totals(self, /) -> _Totals:
        """Known only for a curve from `rank`."""
    def summarize(
        self, question: Question, threads: int, /
    ) -> tuple[_Point | None, float, float, float, _Table | None, _Table | None]:
        """The best point, AUC, average precision, partial AUC, the hull and the feasible hull."""
    def outline(self, question: Question, /) -> tuple[_Table, float, float]:
        """For part of a curve: the points that could matter, and its shares of the two areas."""
    def tabulate(self, threads: int, /) -> _Table: ...

@final
class Survey:
    def totals(self, /) -> _Totals: ...
    def curve_for(self, question: Question, threads: int, /) -> Curve: ...

@final
class DrawnSums:
    def __init__(
        self, units: NDArray[np.uint32], values: _Floats | None, flagged: NDArray[np.uint32], /
    ) -> None: ...
    def under(self, draws: _Array, /) -> _Array:
        """For each threshold, the flagged rows or their values, each as often as it was drawn."""

def draw(seed: int, units: int, /) -> NDArray[np.uint8]: ...
def rank(truth: Truth, scores: _Array, threads: int, /) -> Curve: ...
def rank_below(truth: Truth, scores: _Array, threads: int, above: Sequence[float], /) -> Curve:
    """``above`` is the (tp, fp, saved, spent) of other rows with higher scores."""

def deal(
    labels: _Labels, scores: _Array, cuts: list[float], columns: tuple[_Array, ...], /
) -> list[list[_Array]]:
    """For each column: its negatives and positives above the first cut, at it, and so on."""

def survey(truth: Truth, scores: _Array, threads: int, /) -> Survey | Curve:
    """Count the rows or, where that could not pay, sort them."""

def tally(truth: Truth, decisions: _Labels, threads: int, /) -> tuple[_Point, _Totals]: ...
def integrate(edges: _Floats, integrand: Callable[[_Floats], _Floats], /) -> float: ...
def curve_of(table: _Table, /) -> Curve: ...
def first_other(values: _Array, value: float, /) -> int | None: ...
def use_avx2(wanted: bool, /) -> bool: ...
