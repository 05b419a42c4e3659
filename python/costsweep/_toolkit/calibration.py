"""Scores as probabilities: the risk that each stands for, and what acting on it would save."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from costsweep._core import papers
from costsweep._core.docstrings import documented
from costsweep._core.engine import (
    ConfusionCurve,
    CrossFit,
    Folds,
    RiskSteps,
    Rows,
    Table,
    ranked_scores,
    resolve,
)
from costsweep._core.errors import UndefinedMetricWarning, warn
from costsweep._core.formatting import format_amount, format_table, format_value
from costsweep._core.input.columns import (
    Alignment,
    Array,
    Floats,
    as_scores,
    check_finite,
)
from costsweep._core.measures.evaluation import hull_edges
from costsweep._core.measures.result import Result, with_records, without_records
from costsweep._core.messages import Message, Remedy
from costsweep._core.scalars import check_choice
from costsweep._core.spec.cost_range import CostRange
from costsweep._core.spec.costs import Costs, aligned_costs, cost_columns
from costsweep._core.spec.scenario import Scenario, as_scenario
from costsweep._toolkit.precision import (
    as_priorities,
    precision_of,
    refuse_if_rescaled,
    rounded_threshold,
)
from costsweep._toolkit.thresholds import bayes_threshold

# Risks move this share of the way to the prevalence, which leaves room above 0 and below 1.
_SHRINKAGE = 1e-3
_REACH = 100  # times the scores' span, beyond each end, over which the risk still moves
# Knots go near each of these too. Rounding would merge scores on a line that spanned more of them.
_MAGNITUDES = np.sort(np.ldexp([[-1.0], [1.0]], np.arange(-1070, 990, 10)), axis=None)[::-1]
# With fewer rows of a class, its costs may all be the same by chance.
_ROWS_TO_BE_SURE, _FIRST_ROWS = 20, 10_000
_STRAY_ROWS = 0.01  # the share of a class that may differ from the rest, as mislabelled rows would
_BY_CHANCE = 1e-6


class Risks(NamedTuple):
    """The isotonic regression of the labels on the scores, as steps by falling score."""

    least_scores: tuple[float, ...]
    risks: tuple[float, ...]
    joined: bool = False  # by straight lines, in place of the steps

    @classmethod
    def of_edges(cls, edges: Table) -> Risks:
        """Make steps from the edges of the ROC hull, whose slopes are that regression."""
        risks = edges.tp / (edges.tp + edges.fp)
        # Weighted counts are rounded, which must not turn two close steps around.
        return cls(tuple(edges.thresholds.tolist()), tuple(np.minimum.accumulate(risks).tolist()))

    @classmethod
    def centred(cls, curve: ConfusionCurve, weighing: Scenario, precision: str) -> Risks:
        """Make risks that rise with every score, so that no two scores tie.

        Each step's risk goes to its middle row, and the rows between are interpolated by rank.
        The classes are weighted to the prevalence of ``weighing``.
        """
        edges = hull_edges(curve, resolved := resolve(weighing, curve.totals))
        sizes = edges.tp + edges.fp
        middles = sizes.cumsum() - sizes / 2
        scores, ranks, total = ranked_scores(curve, resolved, middles, _MAGNITUDES)
        steps = np.array(cls.of_edges(edges).risks)
        steps += _SHRINKAGE * (np.clip(edges.tp.sum() / total, 1e-6, 0.5) - steps)
        room = _SHRINKAGE * steps[0] * (1 - steps[0]) + (1 - steps[0]) / 4 * (steps[0] > 0.99)
        top, bottom = steps[0] + room * np.array([2, 1]), steps[-1] * np.array([0.999, 0.998])
        risks = np.interp(ranks, [0, *middles, total], [top[1], *steps, bottom[0]])
        largest = min(float(np.finfo(precision).max), 1e300)
        own = scores.clip(-largest, largest)
        reach = _REACH * (own[0] - own[-1])
        knots = np.array([own[0] + reach, *own, own[-1] - reach]).clip(-largest, largest)
        knots, kept = np.unique(knots.astype(precision).astype(float), return_index=True)
        risks = np.minimum.accumulate([top[0], *risks, bottom[1]])[kept]
        return cls(tuple(knots[::-1].tolist()), tuple(risks[::-1].tolist()), joined=True)

    def of(self, scores: Array, precision: str) -> Floats:
        """Return the risk of each score. They must be finite, and rounded to this precision."""
        return self.in_kernel(precision).risks(scores)

    def savings(
        self, scores: Array, precision: str, costs: Costs, cost_data: Any, rows: Alignment
    ) -> Floats:
        """Return what flagging each row is expected to save, at the risk of its score."""
        columns = aligned_costs(costs, cost_data, rows)
        by_outcome = {x: column.values for x, column in columns.items()}
        try:
            return self.in_kernel(precision).savings(scores, by_outcome)
        except ValueError:
            for name, values, _ in columns.values():
                check_finite(values, name)
            raise

    def knots(self, precision: str) -> list[float]:
        """Return each step's least score in this precision. Joined steps need finite ones."""
        most = float(np.finfo(precision).max) if self.joined else np.inf
        return [rounded_threshold(min(max(x, -most), most), precision) for x in self.least_scores]

    def in_kernel(self, precision: str) -> RiskSteps:
        """Return the kernel's form, for scores that are rounded to this precision."""
        return RiskSteps(self.knots(precision), self.risks, self.joined)


class SavingRanker:
    """Ranks validation rows by what flagging them is expected to save."""

    def __init__(self, rows: Rows) -> None:
        scenario, cost_data = rows.scenario, rows.cost_data
        if not isinstance(scenario.costs, Costs):
            raise ValueError(
                Message(
                    "`rank='saving'` needs known costs, and a `CostRange` has no currency. "
                    "{state_costs}, or rank by score.",
                    state_costs=Remedy("state costs", "State Costs"),
                )
            )
        self._rows, self._costs, self._cost_data = rows.counts_only(), scenario.costs, cost_data
        self._weighing = Scenario(prevalence=scenario.prevalence)
        self._totals = self._rows.totals()  # also checks the labels
        columns = {name: values for name, values, _ in cost_columns(scenario.costs, cost_data)}
        refuse_leaked_labels(
            columns, self._rows.positive(), "Ranking by saving", ", or rank by score"
        )

    def rank(self, y_score: Any, name: str) -> tuple[Risks, Floats]:
        """Return one model's risks, at any stated prevalence, and each row's expected saving."""
        risks = fit_risks(self._rows, y_score, name, self._weighing)
        return risks, self._savings(risks, as_scores(y_score, name), name)

    def rank_by_fold(
        self, y_score: Any, name: str, folds: Folds, wanted: Sequence[int]
    ) -> Iterator[Floats]:
        """Yield every row's saving at the risks that each wanted fold's training rows give.

        The scores must have been through `rank`, which checks them.
        """
        scores, precision = as_scores(y_score, name), precision_of(y_score, name)
        model, weighing = self._rows.scored(scores), resolve(self._weighing, self._totals)
        curves = CrossFit(folds, model, weighing, None, 0).training_curves(model)
        for fold in wanted:
            risks = Risks.centred(curves.curve(fold), self._weighing, precision)
            yield self._savings(risks, scores, name)

    def _savings(self, risks: Risks, scores: Array, name: str) -> Floats:
        rows = Alignment(name, len(scores))  # the fit has checked their order against the labels
        return risks.savings(scores, "float64", self._costs, self._cost_data, rows)


def fit_risks(rows: Rows, y_score: Any, name: str, weighing: Scenario) -> Risks:
    """Fit risks to the scores, with the classes weighted to the prevalence of ``weighing``."""
    return Risks.centred(rows.curve(y_score, name), weighing, precision_of(y_score, name))


def refuse_leaked_labels(
    costs: Mapping[str, Array], positive: Array, user: str, other_way: str = ""
) -> None:
    """Refuse a column of costs that seems to be filled in once the label is known.

    ``costs`` are by their names in errors. ``user`` is what would decide by them, and ``other_way``
    ends the advice.
    """
    for name, column in costs.items():
        if column.shape == positive.shape and (sign := _sign_of_a_leak(column, positive)):
            raise ValueError(
                Message(
                    "{name} is {sign}, so it seems to be filled in once the label is known. {user} "
                    "would read the label from it, and look far better than it can be in use. Give "
                    "a cost that is known beforehand for every row, such as the amount at "
                    "stake{other_way}.",
                    name=name,
                    sign=sign,
                    user=user,
                    other_way=other_way,
                )
            )


def ranked_by(rank: str, rows: Rows) -> SavingRanker | None:
    """Return the ranker that the keyword ``rank`` asks for. Ranking by score needs none."""
    check_choice(rank, "rank", ("score", "saving"))
    return SavingRanker(rows) if rank == "saving" else None


def _sign_of_a_leak(column: Array, positive: Array) -> str | None:
    """Say how a column of costs gives the label away, or return None if it does not."""
    if len(column) > _FIRST_ROWS:
        first, labels = column[:_FIRST_ROWS], positive[:_FIRST_ROWS]
        if all(len(x) and _usual_value(x) is None for x in (first[labels], first[~labels])):
            return None
    classes = {"negative": column[~positive], "positive": column[positive]}
    for (kind, alike), (other_kind, others) in itertools.permutations(classes.items()):
        if not (len(alike) and len(others)) or (usual := _usual_value(alike)) is None:
            continue
        is_missing = math.isnan(usual)
        differ = np.count_nonzero(~np.isnan(others) if is_missing else others != usual)
        leaks = 2 * differ > len(others)
        if not leaks and len(alike) > len(others) and (is_missing or (alike == usual).all()):
            # Even a few values give the label away, if all fall in the rarer class.
            leaks = (len(others) / len(column)) ** differ < _BY_CHANCE
        if leaks and (is_missing or len(alike) >= _ROWS_TO_BE_SURE):
            value = "missing" if is_missing else f"{usual:g}"
            return f"{value} in all or nearly all {kind} rows, but not in the {other_kind} ones"
    return None


def _usual_value(values: Array) -> float | None:
    """Return the value that all but a few stray rows hold, which may be NaN, or else None."""
    sample = np.sort(values[:: len(values) // _FIRST_ROWS | 1])
    usual = sample[len(sample) // 2]
    same = np.count_nonzero(np.isnan(values) if np.isnan(usual) else values == usual)
    return float(usual) if same >= (1 - _STRAY_ROWS) * len(values) else None


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Result):
    """The result of `calibration`. ``brier = miscalibration - discrimination + uncertainty``.

    Attributes
    ----------
    brier : float
        The mean squared error of the scores.
    miscalibration : float
        How much of that goes if each score is replaced by its risk. The risks are fitted to the
        same rows, so even calibrated scores show a little.
    discrimination : float
        How much less error the risks have than a forecast of the prevalence for every row.
    uncertainty : float
        The error of that forecast.
    observed_to_expected : float
        The positives, over the sum of the scores. Below 1, the scores overstate the risk.
    excess_cost : float or None
        What deciding by `bayes_threshold` costs a row on the scores, less what it costs on their
        risks. None without `Costs`.
    """

    brier: float
    miscalibration: float
    discrimination: float
    uncertainty: float
    observed_to_expected: float
    excess_cost: float | None
    _risks: Risks
    _precision: str
    _shares: tuple[float, ...]  # of the rows, in each step
    _greatest_score: float

    def predict(self, y_score: ArrayLike) -> Floats:
        """Return the risk of each score: the share of positives among rows with scores like it.

        Parameters
        ----------
        y_score : array-like
            Scores from the same model. A batch that is plainly on another scale is refused.

        Returns
        -------
        ndarray
            A risk from 0 to 1 for each score.
        """
        scores = as_priorities(y_score, "y_score", self._precision)
        ends = self._risks.least_scores[-1], self._greatest_score
        refuse_if_rescaled(scores.values, ends, "calibration")
        return self._risks.of(*scores)

    def __getstate__(self) -> dict[str, Any]:
        return without_records(vars(self))

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(with_records(state, _risks=Risks))

    def _decides_by(self) -> object:
        return self._risks, self._precision

    def __repr__(self) -> str:
        shown = (f"{name}={x:.6g}" for name, x in self._members().items() if x is not None)
        return f"Calibration({', '.join(shown)})"

    def __str__(self) -> str:
        return format_table(self._rows())

    def _rows(self) -> dict[str, str]:
        rows = {
            "Brier score": format_value(self.brier),
            "  miscalibration": format_value(self.miscalibration),
            "  discrimination": format_value(self.discrimination),
            "  uncertainty": format_value(self.uncertainty),
            "Observed / expected": format_value(self.observed_to_expected),
        }
        if self.excess_cost is not None and not math.isnan(self.excess_cost):
            rows["Excess cost"] = f"{format_amount(self.excess_cost)} a row"
        return rows


@documented(papers.CORP)
def calibration(
    y_true: ArrayLike,
    y_score: ArrayLike,
    costs: Costs | CostRange | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    cost_data: Any = None,
    threads: int | None = None,
) -> Calibration:
    """Measure how well scores serve as probabilities, and find the risks that they stand for.

    If a score lies outside [0, 1], the measures of probabilities are NaN, and ``predict`` still
    works.

    Parameters
    ----------
    $y_true $y_score
    costs : Costs, optional
        What each outcome costs, for ``excess_cost``.
    $sample_weight $pos_label $cost_data $threads

    Returns
    -------
    Calibration
        The Brier score and its parts, with ``predict`` to turn scores into risks.

    Examples
    --------
    >>> found = calibration([0, 0, 0, 1, 0, 1], [0.6, 0.6, 0.6, 0.9, 0.9, 0.9], Costs(fp=1, fn=1))
    >>> round(found.observed_to_expected, 3), round(found.excess_cost, 3)
    (0.444, 0.5)
    >>> found.predict([0.6, 0.95]).round(3)
    array([0.   , 0.667])
    """
    if isinstance(costs, Scenario):
        raise TypeError(
            "calibration takes costs, and no limits or prevalence. Pass scenario.costs."
        )
    as_scenario(costs)  # refuses anything else
    rows = Rows(y_true, None, sample_weight, pos_label, None, threads)
    curve, sums = rows.lazy_curve(y_score), rows.score_sums(y_score)
    edges = hull_edges(curve, resolve(as_scenario(None), curve.totals))
    risks, positives = Risks.of_edges(edges), curve.totals.positives
    size, in_step = positives + curve.totals.negatives, edges.tp + edges.fp
    uncertainty = positives / size * (curve.totals.negatives / size)
    recalibrated = float(np.sum(edges.tp / in_step * edges.fp)) / size
    brier = ratio = math.nan
    precision = precision_of(y_score, "y_score")
    excess = math.nan if isinstance(costs, Costs) else None
    if sums.least < 0 or sums.greatest > 1:
        least, greatest = map(np.dtype(precision).type, (sums.least, sums.greatest))
        warn(
            f"The scores run from {least!s} to {greatest!s}, so they are not "
            "probabilities, and the measures that need those are NaN. predict gives their risks.",
            UndefinedMetricWarning,
        )
    else:
        brier = sums.squared_error / size
        ratio = positives / sums.sum if sums.sum else math.inf if positives else math.nan
        if isinstance(costs, Costs):
            priced = Rows(y_true, costs, sample_weight, pos_label, cost_data, threads)
            priced.check_scores(y_score, "y_score")
            excess = _excess_cost(priced, as_scores(y_score, "y_score"), risks)
    return Calibration(
        brier,
        math.nan if math.isnan(brier) else max(brier - recalibrated, 0.0),
        max(uncertainty - recalibrated, 0.0),
        uncertainty,
        ratio,
        excess,
        risks,
        precision,
        tuple((in_step / size).tolist()),
        sums.greatest,
    )


def _excess_cost(rows: Rows, scores: Array, risks: Risks) -> float:
    """Return what the Bayes threshold costs a row on the scores, less its cost on their risks."""
    scenario = rows.scenario
    assert isinstance(scenario.costs, Costs)
    columns = {name: values for name, values, _ in cost_columns(scenario.costs, rows.cost_data)}
    refuse_leaked_labels(columns, rows.positive(), "The excess cost", ", or leave the costs out")
    threshold = np.asarray(bayes_threshold(scenario.costs, cost_data=rows.cost_data))

    def saving(decisions: Array) -> float:
        flagged, totals = rows.count(decisions)
        resolved = resolve(scenario, totals)
        return float(resolved.point_members(flagged)["total_saving"] / resolved.size)

    if threshold.ndim:
        by_risk = risks.of(scores, "float64") >= threshold
    else:  # risks fall with the scores, so one threshold on them is one on the scores
        cuts = [math.inf, *risks.least_scores[:-1], -math.inf]
        by_risk = scores >= np.float64(cuts[sum(risk >= float(threshold) for risk in risks.risks)])
    return saving(by_risk) - saving(scores >= threshold.astype(scores.dtype))
