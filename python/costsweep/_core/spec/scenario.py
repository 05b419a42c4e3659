"""Costs, limits and the prevalence, stated together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, TypeAlias, cast, overload

import numpy as np

from costsweep._core.input.times import Length, Times
from costsweep._core.messages import Message
from costsweep._core.scalars import as_share
from costsweep._core.spec.alert_rule import REFUSALS, RULE_KEYWORDS, AlertRule, Per, read_keywords
from costsweep._core.spec.cost_range import CostRange
from costsweep._core.spec.costs import Costs, cost_names

Prevalence: TypeAlias = float | tuple[float, float]

_UNKNOWN_COSTS = CostRange(t=(0, 1))


class _KernelCache:
    """A slot for the kernel's form of a scenario, kept out of its fields and its pickles."""

    __slots__ = ("_in_kernel",)
    _in_kernel: Any

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)


@dataclass(frozen=True, init=False, repr=False)
class Scenario(_KernelCache):
    """What mistakes cost, and which thresholds are allowed. A limit met exactly is met.

    Parameters
    ----------
    costs : Costs or CostRange, optional
        By default nothing is known about the costs: ``CostRange(t=(0, 1))``.
    min_precision : float, optional
        The least share of alerts that must be real. Flagging nobody passes.
    max_alerts : float or str, optional
        The most rows, by weight, that may be flagged. With ``per`` it is for each period, and may
        name a column, such as a rota.
    max_alert_rate : float, optional
        The greatest share of rows that may be flagged.
    min_recall : float, optional
        The least share of positives that must be flagged.
    max_fpr : float, optional
        The greatest share of negatives that may be flagged.
    prevalence : float or (float, float), optional
        The share of positives where the model will run. Each class is reweighted to match. For a
        range, the limits must hold throughout it, and every other figure is taken at its middle.
    per : str, timedelta, float or list, optional
        The periods that each get ``max_alerts``: a column of ``cost_data``, such as ``"day"``, or a
        length into which ``time`` is cut. A length is a number if the times are numbers. A list
        of columns, with at most one length, gives each combination a budget.
    time : str, optional
        The column that says when each row arrived.
    queue : {"ranked", "arrival"}
        A period's alerts go to its highest scores once they are all in, or to the first rows that
        reach the threshold.
    episode : str, optional
        The column of what is caught or missed as a whole, such as a hospital stay. Its first alert
        on a positive row is a true one, and every other alert is false.
    snooze : timedelta or float, optional
        How long an alert silences its episode. ``inf`` allows one alert for each.
    zone : str, optional
        The time zone on whose wall clock periods are cut, such as ``"Europe/Berlin"``. Times with
        another zone or an offset are converted to it, and times with neither are taken to be in it.
    onset : str, optional
        The column that says when an episode's event began, and is missing if it had none. Lead time
        runs to it. `event_labels` makes such a column.
    carry_over : bool
        Whether episodes and snoozes go on from one period to the next. If not, an episode is a
        separate one in each period, so that a card under a daily budget is a card-day.

    Examples
    --------
    >>> Scenario(Costs(fp=1, fn=9), max_alert_rate=0.05)
    Scenario(Costs(fp=1, fn=9), max_alert_rate=0.05)
    """

    costs: Costs | CostRange
    min_precision: float | None
    max_alerts: float | str | None
    max_alert_rate: float | None
    min_recall: float | None
    max_fpr: float | None
    prevalence: Prevalence | None
    per: Per | None
    time: str | None
    queue: str
    episode: str | None
    snooze: Length | None
    zone: str | None
    onset: str | None
    carry_over: bool

    def __init__(
        self,
        costs: Costs | CostRange | None = None,
        *,
        min_precision: float | None = None,
        max_alerts: float | str | None = None,
        max_alert_rate: float | None = None,
        min_recall: float | None = None,
        max_fpr: float | None = None,
        prevalence: Prevalence | None = None,
        per: str | Length | Sequence[str | Length] | None = None,
        time: str | None = None,
        queue: str = "ranked",
        episode: str | None = None,
        snooze: Length | None = None,
        zone: str | None = None,
        onset: str | None = None,
        carry_over: bool = True,
    ) -> None:
        if not isinstance(costs, Costs | CostRange | None):
            raise TypeError(f"costs must be a Costs or a CostRange, not {costs!r}.")
        shares = {
            "min_precision": min_precision,
            "max_alert_rate": max_alert_rate,
            "min_recall": min_recall,
            "max_fpr": max_fpr,
        }
        prevalence = _as_prevalence(prevalence)
        rule_keywords = read_keywords(
            max_alerts,
            per=per,
            time=time,
            queue=queue,
            episode=episode,
            snooze=snooze,
            zone=zone,
            onset=onset,
            carry_over=carry_over,
        )
        if prevalence is not None and (episode is not None or queue == "arrival"):
            raise ValueError(
                "A prevalence reweights the rows, but episodes and a queue in order of arrival "
                "take them as they came. Leave the prevalence out."
            )
        if episode is not None and isinstance(costs, Costs) and np.any(costs.tn != 0):
            raise ValueError(
                Message("An episode's quiet rows have no cost of their own, so `tn` must be 0.")
            )
        self.__dict__.update(
            {
                name: None if share is None else as_share(share, name)
                for name, share in shares.items()
            },
            costs=_UNKNOWN_COSTS if costs is None else costs,
            prevalence=prevalence,
            **rule_keywords,
        )

    def __repr__(self) -> str:
        keywords = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        shown = (
            f"{name}={value!r}".removesuffix(".0")
            for name, value in keywords.items()
            if value is not None
            and (name, value) not in (("queue", "ranked"), ("carry_over", True))
        )
        return f"Scenario({', '.join([repr(self.costs), *shown])})"


ScenarioLike: TypeAlias = Scenario | Costs | CostRange


def as_scenario(scenario: ScenarioLike | None) -> Scenario:
    """Return the argument as a `Scenario`. None states no costs and no limits."""
    if isinstance(scenario, Scenario):
        return scenario
    if scenario is None:
        return _DEFAULT_SCENARIO
    if isinstance(scenario, Costs | CostRange):
        return Scenario(scenario)
    raise TypeError(
        "scenario must be a Scenario, Costs or CostRange, such as Costs(fp=1, fn=5), "
        f"not a {type(scenario).__name__}."
    )


def replace(scenario: Scenario, **changes: Any) -> Scenario:
    """Return a scenario with some keywords changed, checked as a new one is."""
    return Scenario(**{**vars(scenario), **changes})


def rule_of(scenario: Scenario) -> AlertRule | None:
    """Return the scenario's alerting rule, or None if it has no periods and no episodes."""
    if scenario.per is None and scenario.episode is None:
        return None
    budget = None if scenario.per is None else scenario.max_alerts
    return AlertRule(budget, **{name: getattr(scenario, name) for name in RULE_KEYWORDS})


def pooled_alerts(scenario: Scenario) -> float | None:
    """Return ``max_alerts`` if it limits all rows together, and None if it is for each period."""
    return cast(float, scenario.max_alerts) if scenario.per is None else None


def columns_of(scenario: Scenario) -> list[str]:
    """Return the columns of ``cost_data`` that the scenario's costs and alerting rule read."""
    rule_columns = rule.columns if (rule := rule_of(scenario)) else []
    return list(dict.fromkeys(cost_names(scenario.costs) + rule_columns))


def with_zone_of(scenario: Scenario, times: Times | None) -> Scenario:
    """Return the scenario with the named zone of some times, unless it states one."""
    is_new = times is not None and times.zone is not None and scenario.zone is None
    return replace(scenario, zone=times.zone) if times and is_new else scenario


def without_rule(scenario: ScenarioLike | None) -> Scenario:
    """Return the scenario without its alerting rule."""
    scenario = as_scenario(scenario)
    if rule_of(scenario) is None:
        return scenario
    defaults = {name: keyword.default for name, keyword in RULE_KEYWORDS.items()}
    return replace(scenario, max_alerts=pooled_alerts(scenario), **defaults)


def refuse_rule(scenario: Scenario, user: str, only_with: str | None = None) -> None:
    """Raise if the scenario has an alerting rule that ``user`` cannot apply.

    ``user`` is a key of `REFUSALS`. With ``only_with``, only a rule that sets that keyword is
    refused.
    """
    if (rule := rule_of(scenario)) and (not only_with or getattr(rule, only_with) is not None):
        reason, advice = REFUSALS[user]
        raise ValueError(
            Message(
                "{reason}, so it cannot apply {rule}. {advice}",
                reason=reason,
                rule=rule.name,
                advice=advice,
            )
        )


def refuse_max_alerts(scenario: Scenario, user: str) -> None:
    """Raise if ``max_alerts`` limits all rows together, since ``user`` sees subsets of them."""
    if pooled_alerts(scenario) is not None:
        raise ValueError(
            Message(
                "{user} sees subsets of the rows, so it cannot apply `max_alerts`. "
                "Give the limit as a share of the rows, with `max_alert_rate`.",
                user=user,
            )
        )


def prevalence_ends(prevalence: Prevalence | None) -> tuple[float, float] | None:
    """Return the ends of a prevalence range, or None if the prevalence is not a range."""
    return prevalence if isinstance(prevalence, tuple) else None


@overload
def prevalence_midpoint(prevalence: Prevalence) -> float: ...
@overload
def prevalence_midpoint(prevalence: None) -> None: ...
def prevalence_midpoint(prevalence: Prevalence | None) -> float | None:
    """Return the prevalence to which rows are reweighted, which for a range is its midpoint."""
    return sum(prevalence) / 2 if isinstance(prevalence, tuple) else prevalence


def _as_prevalence(prevalence: Any) -> Prevalence | None:
    """Check a prevalence or a range of them. A range with equal ends becomes one number."""
    if prevalence is None:
        return None
    if not (isinstance(prevalence, tuple | list) or np.ndim(prevalence)):
        return as_share(prevalence, "prevalence", ends=False)
    if len(prevalence) != 2:
        raise ValueError(
            Message(
                "`prevalence` must be a share or a pair (low, high), not {value!r}.",
                value=prevalence,
            )
        )
    low, high = (as_share(end, "prevalence", ends=False) for end in prevalence)
    if low > high:
        raise ValueError(
            Message(
                "`prevalence` runs from {low:g} down to {high:g}. Give the low end first.",
                low=low,
                high=high,
            )
        )
    return low if low == high else (low, high)


# Last, because making a scenario calls the helpers above.
_DEFAULT_SCENARIO = Scenario()
