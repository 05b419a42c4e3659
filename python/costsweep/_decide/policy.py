"""A frozen choice of model and threshold."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from costsweep._decide.held_out import Context, HeldOut
from costsweep._decide.policy_json import Validation, read_policy, write_policy, write_scenario
from costsweep._decide.schedule import Step, look_up, mean_normalized_cost
from costsweep._display.assumptions import states_no_costs
from costsweep._engine import (
    LIMITS,
    TOLERANCE,
    ConfusionCurve,
    ResolvedScenario,
    Rows,
    Totals,
    limits_of,
    next_lower,
    ratio_distribution,
    resolve,
)
from costsweep._input.columns import as_finite_scores, as_scores
from costsweep._input.models import ModelName, argument_name, scores_of
from costsweep._measure.point import OperatingPoint, make_point
from costsweep._measure.result import Result, to_json_value
from costsweep._resample.options import read_resampling
from costsweep._resample.point_intervals import PointIntervals, point_intervals
from costsweep._spec.cost_range import CostRange
from costsweep._spec.costs import Costs, fixed_costs
from costsweep._spec.scenario import Scenario, replace


@dataclass(frozen=True, eq=False, repr=False)
class Policy(Result):
    """A model and a threshold, chosen by `select` on validation rows and then frozen.

    Its methods take the model's scores, or a mapping or data frame that holds them by name.

    Attributes
    ----------
    model : str, int or None
        The model's name. None if its scores came without one.
    threshold : float
        ``inf`` flags nobody.
    scenario : Scenario
    pos_label
        As it was given to `select`.
    schedule : tuple or None
        Under a `CostRange`, rows of (least ``fp_to_fn``, greatest, best threshold) that cover it.
    """

    model: ModelName
    threshold: float
    scenario: Scenario
    pos_label: Any
    schedule: tuple[Step, ...] | None
    _validation: Validation

    def predict(self, scores: Any) -> NDArray[np.bool_]:
        """Whether to flag each row."""
        column = as_finite_scores(scores_of(self.model, scores), argument_name(self.model))
        return column >= np.float64(self.threshold)  # a bare float would be rounded to float32

    def threshold_for(self, costs: Costs | CostRange) -> float:
        """The threshold to use once the costs are known. They must be ones it was chosen for."""
        if self.schedule is None and costs == self.scenario.costs:
            return self.threshold
        ratio = self._ratio_of(costs)
        if self.schedule is not None:
            if (threshold := look_up(self.schedule, ratio)) is not None:
                return threshold
        elif fixed_costs(own := self.scenario.costs) and math.isclose(
            ratio, self._ratio_of(own), rel_tol=TOLERANCE
        ):
            return self.threshold
        raise ValueError(
            f"The policy was chosen for {self.scenario.costs!r}, which does not include "
            f"fp_to_fn={ratio:g}. Select again with a CostRange that does."
        )

    def evaluate(
        self,
        y_true: ArrayLike,
        scores: Any,
        *,
        as_observed: bool = False,
        resamples: int = 0,
        confidence: float = 0.95,
        clusters: ArrayLike | None = None,
        seed: int | np.random.Generator | None = None,
        sample_weight: ArrayLike | None = None,
        pos_label: Any = None,
        cost_data: Any = None,
        threads: int | None = None,
    ) -> HeldOut:
        """What the policy costs on new rows, and which limits it breaks there.

        ``max_alerts`` applies as the share of the validation rows that it was. ``pos_label``
        defaults to the policy's. ``resamples``, such as 1000, adds confidence intervals.
        ``as_observed`` ignores the scenario's ``prevalence``, and judges the rows as they are. The
        other parameters are those of `bootstrap`.
        """
        pos_label = self.pos_label if pos_label is None else pos_label
        rows = Rows(y_true, self.scenario.costs, sample_weight, pos_label, cost_data, threads)
        resampling = read_resampling(rows, resamples, confidence, clusters, seed, optional=True)
        y_score, name = scores_of(self.model, scores), argument_name(self.model)
        curve = rows.curve(y_score, name)
        scenario = self._resolve(curve.totals, as_observed)

        def point_at(threshold: float) -> OperatingPoint:
            return make_point(curve.at(threshold), scenario)

        point = point_at(self.threshold)
        context = Context(
            model=self.model,
            nobody=point_at(math.inf),
            everybody=point_at(-math.inf),
            limits={name: scenario.limits[name] for name in limits_of(self.scenario)},
            binding=self._validation.binding,
            next_lower=next_lower(as_scores(y_score, name), self.threshold),
            weighted=rows.weights is not None,
            assumed_odds=self._validation.odds if states_no_costs(self.scenario) else None,
            prevalence=self.scenario.prevalence,
            observed=() if as_observed else self._before_reweighting(curve),
        )
        intervals = PointIntervals()
        if resampling.resamples:
            flagged = self.predict(scores)
            intervals = point_intervals(point, rows, flagged, scenario, resampling, threads)
        return HeldOut(point, *self._retuned(point_at, point), *intervals, context)

    def to_dict(self) -> dict[str, Any]:
        """The members as strict JSON values."""
        members = {**self._members(), "scenario": write_scenario(self.scenario)}
        return {name: to_json_value(value) for name, value in members.items()}

    def to_json(self) -> str:
        """The policy as text that every later release can read. It holds no row's data."""
        return write_policy(self.to_dict(), self._validation)

    @classmethod
    def from_json(cls, text: str | bytes) -> "Policy":
        """Read what `to_json` wrote. It executes nothing, and refuses a damaged or newer policy."""
        members, validation = read_policy(text)
        return cls(**members, _validation=validation)

    def __repr__(self) -> str:
        shown = ", ".join(f"{x}={getattr(self, x)!r}" for x in ("model", "threshold", "scenario"))
        return f"Policy({shown})"

    def _retuned(
        self, point_at: Callable[[float], OperatingPoint], frozen: OperatingPoint
    ) -> tuple[float, tuple[str, ...]]:
        """The mean normalized cost of following the schedule, and the limits that it breaks."""
        if self.schedule is None or not isinstance(self.scenario.costs, CostRange):
            return frozen.normalized_cost, frozen.violated
        points = [point_at(step.threshold) for step in self.schedule]
        ratios = ratio_distribution(self.scenario.costs, self._validation.odds)
        violated = tuple(name for name in LIMITS if any(name in p.violated for p in points))
        return mean_normalized_cost(self.schedule, points, ratios), violated

    def _before_reweighting(self, curve: ConfusionCurve) -> tuple[OperatingPoint, ...]:
        if self.scenario.prevalence is None:
            return ()
        scenario = self._resolve(curve.totals, as_observed=True)
        thresholds = self.threshold, math.inf, -math.inf
        return tuple(make_point(curve.at(threshold), scenario) for threshold in thresholds)

    def _resolve(self, totals: Totals, as_observed: bool = False) -> ResolvedScenario:
        """The scenario as it carries over to new rows."""
        stated = self._validation
        odds = None if self.schedule is None else stated.odds
        scenario = replace(self.scenario, prevalence=None) if as_observed else self.scenario
        return resolve(scenario, totals, stated.positives + stated.negatives, odds)

    def _ratio_of(self, costs: Costs | CostRange) -> float:
        if not isinstance(costs, Costs | CostRange):
            raise TypeError(f"costs must be a Costs, such as Costs(fp=1, fn=7), not {costs!r}.")
        if fixed := fixed_costs(costs):
            return fixed.fp_cost / fixed.fn_cost if fixed.fn_cost else math.inf
        if isinstance(costs, CostRange) and all(self._validation[:2]):
            low, high = ratio_distribution(costs, self._validation.odds).support
            if low == high:
                return low
        raise ValueError(
            f"threshold_for needs one cost ratio, such as Costs(fp=1, fn=7), not {costs!r}."
        )
