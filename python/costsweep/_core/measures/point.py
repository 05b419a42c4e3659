"""One threshold's outcome, and the measures of its confusion matrix."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from costsweep._core.engine import Criterion, Point, ResolvedScenario
from costsweep._core.input.columns import Floats
from costsweep._core.measures.result import Result
from costsweep._core.scalars import check_choice

_CRITERIA = {
    criterion.name.lower(): criterion
    for criterion in Criterion
    if criterion is not Criterion.WEIGHTED_ACCURACY
}


@dataclass(frozen=True, eq=False, repr=False)
class OperatingPoint(Result):
    """What happens when rows with ``score >= threshold`` are flagged.

    Attributes
    ----------
    threshold : float
        ``inf`` flags nobody. NaN where the decisions were given rather than scores.
    tp, fp, fn, tn : int or float
        The confusion counts: integers, unless weights, a prevalence or a budget apply.
    precision, recall, fpr, alert_rate : float
        NaN where the denominator is 0.
    cost, total_cost : float or None
        The mean and the sum over rows. None under a `CostRange`, which has no currency.
    total_saving : float or None
        The total cost of flagging nobody, less ``total_cost``.
    normalized_cost, weighted_accuracy : float
        The cost on a scale from 0 (every row right) to 1 (every row wrong), and 1 minus that.
        Under a `CostRange` they are means over it.
    violated : tuple of str
        The names of the limits that the point breaks.
    """

    threshold: float
    tp: float
    fp: float
    fn: float
    tn: float
    precision: float
    recall: float
    fpr: float
    alert_rate: float
    cost: float | None
    total_cost: float | None
    normalized_cost: float
    weighted_accuracy: float
    violated: tuple[str, ...]
    total_saving: float | None
    _cost_basis: CostBasis | None

    def metric(self, name: str) -> float:
        """Compute a confusion-matrix measure, such as ``"f1"`` or ``"mcc"``.

        Parameters
        ----------
        name : str
            Such as ``"f1"``, ``"mcc"`` or ``"balanced_accuracy"``. An unknown name raises an
            error that lists them all.

        Returns
        -------
        float
            NaN where it would be 0 / 0.
        """
        counts = self.tp, self.fp, self.fn, self.tn
        return float(measure(name, counts, lambda: self.cost, self._cost_basis))

    def __repr__(self) -> str:
        shown = {name: getattr(self, name) for name in ("tp", "fp", "fn", "tn", "cost")}
        shown["weighted_accuracy"] = self.weighted_accuracy
        parts = [f"threshold={self.threshold!r}"]
        parts += [
            f"{name}={value}" if isinstance(value, int) else f"{name}={value:.6g}"
            for name, value in shown.items()
            if value is not None
        ]
        if self.violated:
            parts.append(f"violated={self.violated}")
        return f"OperatingPoint({', '.join(parts)})"


class CostBasis(NamedTuple):
    """The costs that cost-aware measures need, besides a point's own."""

    fp_cost: float  # C_FP, or its mean over the negatives
    fn_cost: float  # C_FN, or its mean over the positives
    least: float  # the mean cost with every row right
    greatest: float  # and with every row wrong


def make_point(point: Point, scenario: ResolvedScenario) -> OperatingPoint:
    """Convert the kernel's point to an `OperatingPoint` under a scenario."""
    return OperatingPoint(**scenario.point_members(point), _cost_basis=cost_basis(scenario))


def as_criterion(name: str) -> Criterion:
    """Return the criterion that the ``rule`` keyword names."""
    check_choice(name, "rule", _CRITERIA)
    return _CRITERIA[name]


def cost_basis(scenario: ResolvedScenario) -> CostBasis | None:
    """Return the scenario's `CostBasis`, or None under a `CostRange`, which has no currency."""
    if not scenario.has_currency:
        return None
    base, size = scenario.base_cost, scenario.size
    least, greatest = base / size, (base + scenario.error_cost) / size
    return CostBasis(scenario.mean_fp_cost, scenario.mean_fn_cost, least, greatest)


def measure(
    name: str, counts: tuple[Any, ...], cost: Callable[[], Any], basis: CostBasis | None
) -> Floats:
    """Compute a confusion-matrix measure by name.

    ``counts`` is (tp, fp, fn, tn). ``cost`` returns the mean cost, and is called only if needed.
    """
    check_choice(name, "metric", _MEASURE_NAMES)
    matrix = _Matrix(*(np.asarray(count, dtype=np.float64) for count in counts))
    with np.errstate(divide="ignore", invalid="ignore"):
        if name in _COST_BLIND:
            return _COST_BLIND[name](matrix)
        if basis is None:
            raise ValueError(f"{name} needs known costs. Use Costs rather than a CostRange.")
        return _COST_AWARE[name](matrix, np.asarray(cost()), basis)


class _Matrix(NamedTuple):
    """A confusion matrix, or an array of them, with its margins."""

    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats

    @property
    def positives(self) -> Floats:
        return self.tp + self.fn

    @property
    def negatives(self) -> Floats:
        return self.fp + self.tn

    @property
    def alerts(self) -> Floats:
        return self.tp + self.fp

    @property
    def ignored(self) -> Floats:
        return self.fn + self.tn

    @property
    def size(self) -> Floats:
        return self.positives + self.negatives

    @property
    def determinant(self) -> Floats:
        return self.tp * self.tn - self.fp * self.fn


def _accuracy(m: _Matrix) -> Floats:
    return (m.tp + m.tn) / m.size


def _recall(m: _Matrix) -> Floats:
    return m.tp / m.positives


def _specificity(m: _Matrix) -> Floats:
    return m.tn / m.negatives


def _precision(m: _Matrix) -> Floats:
    return m.tp / m.alerts


def _informedness(m: _Matrix) -> Floats:
    return m.determinant / (m.positives * m.negatives)


def _class_balance(m: _Matrix, penalty: Floats | float) -> Floats:
    """Compute class balance accuracy, less a ``penalty`` on each class's correct count."""
    of_positives = (m.tp - penalty) / np.maximum(m.positives, m.alerts)
    return (of_positives + (m.tn - penalty) / np.maximum(m.negatives, m.ignored)) / 2


_COST_BLIND: dict[str, Callable[[_Matrix], Floats]] = {
    "accuracy": _accuracy,
    "recall": _recall,
    "sensitivity": _recall,
    "precision": _precision,
    "ppv": _precision,
    "specificity": _specificity,
    "npv": lambda m: m.tn / m.ignored,
    "jaccard": lambda m: m.tp / (m.alerts + m.fn),
    "f1": lambda m: 2 * m.tp / (m.alerts + m.positives),
    "informedness": _informedness,
    "markedness": lambda m: m.determinant / (m.alerts * m.ignored),
    "mcc": lambda m: (
        m.determinant / (np.sqrt(m.positives * m.negatives) * np.sqrt(m.alerts * m.ignored))
    ).clip(-1, 1),
    "kappa": lambda m: 2 * m.determinant / (m.alerts * m.negatives + m.positives * m.ignored),
    "g_mean": lambda m: np.sqrt(_recall(m) * _specificity(m)),
    "balanced_accuracy": lambda m: (_recall(m) + _specificity(m)) / 2,
    "lift": lambda m: _precision(m) / (m.positives / m.size),
    "cba": lambda m: _class_balance(m, 0),
    "iam": lambda m: _class_balance(m, np.maximum(m.fp, m.fn)),
    "p4": lambda m: 4 * m.tp * m.tn / (4 * m.tp * m.tn + (m.tp + m.tn) * (m.fp + m.fn)),
    "b_roc": lambda m: (_recall(m) + _precision(m)) / 2,
}


def _wca(m: _Matrix, _: Floats, basis: CostBasis) -> Floats:
    """Compute weighted classification accuracy: recall and specificity, weighted by cost."""
    weight = np.divide(basis.fn_cost, basis.fn_cost + basis.fp_cost)
    return np.asarray(weight * _recall(m) + (1 - weight) * _specificity(m))


def _wra(m: _Matrix, _: Floats, basis: CostBasis) -> Floats:
    """Compute weighted relative accuracy: informedness, scaled by the balance of the costs."""
    t = m.negatives * basis.fp_cost / (m.negatives * basis.fp_cost + m.positives * basis.fn_cost)
    return 4 * t * (1 - t) * _informedness(m)  # 4q / (1 + q)², but defined where C_FN is 0


def _share_of_greatest(cost: Floats, basis: CostBasis) -> Floats:
    """Divide a cost by the greatest possible. With gains the share would invert, so it is NaN."""
    return cost / (basis.greatest if basis.least >= 0 else np.nan)


_COST_AWARE: dict[str, Callable[[_Matrix, Floats, CostBasis], Floats]] = {
    "wca": _wca,
    "wra": _wra,
    "acd": lambda m, cost, basis: np.hypot(1 - _accuracy(m), _share_of_greatest(cost, basis)),
    "c_score": lambda m, cost, basis: cost * m.size / (m.positives * basis.fp_cost),
    "msu": lambda m, cost, basis: 1 - _share_of_greatest(cost - basis.least, basis),
}

_MEASURE_NAMES = (*_COST_BLIND, *_COST_AWARE)
