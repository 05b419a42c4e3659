"""The rows that a report's figures come from, and what it works out from them."""

import contextlib
import dataclasses
import functools
import math
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

import costsweep as cs
from costsweep._app.errors import import_extra
from costsweep._app.files import Array
from costsweep._app.report import figures
from costsweep._app.report.privacy import pool_scores
from costsweep._core.formatting import describe_prevalence, listing
from costsweep._core.nouns import NOUNS
from costsweep._toolkit.presentation import LIMITS, days_in

_MOST_FILES_NAMED = 5
_ROW_NUMBER = " row "  # a name that no column has, since names are trimmed
_NEARBY_FACTORS = (0.25, 0.5, 1, 2, 4)
IGNORE_LIMITS = ("voros", "auc", "average_precision", "h_measure", "eer")  # the metrics that do


class Origin(NamedTuple):
    """The files that some rows were read from, and how."""

    files: Sequence[str]
    rows: int  # those that were used
    dropped: int = 0
    label: str | None = None
    weight: str | None = None
    is_pooled: bool = True  # or else each file holds a model's scores for the same rows
    label_file: str | None = None
    events: Sequence[str] = ()  # sentences on how a file of events gave the labels

    @property
    def name(self) -> str:
        """The files' names, or the first few of many."""
        files = list(self.files)
        if len(files) > _MOST_FILES_NAMED + 1:
            files[_MOST_FILES_NAMED:] = [f"{len(files) - _MOST_FILES_NAMED} more files"]
        return listing(files)

    def __str__(self) -> str:
        rows = f"{self.rows:,} row{'s' * (self.rows != 1)}"
        return f"{self.name} ({rows if self.is_pooled else f'the same {rows} in each'})"

    def weighed(self, prevalence: float | tuple[float, float] | None) -> str:
        """Name the files and their rows, with any weights that the figures carry."""
        clauses = [str(self)]
        if self.weight is not None:
            clauses.append(f"weighted by \u201c{self.weight}\u201d")
        if prevalence is not None:
            clauses.append(
                f"reweighted so that {describe_prevalence(prevalence)} of {NOUNS.cases} are "
                f"{NOUNS.real}"
            )
        return ", ".join(clauses)


class Sample(NamedTuple):
    """The recommended model's outcomes on some rows."""

    origin: Origin
    scenario: cs.Scenario
    sweep: cs.Sweep
    as_observed: cs.Sweep | None = None  # needed under both a prevalence and a budget
    calibration: cs.Calibration | None = None  # if the scores could be probabilities
    rank: str = "score"  # what the sweep's thresholds are of
    by_episode: Callable[[float], cs.HeldOut] | None = None  # at a threshold, if there are episodes
    # Given a threshold and the fewest cases, a sweep that hides each row's own cost and weight.
    pooled: Callable[[float | None, int], cs.Sweep] | None = None
    days: float | None = None  # that the rows cover, if their times are dates
    # Given a threshold and any keywords for intervals, the share of the money that is stopped.
    money_stopped: Callable[..., figures.Ends | None] | None = None

    @classmethod
    def of(
        cls,
        origin: Origin,
        positive: Array,
        scores: Array,
        scenario: cs.Scenario,
        keywords: dict[str, Any],
        rank: str = "score",
        priorities: Array | None = None,
    ) -> "Sample":
        """Sweep the rows' ``priorities``, which are scores unless they are ranked by saving."""
        ranked = scores if priorities is None else priorities
        sweep, observed, calibration = cs.sweep(positive, ranked, scenario, **keywords), None, None
        if scenario.prevalence is not None and scenario.per is not None:
            unweighted = dataclasses.replace(scenario, prevalence=None)
            observed = cs.sweep(positive, ranked, unweighted, **keywords)
        # With episodes, the rows' probabilities say little of the alerts.
        if (
            not scenario.episode
            and 0 <= scores.min() < scores.max() <= 1
            and ((scores > 0) & (scores < 1)).any()
        ):
            try:
                calibration = cs.calibration(positive, scores, scenario.costs, **keywords)
            except ValueError:  # costs under which some row has no right threshold
                calibration = cs.calibration(positive, scores, **keywords)

        @functools.cache
        def at(threshold: float) -> cs.HeldOut:
            with quietly():
                return cs.Policy.at(threshold, scenario).evaluate(positive, ranked, **keywords)

        named = [
            x for x in ("tp", "fp", "fn", "tn") if isinstance(getattr(scenario.costs, x, 0), str)
        ]
        is_weighted = keywords["sample_weight"] is not None

        def pooled(threshold: float | None, min_cases: int) -> cs.Sweep:
            both = is_weighted or "fp" in named or "tn" in named
            coarse = pool_scores(positive, ranked, threshold, min_cases, both)
            return cs.sweep(positive, coarse, scenario, **keywords)

        by_episode, hides = (
            at if scenario.episode else None,
            pooled if named or is_weighted else None,
        )
        days = days_in(scenario, keywords["cost_data"])
        stopped = functools.partial(
            figures.money_stopped, positive, ranked, scenario=scenario, **keywords
        )
        return cls(
            origin, scenario, sweep, observed, calibration, rank, by_episode, hides, days, stopped
        )

    @classmethod
    def of_policy(
        cls,
        policy: cs.Policy,
        origin: Origin,
        positive: Array,
        scores: Array,
        scenario: cs.Scenario,
        keywords: dict[str, Any],
    ) -> "Sample":
        """Sweep what a policy ranks the rows by."""
        priorities = policy.priority(scores, cost_data=keywords["cost_data"])
        if scenario.per is not None and scenario.time is None:
            # A policy serves rows that tie in their order, as a sweep does if that is their time.
            with contextlib.suppress(ValueError):  # which takes a budget of whole alerts
                scenario = dataclasses.replace(scenario, time=_ROW_NUMBER)
                columns = keywords["cost_data"] | {_ROW_NUMBER: np.arange(len(scores))}
                keywords = keywords | {"cost_data": columns}
        return cls.of(origin, positive, scores, scenario, keywords, policy.rank, priorities)

    @classmethod
    def of_partitions(
        cls,
        origin: Origin,
        positive: Any,
        scores: Any,
        scenario: cs.Scenario,
        keywords: dict[str, Any],
        result: cs.Evaluation,
    ) -> tuple["Sample", float]:
        """Sweep Dask arrays at the thresholds that ``result`` keeps, in one pass over them.

        The rows of a class between two of those thresholds become one weighted row, at their mean
        costs. Also return the greatest score below the best threshold.
        """
        arrays, weights = import_extra("dask.array", "dask"), keywords["sample_weight"]
        best = math.inf if result.best is None else result.best.threshold
        edges = np.unique([*result.hull.thresholds, *result.feasible_hull.thresholds, best])
        cells = 2 * arrays.digitize(scores, edges) + positive

        def total(values: Any) -> Any:
            return arrays.bincount(cells, values, minlength=2 * len(edges))

        costs = {
            name: total(arrays.nan_to_num(column) * (1 if weights is None else weights))
            for name, column in keywords["cost_data"].items()
        }
        lower = arrays.where(scores < best, scores, -math.inf).max()
        sizes, costs, lower = arrays.compute(total(weights), costs, lower)
        used = np.flatnonzero(sizes)
        least = np.append(np.nextafter(edges[0], -math.inf), edges)[used // 2]
        means = {name: sums[used] / sizes[used] for name, sums in costs.items()}
        sweep = cs.sweep(used % 2, least, scenario, sample_weight=sizes[used], cost_data=means)
        return cls(origin, scenario, sweep), float(lower)

    def __str__(self) -> str:
        return self.origin.weighed(self.scenario.prevalence)

    @property
    def scale(self) -> figures.Scale:
        return figures.Scale(figures.size_of(self.sweep.at(math.inf)), self.days)

    def figures_at(
        self, threshold: float, outcome: cs.HeldOut | None = None, **resampling: Any
    ) -> figures.Figures:
        """Return a threshold's main figures. An ``outcome`` on these rows gives intervals."""
        outcome = outcome or (self.by_episode and self.by_episode(threshold))
        with quietly():
            stopped = self.money_stopped and self.money_stopped(threshold, **resampling)
        if outcome:
            return figures.of_outcome(outcome, stopped)
        return figures.of_point(self.sweep.at(threshold)) | ({"money": stopped} if stopped else {})

    def observed(self, threshold: float) -> cs.OperatingPoint:
        """Return the counts in the files, whatever prevalence the scenario states."""
        if self.scenario.per is None and self.scenario.episode is None:
            return self.sweep.under(None).at(threshold)
        return (self.as_observed or self.sweep).at(threshold)


class Nearby(NamedTuple):
    """Which model is best under limits near the stated ones."""

    winners: cs.LimitMap
    stated: tuple[float, float]  # the precision and the alert rate

    def sentence(self) -> str:
        """Say under how many pairs of limits each model is best."""
        wins, cells = Counter(self.winners.winner.flat), self.winners.winner.size
        undecided = wins.pop(None, 0)
        clauses = [
            f"\u201c{model}\u201d is best under {count}" for model, count in wins.most_common()
        ]
        if undecided:
            clauses.append(f"no one model is under {undecided}" if wins else "no one model is best")
        return (
            f"Of {cells} pairs of limits on precision and on alerts, around the stated ones, "
            f"{listing(clauses)}."
        )


def map_nearby(
    positive: Array, scores: dict[str, Array], sample: Sample, metric: str, keywords: dict[str, Any]
) -> Nearby | None:
    """Map the winners near the stated limits, if there are several models and a limit to vary."""
    scenario, nobody = sample.scenario, sample.sweep.at(math.inf)
    limits, size = stated_limits(scenario), nobody.fn + nobody.tn
    rate = min(limits.get("max_alert_rate", 1), limits.get("max_alerts", size) / size)
    precision = limits.get("min_precision", 0)
    if len(scores) < 2 or (precision, rate) == (0, 1) or metric in IGNORE_LIMITS:
        return None
    # Precision is varied in its odds, from the share of real cases if none was stated.
    middle = precision or nobody.fn / size
    factors = [x for x in _NEARBY_FACTORS if x != 1 and (precision or x > 1)]
    precisions = {round(x * middle / (x * middle + 1 - middle), 3) for x in factors}
    rates = {min(x * rate, 1.0) for x in _NEARBY_FACTORS}
    budget = None if "max_alerts" in limits else scenario.max_alerts
    others = dataclasses.replace(
        scenario, min_precision=None, max_alert_rate=None, max_alerts=budget
    )
    with quietly():
        winners = cs.limit_map(
            positive,
            scores,
            others,
            min_precision=sorted({precision, *precisions}),
            max_alert_rate=sorted(rates),
            metric=metric,
            **keywords,
        )
    return Nearby(winners, (precision, rate))


def stated_limits(scenario: cs.Scenario) -> dict[str, float]:
    """Return the limits that a threshold could break. A budget for each period is not one."""
    names = (x for x in LIMITS if x != "max_alerts" or scenario.per is None)
    return {name: limit for name in names if (limit := getattr(scenario, name)) is not None}


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """Drop warnings, for work on rows whose warnings have been given already."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield
