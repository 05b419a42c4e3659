"""The rows that a report's figures come from, and what it works out from them."""

import functools
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import costsweep as cs
from costsweep._core.engine import limits_of
from costsweep._core.errors import muted
from costsweep._core.formatting import describe_prevalence, listing
from costsweep._core.input.columns import Array, are_decisions
from costsweep._core.measures.metrics import METRICS
from costsweep._core.spec.scenario import Prevalence, replace, rule_of

_MOST_FILES_NAMED = 5


class Origin(NamedTuple):
    files: Sequence[str]
    rows: int  # those that were used
    dropped: int = 0
    label: str | None = None
    weight: str | None = None
    is_pooled: bool = True  # or else each file holds a model's scores for the same rows
    label_file: str | None = None

    @property
    def name(self) -> str:
        files = list(self.files)
        if len(files) > _MOST_FILES_NAMED + 1:
            files[_MOST_FILES_NAMED:] = [f"{len(files) - _MOST_FILES_NAMED} more files"]
        return listing(files)

    def __str__(self) -> str:
        rows = f"{self.rows:,} row{'s' * (self.rows != 1)}"
        return f"{self.name} ({rows if self.is_pooled else f'the same {rows} in each'})"

    def weighed(self, prevalence: Prevalence | None) -> str:
        """The files and their rows, with any weights that the figures carry."""
        clauses = [str(self)]
        if self.weight is not None:
            clauses.append(f"weighted by \u201c{self.weight}\u201d")
        if prevalence is not None:
            clauses.append(
                f"reweighted so that {describe_prevalence(prevalence)} of cases are real"
            )
        return ", ".join(clauses)


class Sample(NamedTuple):
    """The recommended model's outcomes on some rows."""

    origin: Origin
    sweep: cs.Sweep
    as_observed: cs.Sweep | None = None  # needed under both a prevalence and a budget
    calibration: cs.Calibration | None = None  # if the scores could be probabilities
    rank: str = "score"  # what the sweep's thresholds are of
    by_episode: Callable[[float], cs.HeldOut] | None = None  # at a threshold, if there are episodes

    @classmethod
    def of(
        cls,
        origin: Origin,
        positive: Array,
        scores: Array,
        scenario: cs.Scenario,
        keywords: dict[str, Any],
        rank: str = "score",
        ranked: Array | None = None,
    ) -> "Sample":
        """The sweep is over ``ranked``, which is what is set against a threshold."""
        ranked = scores if ranked is None else ranked
        sweep, observed, found = cs.sweep(positive, ranked, scenario, **keywords), None, None
        if scenario.prevalence is not None and rule_of(scenario):
            observed = cs.sweep(positive, ranked, replace(scenario, prevalence=None), **keywords)
        if 0 <= scores.min() < scores.max() <= 1 and not are_decisions(scores):
            try:
                of_rows = None if scenario.episode else scenario.costs
                found = cs.calibration(positive, scores, of_rows, **keywords)
            except ValueError:  # costs under which some row has no right threshold
                found = cs.calibration(positive, scores, **keywords)

        @functools.cache
        def at(threshold: float) -> cs.HeldOut:
            with muted():
                return cs.Policy.at(threshold, scenario).evaluate(positive, ranked, **keywords)

        return cls(origin, sweep, observed, found, rank, at if scenario.episode else None)

    @classmethod
    def under(cls, policy: cs.Policy, *given: Any) -> "Sample":
        """As `of`, for what a policy ranks rows by."""
        _, _, scores, _, keywords = given
        return cls.of(*given, policy.rank, policy._ranked(scores, keywords["cost_data"]).values)  # type: ignore[call-arg]

    def __str__(self) -> str:
        return self.origin.weighed(self.sweep._scenario.prevalence)

    def observed(self, threshold: float) -> cs.OperatingPoint:
        """The counts in the files, whatever prevalence the scenario states."""
        sweep = self.as_observed or self.sweep
        return (sweep if rule_of(sweep._scenario) else sweep.under(None)).at(threshold)


_FACTORS = (0.25, 0.5, 1, 2, 4)


class Nearby(NamedTuple):
    found: cs.LimitMap
    stated: tuple[float, float]  # the precision and the alert rate

    def sentence(self) -> str:
        wins, cells = Counter(self.found.winner.flat), self.found.winner.size
        undecided = wins.pop(None, 0)
        clauses = [
            f"\u201c{model}\u201d is best under {count}" for model, count in wins.most_common()
        ]
        clauses += [
            f"no one model is under {undecided}" if wins else "no one model is best"
        ] * bool(undecided)
        return (
            f"Of {cells} pairs of limits on precision and on alerts, around the stated ones, "
            f"{listing(clauses)}."
        )


def map_nearby(
    positive: Array,
    scores: dict[str, Array],
    sweep: cs.Sweep,
    metric: str,
    keywords: dict[str, Any],
) -> Nearby | None:
    """None if there is no choice of model, no such limit, or a metric that ignores limits."""
    scenario, resolved = sweep._scenario, sweep._resolved
    limits = limits_of(scenario)
    rate = min(
        limits.get("max_alert_rate", 1), limits.get("max_alerts", resolved.size) / resolved.size
    )
    precision = limits.get("min_precision", 0)
    if len(scores) < 2 or (precision, rate) == (0, 1) or not METRICS[metric].depends_on_limits:
        return None
    # Precision is varied in its odds, from the share of real cases if none was stated.
    middle = precision or resolved.positives / resolved.size
    precisions = {
        round(x * middle / (x * middle + 1 - middle), 3)
        for x in _FACTORS
        if x != 1 and (precision or x > 1)
    }
    rates = {x * rate for x in _FACTORS if x * rate < 1} | (
        {1.0} if rate * _FACTORS[-1] >= 1 else set()
    )
    count = None if "max_alerts" in limits else scenario.max_alerts
    others = replace(scenario, min_precision=None, max_alert_rate=None, max_alerts=count)
    with muted():
        found = cs.limit_map(
            positive,
            scores,
            others,
            min_precision=sorted({precision, *precisions}),
            max_alert_rate=sorted(rates),
            metric=metric,
            **keywords,
        )
    return Nearby(found, (precision, rate))
