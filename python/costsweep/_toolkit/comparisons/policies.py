"""Several frozen policies on the same rows, ranked."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from costsweep._core import papers
from costsweep._core.docstrings import documented
from costsweep._core.engine import TOLERANCE, Rows
from costsweep._core.errors import check_both_classes, warn
from costsweep._core.formatting import (
    Block,
    Grid,
    as_html,
    as_text,
    describe_costs,
    describe_limits,
    describe_no_costs,
    describe_reweighting,
    format_amount,
    format_percent,
)
from costsweep._core.input.columns import Floats
from costsweep._core.input.models import as_model_name
from costsweep._core.measures.result import Result
from costsweep._core.messages import Message
from costsweep._core.nouns import NOUNS
from costsweep._core.spec.costs import Costs
from costsweep._core.spec.scenario import (
    Scenario,
    ScenarioLike,
    as_scenario,
    pooled_alerts,
    replace,
    rule_of,
    without_rule,
)
from costsweep._toolkit.comparisons.models import merge_ties, rounding_error
from costsweep._toolkit.intervals.bootstrap import difference_interval, subtract_baseline
from costsweep._toolkit.intervals.resampling import Resampling, read_resampling
from costsweep._toolkit.policies.decisions import Conditions, judge
from costsweep._toolkit.policies.held_out import (
    HeldOut,
    describe_breaches,
    outcome_columns,
    outcome_grid,
)
from costsweep._toolkit.policies.ladder import Ladder
from costsweep._toolkit.policies.policy import Policy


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
        """Return a row for each policy, for a pandas or polars ``DataFrame``."""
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
        return [policy_table(self), *describe_differences(self), *describe_conditions(self)]

    def _against(self, i: int) -> str:
        """Describe how the policy in this place differs from the baseline."""
        name, base = self.policy[i], self.held_out[self.baseline].point
        gap, low, high = (
            float(x[i]) for x in (self.difference, self.difference_low, self.difference_high)
        )
        if math.isnan(gap):
            return (
                f"The {NOUNS.cases} are all of one class, which leaves the cost of {name!r} "
                "undefined."
            )
        scale = 100 if base.cost is None else base.tp + base.fp + base.fn + base.tn

        def amount(x: float) -> str:
            return f"{format_amount(abs(x) * scale)} {'less' if x < 0 else 'more'}"

        if abs(gap) <= TOLERANCE * abs(base.normalized_cost if base.cost is None else base.cost):
            text = f"{name!r} costs the same as {self.baseline!r}"
        else:
            text = f"{name!r} costs {amount(gap)} than {self.baseline!r}"
            text += ", in points of normalized cost" if base.cost is None else " on these rows"
        if math.isinf(high - low):
            text += ", which these rows are too few to bound"
        elif low < high:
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


def policy_table(comparison: PolicyComparison) -> Grid:
    """Return a table of the policies' outcomes, to print."""
    return outcome_grid("policy", comparison.held_out)


def describe_differences(comparison: PolicyComparison) -> list[str]:
    """Describe how each policy differs from the baseline, and which limits it breaks."""
    rivals = (i for i, name in enumerate(comparison.policy) if name != comparison.baseline)
    sentences = list(map(comparison._against, rivals))
    for name, outcome in comparison.held_out.items():
        sentences += [f"{name!r} breaks {x}." for x in describe_breaches(outcome)]
    return sentences


def describe_conditions(comparison: PolicyComparison) -> list[str]:
    """Describe the costs, limits, alerting rules and prevalence that the policies were held to."""
    ladders = [
        f"{name!r} has its own costs and limits. {x._actions}"
        for name, x in comparison.held_out.items()
        if x._actions
    ]
    if not (policies := {name: x for name, x in comparison.held_out.items() if not x._actions}):
        return ladders
    outcome = policies.get(comparison.baseline) or next(iter(policies.values()))
    point, scenario = outcome.point, outcome._scenario
    if outcome._assumed_odds is None:
        odds = (point.fp + point.tn) / (point.tp + point.fn or math.nan)
        shared = describe_costs(scenario.costs, odds)
    else:
        shared = describe_no_costs(outcome._assumed_odds, chosen=False)
    if limits := describe_limits(outcome._limits):
        shared += f" Every policy is held to {limits}."
    rules = {name: x._rule for name, x in policies.items()}
    if len(set(rules.values())) == 1:
        sentences = [shared, *([outcome._rule.describe(None)] if outcome._rule else [])]
    else:
        sentences = [shared] + [
            f"Under {name!r}: {rule.describe(None) if rule else 'There is no budget.'}"
            for name, rule in rules.items()
        ]
    if outcome._observed and scenario.prevalence is not None:
        seen = outcome._observed[0]
        real = (seen.tp + seen.fn) / (seen.tp + seen.fp + seen.fn + seen.tn)
        sentences.append(describe_reweighting(real, scenario.prevalence))
    return sentences + ladders


def _points(gap: float, low: float, high: float) -> str:
    """Write a difference of shares, and its interval, in percentage points."""

    def signed(share: float) -> str:
        return f"{100 * share:+.3g}" if abs(share) > TOLERANCE else "0"

    span = f" ({signed(low)} to {signed(high)})" if high - low > TOLERANCE else ""
    return f"differs by {signed(gap)}{span}"


@documented(papers.BCA)
def compare_policies(
    y_true: ArrayLike,
    scores: Any,
    policies: Mapping[Any, Policy | Ladder],
    *,
    scenario: ScenarioLike | None = None,
    baseline: str | int | None = None,
    by: ArrayLike | None = None,
    as_observed: bool = False,
    resamples: int = 1000,
    confidence: float = 0.95,
    clusters: ArrayLike | None = None,
    seed: int | np.random.Generator | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    cost_data: Any = None,
    threads: int | None = None,
) -> PolicyComparison:
    """Find what each policy costs on the same new rows, and how surely it differs from a baseline.

    The costs and limits are shared, and each policy keeps its own budget, queue and snooze. No
    threshold is tuned again. ``max_alerts`` and a range over ``t`` apply as they stand on these
    rows, whichever rows a policy was chosen on, so no policy's figures depend on the others.

    Parameters
    ----------
    $y_true
    scores : array-like, mapping or data frame
        Each policy finds its own column by its ``model``.
    policies : mapping
        From a name to a `Policy`. `Policy.at` states a threshold that is already in use. A `Ladder`
        may be among them, and keeps its own actions' costs and limits.
    scenario : Scenario, Costs or CostRange, optional
        The costs and limits to judge them under, if they do not all have the same. A budget or a
        snooze in it replaces every policy's own.
    baseline : str or int, optional
        The policy that differences are taken from. By default it is the first.
    by : array-like or data frame, optional
        A group for each row. Each policy's `HeldOut` then has ``groups``, as in `Policy.evaluate`.
    as_observed : bool
        Ignore the scenario's ``prevalence``, and judge the rows as they are.
    $resamples $confidence $clusters $seed $interval_weight $pos_label $cost_data $threads

    Returns
    -------
    PolicyComparison
        The policies, cheapest first. Print it for a table and sentences.

    Examples
    --------
    >>> y_true, scores, costs = [1, 0, 1, 0] * 25, [7, 5, 4, 1] * 25, Costs(fp=1, fn=9)
    >>> policies = {"today": Policy.at(5, costs), "lower": Policy.at(3, costs)}
    >>> result = compare_policies(y_true, scores, policies, seed=0)
    >>> result.policy, result.difference
    (('lower', 'today'), array([-2.25,  0.  ]))
    """
    named = _named_policies(policies)
    names = list(named)
    plain_policies = {name: x for name, x in named.items() if isinstance(x, Policy)}
    shared = _shared_scenario(plain_policies) if scenario is None else as_scenario(scenario)
    if len(plain_policies) < len(named):
        _check_suits_ladders(
            shared if plain_policies else scenario,
            as_observed=as_observed,
            has_policies=bool(plain_policies),
        )
    pos_label = _shared_label(named) if pos_label is None else pos_label
    if baseline is not None and (np.ndim(baseline) or baseline not in names):
        raise ValueError(f"baseline is {baseline!r}, but must be one of the policies {names}.")
    plain = Rows(y_true, None, sample_weight, pos_label, cost_data, threads)
    totals = plain.totals()
    check_both_classes(totals.positives, totals.negatives, "between policies")
    size = totals.positives + totals.negatives
    scenarios = {
        name: x._limits if isinstance(x, Ladder) else _with_own_rule(shared, name, x, size)
        for name, x in named.items()
    }
    _check_same_episodes(scenarios)
    rows = {
        x: plain.under(replace(x, prevalence=None) if as_observed else x).as_predicted()
        for x in dict.fromkeys(scenarios.values())
    }
    coarsest = min(rows.values(), key=lambda x: len(x.rule.units.names) if x.rule else math.inf)
    resampling = read_resampling(coarsest, resamples, confidence, clusters, seed, optional=True)
    _check_whole_units(rows.values(), resampling)
    groups = coarsest.read_by(by)  # all count the same episodes

    entries = [
        (named[name]._decide_on(rows[x], scores), rows[x], Conditions(x))
        for name, x in scenarios.items()
    ]
    outcomes = judge(entries, resampling, groups, threads)
    base = 0 if baseline is None else names.index(baseline)
    cost = "normalized_cost" if outcomes[0].point.cost is None else "cost"
    costs = np.array([getattr(x.point, cost) for x in outcomes])
    order = np.argsort(merge_ties(costs, rounding_error(costs, 0)), kind="stable")
    same = [x == named[names[base]] for x in named.values()]
    columns = [
        column[order]
        for member in (cost, "recall", "alert_rate")
        for column in _differences(outcomes, outcomes[base], same, member, resampling)
    ]
    ranked = {names[i]: outcomes[i] for i in order}
    return PolicyComparison(names[base], resampling.confidence, ranked, tuple(ranked), *columns)


def _check_suits_ladders(shared: Any, *, as_observed: bool, has_policies: bool) -> None:
    """Refuse a scenario that cannot apply, or that makes a policy's cost unlike a ladder's."""
    if not has_policies:
        if shared is not None:
            raise ValueError(
                Message("Each ladder has its own costs and limits. Leave `scenario` out.")
            )
    elif not isinstance(shared.costs, Costs):
        raise ValueError(
            "A ladder's cost is money, and a range of costs has no currency. State the policies' "
            "costs in the ladder's currency."
        )
    elif shared.prevalence is not None and not as_observed:
        raise ValueError(
            Message(
                "A ladder takes the rows as they are, and not at a `prevalence`. Pass "
                "`as_observed`."
            )
        )


def _named_policies(policies: Any) -> dict[str | int, Policy | Ladder]:
    if not isinstance(policies, Mapping) or not all(
        isinstance(x, Policy | Ladder) for x in policies.values()
    ):
        raise TypeError(
            "policies must map each name to a Policy or a Ladder, such as "
            "{'today': Policy.at(0.5, scenario), 'proposed': policy}."
        )
    if not policies:
        raise ValueError("policies is empty. Pass at least one.")
    return {as_model_name(name, "policy"): policy for name, policy in policies.items()}


def _shared_scenario(policies: dict[str | int, Policy]) -> Scenario:
    """Return the costs and limits that all the policies have, without their alerting rules."""
    if not policies:
        return Scenario()
    (first, shared), *others = ((name, without_rule(x.scenario)) for name, x in policies.items())
    for name, scenario in others:
        if scenario != shared:
            raise ValueError(
                f"{first!r} has {shared!r}, but {name!r} has {scenario!r}. Pass the scenario to "
                "judge them all under. Leave out any budget or snooze, and each keeps its own."
            )
    return shared


def _with_own_rule(shared: Scenario, name: str | int, policy: Policy, size: float) -> Scenario:
    """Add to the shared scenario each part of a policy's alerting rule that it does not state."""
    own, changes = policy.scenario, dict[str, Any]()
    if shared.per is None and own.per is not None:
        changes |= {"per": own.per, "max_alerts": own.max_alerts, "queue": own.queue}
        if (count := pooled_alerts(shared)) is not None:  # which the budget's keyword displaces
            changes["max_alert_rate"] = min(
                count / size, 1 if shared.max_alert_rate is None else shared.max_alert_rate
            )
        changes["carry_over"] = own.carry_over and shared.carry_over
    for keyword in ("time", "episode", "snooze", "zone", "onset"):
        if getattr(shared, keyword) is None and getattr(own, keyword) is not None:
            changes[keyword] = getattr(own, keyword)
    scenario = replace(shared, **changes) if changes else shared
    budget, stated_budget = ((x.per, x.max_alerts, x.queue) for x in (own, scenario))
    if own.per is not None and budget != stated_budget:
        warn(f"{name!r} has a budget of its own, but is judged under the one that was stated.")
    if own.snooze is not None and own.snooze != scenario.snooze:
        warn(f"{name!r} has a snooze of its own, but is judged under the one that was stated.")
    return scenario


def _check_same_episodes(scenarios: dict[str | int, Scenario]) -> None:
    """Refuse policies whose costs would count different things as one case."""
    (first, scenario), *others = scenarios.items()
    for name, other in others:
        if other.episode != scenario.episode:
            raise ValueError(
                Message(
                    "{first!r} and {name!r} do not count the same episodes, so their costs cannot "
                    "be compared. Name one `episode` for them all.",
                    first=first,
                    name=name,
                )
            )
        if _periods_that_split(other) != _periods_that_split(scenario):
            raise ValueError(
                Message(
                    "Periods start episodes afresh under {first!r} or {name!r}, and not alike "
                    "under both, so their costs cannot be compared. Give both the same "
                    "`carry_over`, and if it is off, the same `per`.",
                    first=first,
                    name=name,
                )
            )


def _periods_that_split(scenario: Scenario) -> object:
    """Return what cuts the scenario's episodes into separate ones, or None if nothing does."""
    rule = rule_of(scenario)
    return (rule.per, rule.zone) if rule and rule.splits_episodes else None


def _check_whole_units(every: Iterable[Rows], resampling: Resampling) -> None:
    """Refuse resamples that would split one policy's periods while they keep another's whole."""
    for rows in every if resampling.resamples else ():
        assert rows.rule is None or resampling.clusters is not None
        if rows.rule and rows.rule.units.first_uneven(np.asarray(resampling.clusters)) is not None:
            raise ValueError(
                Message(
                    "Resamples must keep every policy's periods whole, and these overlap. Pass "
                    "`clusters` that hold them all whole, or `resamples=0`."
                )
            )


def _shared_label(policies: dict[str | int, Policy | Ladder]) -> Any:
    # A policy that was chosen without one took 1 for positive. One that was set by hand took none.
    stated = [
        x._pos_label if isinstance(x, Ladder) else x.pos_label
        for x in policies.values()
        if isinstance(x, Ladder) or x.pos_label is not None or x._validation
    ]
    if len({1 if label is None else label for label in stated}) > 1:
        raise ValueError(f"The policies have the positive labels {stated}. Pass pos_label.")
    return next(iter(stated), None)


def _differences(
    outcomes: list[HeldOut],
    baseline: HeldOut,
    same: list[bool],
    member: str,
    resampling: Resampling,
) -> Floats:
    """Return rows for a member's differences from the baseline, their low ends and high ends."""
    differences = []
    for outcome, is_same in zip(outcomes, same, strict=True):
        pair = np.array([getattr(x.point, member) for x in (baseline, outcome)])
        gap, ends = float(subtract_baseline(pair, 0)[1]), (math.nan, math.nan)
        if baseline._resampled and outcome._resampled:
            interval = difference_interval(
                member, gap, outcome._resampled, baseline._resampled, resampling, same=is_same
            )
            ends = interval.low, interval.high
        differences.append((gap, *ends))
    return np.array(differences).T
