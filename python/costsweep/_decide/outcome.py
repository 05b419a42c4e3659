"""The figures of a frozen policy on some rows, from which its words are made."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from costsweep._decide.episodes import Episodes
from costsweep._input.columns import Array
from costsweep._input.models import ModelName
from costsweep._measure.point import OperatingPoint
from costsweep._measure.result import Result
from costsweep._resample.interval import Interval
from costsweep._spec.prevalence import Prevalence, ends_of
from costsweep._spec.rule import AlertRule
from costsweep._spec.scenario import Scenario, rule_of


class Context(NamedTuple):
    """What an explanation needs besides the point. The defaults let older pickles load."""

    model: ModelName
    nobody: OperatingPoint
    everybody: OperatingPoint
    limits: dict[str, float]  # as they apply to these rows
    binding: tuple[str, ...]
    next_lower: float = math.nan  # the greatest score below the threshold
    weighted: bool = False
    assumed_odds: float | None = None  # the validation rows' N / P, if no costs were stated
    prevalence: Prevalence | None = None  # the scenario's, whether or not it was applied
    # If it was applied: the policy, flagging nobody and flagging everybody, without it.
    observed: tuple[OperatingPoint, ...] = ()
    rank: str = "score"
    scenario: Scenario | None = None
    periods: int = 0
    was_selected: bool = True  # and not set by hand
    drawn: str | None = None  # what a resample takes whole, under a rule
    # Under a range of prevalence, the point that was chosen for its middle alone.
    at_middle: OperatingPoint | None = None

    @property
    def ends(self) -> tuple[float, float] | None:
        """Of a range of prevalence, if it was applied."""
        return ends_of(self.prevalence) if self.observed else None

    @property
    def rule(self) -> AlertRule | None:
        return None if self.scenario is None else rule_of(self.scenario)


@dataclass(frozen=True, eq=False, repr=False)
class Outcome(Result):
    """`HeldOut` describes the members."""

    point: OperatingPoint
    retuned_normalized_cost: float
    retuned_violated: tuple[str, ...]
    cost_interval: Interval | None
    normalized_cost_interval: Interval | None
    precision_interval: Interval | None
    alert_rate_interval: Interval | None
    _context: Context
    recall_interval: Interval | None = None  # from here on, the defaults let older pickles load
    prevalence_range: tuple[float, float] | None = None
    periods_over_budget: float | None = None
    episodes: float | None = None
    episodes_alerted: float | None = None
    repeats: float | None = None
    lead_times: Array | None = None
    _episodes: Episodes | None = None
