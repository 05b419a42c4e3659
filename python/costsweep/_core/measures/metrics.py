"""The metrics by which models are compared, and the `Evaluator` that scores many by one."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from costsweep._core.docstrings import documented
from costsweep._core.engine import (
    ConfusionCurve,
    Goal,
    KernelScenario,
    Measure,
    ResolvedScenario,
    Rows,
    kernel_scenario,
    resolve,
)
from costsweep._core.engine import Metric as KernelMetric
from costsweep._core.errors import warn_no_area, warn_undefined_for_one_class
from costsweep._core.input.columns import Floats
from costsweep._core.input.models import ScoreBlock, in_blocks
from costsweep._core.measures.other_measures import equal_errors, h_measure
from costsweep._core.messages import Message
from costsweep._core.scalars import check_choice
from costsweep._core.spec.cost_range import CostRange
from costsweep._core.spec.scenario import Scenario, ScenarioLike, as_scenario, refuse_rule
from costsweep._core.threads import run_batches, share_threads, thread_limit

_ROWS_A_BATCH = 1 << 22
_BATCHES_A_WORKER = 4


class Metric(NamedTuple):
    """A measure by which models are compared, with the traits that its users must know."""

    measure: Measure
    words: str  # its name in the warning that it is undefined
    greater_is_better: bool = True
    picks_thresholds: bool = True  # and so flatters a model on the rows that it picks them on
    obeys_limits: bool = False  # picks only feasible thresholds, so jumps when one becomes feasible
    least_without_limits: float = 0  # for a share: its least value at any costs and prevalence

    def score(self, curve: ConfusionCurve, scenario: ResolvedScenario) -> float:
        """Compute the metric, and warn of the cause if it is NaN."""
        return self._checked(self.measure.value(curve, scenario), scenario)

    def score_model(
        self, rows: Rows, scenario: ResolvedScenario, y_score: Any, name: str, threads: int
    ) -> float:
        """Score a model under a resolved scenario, which many models on these rows can share."""
        return self._checked(rows.measure(self.measure, scenario, y_score, name, threads), scenario)

    def _checked(self, value: float, scenario: ResolvedScenario) -> float:
        if math.isnan(value):
            if scenario.has_both_classes:
                warn_no_area(self.words)
            else:
                warn_undefined_for_one_class(f"{self.words} is")
        return value

    @property
    def depends_on_limits(self) -> bool:
        """Whether changing a limit can change the metric."""
        return self.obeys_limits or self is METRICS["partial_auc"]

    def goal(self, scenario: KernelScenario) -> Goal | None:
        """Return the query to prune a curve for, or None if the metric allows no pruning."""
        return (scenario, self.measure.criterion) if self.obeys_limits else None


def _built_in(name: str, words: str, **traits: Any) -> tuple[str, Metric]:
    """Return the entry of `METRICS` for a metric that the kernel computes."""
    measure = Measure.of(KernelMetric[name.upper()])
    return name, Metric(measure, words, obeys_limits=measure.can_prune, **traits)


METRICS = dict(
    [
        _built_in("partial_voros", "Partial VOROS", least_without_limits=0.5),
        _built_in("voros", "VOROS", least_without_limits=0.5),
        _built_in("partial_auc", "partial AUC", picks_thresholds=False),
        _built_in("auc", "AUC", picks_thresholds=False),
        _built_in("average_precision", "average precision", picks_thresholds=False),
        ("h_measure", Metric(Measure.calling(h_measure), "the H measure")),
        (
            "eer",
            Metric(
                Measure.calling(equal_errors), "the equal error rate", False, picks_thresholds=False
            ),
        ),
        _built_in("best_cost", "the cost", greater_is_better=False),
        _built_in(
            "best_weighted_accuracy",
            "weighted accuracy under these costs",
            least_without_limits=0.5,
        ),
        _built_in("best_recall", "recall"),
    ]
)


@documented()
class Evaluator:
    """A scorer of many models on the same rows, which checks labels, weights and costs only once.

    It keeps its own copy of them. It can be pickled, and called from several threads at once.

    Parameters
    ----------
    $y_true $optional_scenario $metric $sample_weight $pos_label $cost_data $threads

    Examples
    --------
    >>> evaluator = Evaluator([1, 0, 1, 0], Costs(fp=1, fn=5))
    >>> evaluator([0.9, 0.8, 0.7, 0.1]), evaluator.greater_is_better
    (0.25, False)
    >>> evaluator.many([[0.9, 0.9], [0.8, 0.2], [0.7, 0.7], [0.1, 0.1]])
    array([0.25, 0.  ])
    """

    def __init__(
        self,
        y_true: ArrayLike,
        scenario: ScenarioLike | None = None,
        *,
        metric: str | None = None,
        sample_weight: ArrayLike | None = None,
        pos_label: Any = None,
        cost_data: Any = None,
        threads: int | None = None,
    ) -> None:
        self._scenario = scenario = as_scenario(scenario)
        self._metric = metric_name(metric, scenario)
        rows = Rows(y_true, scenario, sample_weight, pos_label, cost_data, threads)
        self._resolved = resolve(scenario, rows.totals())
        self._rows, self._threads = rows.compact(), threads
        self._rows.aligned.close()

    @property
    def greater_is_better(self) -> bool:
        """Whether a higher value is better, as it is for all but a cost or an error rate."""
        return METRICS[self._metric].greater_is_better

    @documented()
    def __call__(self, y_score: ArrayLike) -> float:
        """Compute the metric for one model's scores.

        Parameters
        ----------
        $y_score

        Returns
        -------
        float
            The metric.
        """
        return self._score(y_score, "y_score", thread_limit(self._threads, self._rows.size))

    def many(self, scores: Any) -> Floats:
        """Compute the metric for each model, spread over threads. Ctrl-C stops the work.

        Parameters
        ----------
        scores : array-like of shape (rows, models), mapping or data frame
            In any memory order.

        Returns
        -------
        ndarray
            The metric of each model, in their order.
        """
        rows = self._rows.size
        models, blocks = in_blocks(scores, rows)
        workers, threads_each = share_threads(self._threads, rows, models, len(blocks))

        # Enough in a batch to outweigh its overhead, and few enough for Ctrl-C and an even load.
        size = max(1, min(_ROWS_A_BATCH // rows, len(blocks) // (_BATCHES_A_WORKER * workers)))
        batches = [blocks[start : start + size] for start in range(0, len(blocks), size)]

        def score(batch: list[ScoreBlock]) -> list[float]:
            return [
                self._score(column, name, threads_each)
                for block in batch
                for name, column in block()
            ]

        return np.array(
            [value for batch in run_batches(score, batches, workers) for value in batch]
        )

    def __repr__(self) -> str:
        return f"<Evaluator of {self._metric} on {self._rows.size:,} rows under {self._scenario!r}>"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_resolved"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._resolved = resolve(self._scenario, self._rows.totals())

    def _score(self, y_score: Any, name: str, threads: int) -> float:
        return METRICS[self._metric].score_model(self._rows, self._resolved, y_score, name, threads)


def metric_name(metric: str | None, scenario: Scenario) -> str:
    """Check a metric's name against the scenario, or return the default for its costs."""
    uncertain = isinstance(scenario.costs, CostRange)
    if metric is None:
        return "partial_voros" if uncertain else "best_cost"
    check_choice(metric, "metric", METRICS)
    if metric == "partial_auc":
        refuse_rule(scenario, "partial AUC")
    if metric == "best_cost" and uncertain:
        raise ValueError(
            Message(
                "`best_cost` needs known costs, and a `CostRange` has no currency. "
                "Use `metric='best_weighted_accuracy'` or 'partial_voros'."
            )
        )
    return metric


def score_by(metric: str, rows: Rows, y_score: Any, scenario: Scenario) -> float:
    """Score one model, resolving the scenario on its rows."""
    definition, in_kernel = METRICS[metric], kernel_scenario(scenario)
    curve = rows.lazy_curve(y_score, goal=definition.goal(in_kernel))
    return definition.score(curve, in_kernel.resolve(curve.totals))
