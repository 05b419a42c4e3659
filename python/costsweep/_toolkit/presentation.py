"""Results as sentences, tables and pictures, for a front end that lays them out itself.

The application computes only through the library's public names. These are the helpers that it
shares with the library's own printing, so that a figure is worded and drawn alike everywhere. None
of them chooses a threshold or measures a model.
"""

import dataclasses
from collections.abc import Collection
from typing import Any

from costsweep._core.engine import LIMITS, next_lower
from costsweep._core.formatting import Block, format_threshold
from costsweep._core.input.times import as_times, days_covered
from costsweep._core.measures.metrics import METRICS
from costsweep._core.nouns import NOUNS
from costsweep._core.spec.alert_rule import RULE_KEYWORDS
from costsweep._core.spec.scenario import Scenario, rule_of
from costsweep._toolkit.comparisons.models import Comparison
from costsweep._toolkit.comparisons.policies import (
    describe_conditions,
    describe_differences,
    policy_table,
)
from costsweep._toolkit.events import describe_uncatchable, describe_window
from costsweep._toolkit.explorer import explorer_page
from costsweep._toolkit.forecast import result as forecasts
from costsweep._toolkit.forecast.result import CASES, Forecast
from costsweep._toolkit.intervals.interval import Interval
from costsweep._toolkit.plots import style
from costsweep._toolkit.plots.comparisons import draw_limit_map
from costsweep._toolkit.plots.curves import draw_roc
from costsweep._toolkit.plots.outcomes import MEASURES, draw_groups
from costsweep._toolkit.plots.style import CAPTIONS
from costsweep._toolkit.plots.thresholds import draw_best_threshold, draw_cost_by_threshold
from costsweep._toolkit.policies.held_out import (
    IN_MONEY,
    HeldOut,
    describe_assumed_costs,
    describe_beyond_figures,
    describe_held_to_forecast,
    describe_outcome,
    describe_threshold,
    episode_table,
    group_blocks,
    share_with_interval,
)
from costsweep._toolkit.policies.ladder import Ladder, LadderOutcome, action_table
from costsweep._toolkit.policies.monitoring import (
    describe_monitoring,
    monitored_groups,
    monitoring_text,
)
from costsweep._toolkit.policies.policy import Policy
from costsweep._toolkit.policies.stream import alerts_that_matter, rows_too_late
from costsweep._toolkit.policies.verdict import (
    Grade,
    Tested,
    Verdict,
    must_pass_as_observed,
    needs_intervals,
    verdict_on,
    verdict_on_monitoring,
    verdict_on_several,
)
from costsweep._toolkit.sql.dialects import DIALECTS

# The names that a front end offers, with their words.
DIALECT_NAMES = tuple(DIALECTS)
METRIC_WORDS = {name: style.metric_label(name) for name in METRICS}


def describe_alert_rule(scenario: Scenario, rank: str) -> list[str]:
    """Describe the scenario's alerting rule and what figures under it assume, if it has one."""
    return [rule.describe(rank), *rule.caveats()] if (rule := rule_of(scenario)) else []


def describe_forecast(forecast: Forecast | None, scenario: Scenario) -> list[str]:
    """Describe what the recommended policy should do on new rows, if it has a forecast."""
    if forecast is None:
        return []
    unit = "rows" if scenario.episode else NOUNS.cases
    cost = forecasts.describe_forecast(forecast, "the policy", unit)
    return [" ".join([cost, *forecasts.describe_forecast_alerts(forecast, unit)])]


def with_nested(policy: Policy, names: Collection[str]) -> Policy:
    """Record which of a chosen policy's columns were parts of nested ones, for its query."""
    assert policy._validation
    validation = policy._validation._replace(nested=tuple(sorted(names)))
    return dataclasses.replace(policy, _validation=validation)


def held_out_of(outcome: LadderOutcome) -> HeldOut:
    """Return a ladder's outcome as a policy's, in which the limited action is an alert."""
    return outcome._held_out


def actions_taken(ladder: Ladder, outcome: HeldOut) -> Block:
    """Return a table of who gets each of a ladder's actions."""
    return action_table(ladder._outcome_of(outcome))


def intervals_of(outcome: HeldOut) -> dict[str, Interval]:
    """Return each interval that an outcome has, by its figure's name. Savings are for each row."""
    return (
        {x: y for x, y in outcome._intervals._asdict().items() if y} if outcome._intervals else {}
    )


def median_lead_time(outcome: HeldOut) -> str | None:
    """Write an outcome's median lead time, or return None if it has no episodes."""
    episodes = outcome._episodes
    return None if episodes is None else episodes.median_lead() if outcome.point.tp else "-"


def forecast_for(outcome: HeldOut) -> Forecast | None:
    """Return the policy's forecast, if the outcome was judged as that was made."""
    is_unweighed = outcome._scenario.prevalence is not None and not outcome._observed
    return None if is_unweighed else outcome._forecast


def days_in(scenario: Scenario, cost_data: Any) -> float | None:
    """Return how many days some rows cover, or None unless the scenario's times are dates."""
    return (
        None
        if scenario.time is None
        else days_covered(as_times(cost_data[scenario.time], scenario.time))
    )


def next_lower_in(outcome: HeldOut) -> float:
    """Return the greatest priority below the outcome's threshold, for `format_threshold`."""
    return outcome._next_lower


def written_threshold(comparison: Comparison, model: Any) -> str:
    """Write a model's best threshold as the comparison's table does. It must have one."""
    best = comparison.best[place := comparison.model.index(model)]
    assert best is not None
    return format_threshold(best.threshold, comparison._next_lower[place])


def comparison_blocks(
    comparison: Comparison, written_above: tuple[Any, float, float] | None = None
) -> list[Block]:
    """Return a comparison's tables and sentences for all the rows, without its forecast or groups.

    ``written_above`` is a model, a threshold and the next lower score that the page has rounded it
    by. If that threshold is the model's best, the table writes the same number.
    """
    lower = list(comparison._next_lower)
    if written_above:
        model, threshold, bound = written_above
        best = comparison.best[place := comparison.model.index(model)]
        if best and best.threshold == threshold:
            lower[place] = bound
    return dataclasses.replace(comparison, _groups=(), _next_lower=tuple(lower))._blocks()


def comparison_group_blocks(comparison: Comparison) -> list[Block]:
    """Return the tables and sentences that follow those, for each of the comparison's groups."""
    return comparison._blocks()[len(comparison_blocks(comparison)) :]
