"""A ranked table of policies."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from costsweep._decide.explain import breaches
from costsweep._decide.held_out import HeldOut, outcome_columns, outcome_grid
from costsweep._display.assumptions import describe_costs, describe_no_costs, describe_reweighting
from costsweep._display.limits import describe_limits
from costsweep._display.numbers import format_amount, format_percent
from costsweep._display.tables import Block, Grid, as_html, as_text
from costsweep._engine import TOLERANCE
from costsweep._input.columns import Floats
from costsweep._measure.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class PolicyComparison(Result):
    """The result of `compare_policies`. Each sequence has an entry for each policy, cheapest first.

    Attributes
    ----------
    baseline : str or int
        The one that differences are taken from.
    confidence : float
        The chance that an interval covers the value in the population.
    held_out : dict
        Each policy's `HeldOut`, by name. A policy that breaks a limit keeps its true cost.
    policy : tuple
        The policies' names.
    difference, difference_low, difference_high : ndarray
        The mean cost less the baseline's, and its interval from the same resamples. Under a
        `CostRange` it is the normalized cost.
    recall_difference, recall_difference_low, recall_difference_high : ndarray
        Likewise for the recall.
    alert_rate_difference, alert_rate_difference_low, alert_rate_difference_high : ndarray
        Likewise for the share of rows that are flagged.
    """

    baseline: str | int
    confidence: float
    held_out: dict[str | int, HeldOut]
    policy: tuple[str | int, ...]
    difference: Floats
    difference_low: Floats
    difference_high: Floats
    recall_difference: Floats
    recall_difference_low: Floats
    recall_difference_high: Floats
    alert_rate_difference: Floats
    alert_rate_difference_low: Floats
    alert_rate_difference_high: Floats

    def columns(self) -> dict[str, Any]:
        """A row for each policy, for a pandas or polars ``DataFrame``."""
        differences = {name: x for name, x in self._members().items() if "difference" in name}
        outcomes = outcome_columns(list(self.held_out.values()))
        return {"policy": list(self.policy), **differences, **outcomes}

    def __repr__(self) -> str:
        return f"<PolicyComparison, cheapest first: {', '.join(map(repr, self.policy))}>"

    def __str__(self) -> str:
        return as_text(self._blocks())

    def _repr_html_(self) -> str:
        return as_html(self._blocks())

    def _blocks(self) -> list[Block]:
        return [self._table(), *self._findings(), *self._assumptions()]

    def _table(self) -> Grid:
        return outcome_grid("policy", self.held_out)

    def _findings(self) -> list[str]:
        found = [self._against(i) for i, name in enumerate(self.policy) if name != self.baseline]
        for name, outcome in self.held_out.items():
            found += [
                f"{name!r} breaks {x}."
                for x in breaches(outcome.point, outcome._context.limits, outcome._context.ends)
            ]
        return found

    def _against(self, i: int) -> str:
        name, base = self.policy[i], self.held_out[self.baseline].point
        gap, low, high = (
            float(x[i]) for x in (self.difference, self.difference_low, self.difference_high)
        )
        if math.isnan(gap):
            return f"The cases are all of one class, which leaves the cost of {name!r} undefined."
        scale = 100 if base.cost is None else base.tp + base.fp + base.fn + base.tn

        def amount(x: float) -> str:
            return f"{format_amount(abs(x) * scale)} {'less' if x < 0 else 'more'}"

        if abs(gap) <= TOLERANCE * abs(base.normalized_cost if base.cost is None else base.cost):
            text = f"{name!r} costs the same as {self.baseline!r}"
        else:
            text = f"{name!r} costs {amount(gap)} than {self.baseline!r}"
            text += ", in points of normalized cost" if base.cost is None else " on these rows"
        if low < high:
            near, far = sorted((low, high), key=abs)
            span = f"{amount(low)} to {amount(high)}"
            if low * high > 0:
                span = f"{format_amount(abs(near) * scale)} to {amount(far)}"
            text += f" ({format_percent(self.confidence)} interval: {span})"
            text += "" if low > 0 or high < 0 else ", which could be chance"
        changes = {
            "recall": (
                self.recall_difference,
                self.recall_difference_low,
                self.recall_difference_high,
            ),
            "alert rate": (
                self.alert_rate_difference,
                self.alert_rate_difference_low,
                self.alert_rate_difference_high,
            ),
        }
        clauses = [
            f"its {x} {_points(*(y[i] for y in ends))}"
            for x, ends in changes.items()
            if not math.isnan(ends[0][i])
        ]
        return f"{text}. In percentage points, {' and '.join(clauses)}."

    def _assumptions(self) -> list[str]:
        outcome = self.held_out[self.baseline]
        context, point = outcome._context, outcome.point
        odds = (point.fp + point.tn) / (point.tp + point.fn or math.nan)
        terms = []
        if context.assumed_odds is not None:
            terms.append(describe_no_costs(context.assumed_odds, chosen=False))
        elif context.scenario is not None:
            terms.append(describe_costs(context.scenario.costs, odds))
        if limits := describe_limits(context.limits):
            terms.append(f"Every policy is held to {limits}.")
        found = [" ".join(terms), *([context.rule.describe(None)] if context.rule else [])]
        if context.observed and context.prevalence is not None:
            seen = context.observed[0]
            real = (seen.tp + seen.fn) / (seen.tp + seen.fp + seen.fn + seen.tn)
            found.append(describe_reweighting(real, context.prevalence))
        return found


def _points(gap: float, low: float, high: float) -> str:
    def signed(share: float) -> str:
        return f"{100 * share:+.3g}" if abs(share) > TOLERANCE else "0"

    span = f" ({signed(low)} to {signed(high)})" if high - low > TOLERANCE else ""
    return f"differs by {signed(gap)}{span}"
