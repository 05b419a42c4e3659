"""One metric, many models' scores, the same rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from costsweep._measure.registry import METRICS, metric_name, score_under
from costsweep._measure.tasks import run_batches, share_threads
from costsweep._measure.terms import Terms
from costsweep._spec.columns import Floats
from costsweep._spec.models import ScoreBlock, in_blocks
from costsweep._spec.rows import Rows
from costsweep._spec.scenario import ScenarioLike, as_scenario
from costsweep._spec.threads import thread_limit


class Evaluator:
    """Score many models on the same rows, checking the labels, weights and costs only once.

    It keeps its own copy of them. It can be pickled, and called from several threads at once. The
    other parameters are those of `evaluate`.

    Parameters
    ----------
    metric : str, optional
        As in `select`. By default ``best_cost`` under `Costs`, else ``partial_voros``.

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
        scenario = as_scenario(scenario)
        self._metric = metric_name(metric, scenario)
        self._rows = Rows(y_true, scenario.costs, sample_weight, pos_label, cost_data, threads)
        self._terms = Terms(scenario, self._rows.totals(), sample_weight is not None)
        self._rows.pack()
        self._threads = threads

    @property
    def greater_is_better(self) -> bool:
        """False for a cost."""
        return METRICS[self._metric].greater_is_better

    def __call__(self, y_score: ArrayLike) -> float:
        """The metric for one model's scores."""
        return self._score(y_score, "y_score", thread_limit(self._threads, self._rows.size))

    def many(self, scores: Any) -> Floats:
        """The metric for each model, spread over threads. Ctrl-C stops it.

        Parameters
        ----------
        scores : array-like of shape (rows, models), mapping or data frame
            In any memory order.
        """
        rows = self._rows.size
        models, blocks = in_blocks(scores, rows)
        workers, each = share_threads(self._threads, rows, models, len(blocks))

        def score_block(block: ScoreBlock) -> Iterator[float]:
            return (self._score(column, name, each) for name, column in block())

        return np.array(run_batches(score_block, blocks, workers), dtype=np.float64)

    def __repr__(self) -> str:
        rows, scenario = self._rows.size, self._terms.scenario
        return f"<Evaluator of {self._metric} on {rows:,} rows under {scenario!r}>"

    def _score(self, y_score: Any, name: str, threads: int) -> float:
        return score_under(self._metric, self._rows, self._terms, y_score, name, threads)
