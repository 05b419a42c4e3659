"""`limit_map`: which model wins under which limits."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from costsweep._core import papers
from costsweep._core.docstrings import documented
from costsweep._core.engine import ConfusionCurve, ResolvedScenario, Rows, resolve
from costsweep._core.errors import check_both_classes, warn, warn_no_area
from costsweep._core.formatting import Block, Grid, as_html, as_text, format_percent, format_value
from costsweep._core.input.columns import Array, Floats
from costsweep._core.input.models import ModelName, argument_name
from costsweep._core.measures.evaluation import is_feasible
from costsweep._core.measures.metrics import METRICS, metric_name
from costsweep._core.measures.result import Result
from costsweep._core.messages import Message, Term, as_term
from costsweep._core.progress import progress
from costsweep._core.scalars import as_share
from costsweep._core.spec.scenario import ScenarioLike, as_scenario
from costsweep._toolkit.comparisons.models import as_losses, named_models

_MOST_CELLS = 10**6
_AXES = ("min_precision", "max_alert_rate")


@dataclass(frozen=True, eq=False, repr=False)
class LimitMap(Result):
    """The result of `limit_map`.

    Attributes
    ----------
    model : tuple
        The models' names, in the order given.
    metric : str
        What the models were judged by.
    min_precision, max_alert_rate : ndarray
        The limits that were tried.
    values : ndarray of shape (models, precisions, rates)
        The metric.
    winner : ndarray of shape (precisions, rates)
        The best model's name. None if the best are equal, if the metric is undefined, or if no
        model has a feasible threshold.
    margin : ndarray of shape (precisions, rates)
        How far the winner's metric is from the next best. 0 for a tie, ``inf`` if no other has a
        feasible threshold, and NaN for one model. For whether it could be chance, use `compare`.
    """

    model: tuple[ModelName, ...]
    metric: str
    min_precision: Floats
    max_alert_rate: Floats
    values: Floats
    winner: Array
    margin: Floats

    def columns(self) -> dict[str, Any]:
        """Return a row for each model in each cell, for a pandas or polars ``DataFrame``."""
        model, precision, rate = np.indices(self.values.shape).reshape(3, -1)
        return {
            "model": [self.model[i] for i in model],
            "min_precision": self.min_precision[precision],
            "max_alert_rate": self.max_alert_rate[rate],
            "value": self.values.ravel(),
            "winner": self.winner[precision, rate].tolist(),
            "margin": self.margin[precision, rate],
        }

    def __repr__(self) -> str:
        models, precisions, rates = self.values.shape
        return f"<LimitMap of {self.metric} for {models} models, {precisions} by {rates} limits>"

    def __str__(self) -> str:
        return as_text(self._blocks())

    def _repr_html_(self) -> str:
        return as_html(self._blocks())

    def _blocks(self) -> list[Block]:
        def cell(winner: ModelName, margin: float) -> str:
            if winner is None:
                return "tie" if margin == 0 else "-"
            lead = format_value(margin, money=self.metric == "best_cost")
            return str(winner) if math.isnan(margin) else f"{winner} by {lead}"

        rows = [
            [format_percent(precision), *map(cell, *cells)]
            for precision, *cells in zip(self.min_precision, self.winner, self.margin, strict=True)
        ]
        return [
            Grid(["precision", *map(format_percent, self.max_alert_rate)], rows),
            f"The best model by {self.metric}, for each least precision and greatest alert rate.",
        ]


@documented(papers.PARTIAL_VOROS)
def limit_map(
    y_true: ArrayLike,
    scores: Any,
    costs: ScenarioLike | None,
    *,
    min_precision: ArrayLike,
    max_alert_rate: ArrayLike,
    metric: str | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    cost_data: Any = None,
    threads: int | None = None,
) -> LimitMap:
    """Find each model's metric over a grid of limits, and the winner of each cell.

    Each model's scores are sorted only once.

    Parameters
    ----------
    $y_true $scores
    costs : Costs, CostRange or Scenario
        A scenario's prevalence and its other limits apply in every cell.
    min_precision, max_alert_rate : array-like
        The values of each limit to try.
    $metric $sample_weight $pos_label $cost_data $threads

    Returns
    -------
    LimitMap
        The metric of each model, and the winner, in each cell.

    Examples
    --------
    >>> scores = {"early": [9, 1, 1, 1, 1, 1], "steady": [5, 5, 5, 1, 1, 1]}
    >>> limits = {"min_precision": [0.5], "max_alert_rate": [0.2, 0.5]}
    >>> limit_map([1, 1, 0, 0, 0, 0], scores, Costs(fp=1, fn=5), **limits).winner.tolist()
    [['early', 'steady']]
    """
    scenario, models = as_scenario(costs), named_models(scores)
    if stated := [name for name in _AXES if getattr(scenario, name) is not None]:
        raise ValueError(
            Message(
                "The map varies {limit}, so leave it out of the scenario.", limit=Term(stated[0])
            )
        )
    metric = metric_name(metric, scenario)
    if (size := np.size(min_precision) * np.size(max_alert_rate)) > _MOST_CELLS:
        raise ValueError(
            Message(
                "`min_precision` and `max_alert_rate` make a grid of {size:,} cells, over the "
                "limit of {most:,}. Pass fewer values: 20 of each make a good map.",
                size=size,
                most=_MOST_CELLS,
            )
        )
    precisions, rates = map(_as_axis, (min_precision, max_alert_rate), _AXES)
    cells = [
        dict(zip(_AXES, pair, strict=True))
        for pair in itertools.product(precisions.tolist(), rates.tolist())
    ]
    rows = Rows(y_true, scenario, sample_weight, pos_label, cost_data, threads)
    by_model = []
    with progress(len(models), "Mapping") as advance:
        for model, y_score in models.items():
            curve = rows.curve(y_score, argument_name(model))
            check_both_classes(curve.totals.positives, curve.totals.negatives, "a model")
            resolved = resolve(scenario, curve.totals)
            by_model.append(_measure_cells(curve, resolved, metric, cells))
            advance(1)
    shape = len(models), 2, len(precisions), len(rates)
    values, feasible = np.reshape(by_model, shape).swapaxes(0, 1)
    if np.isnan(values).any():
        warn_no_area(f"in some cells {METRICS[metric].words}")
    if not METRICS[metric].depends_on_limits:
        warn(
            Message(
                "{metric} ignores the limits, so every cell is the same. Try `partial_voros`.",
                metric=Term(metric),
            )
        )
    return LimitMap(
        tuple(models),
        metric,
        precisions,
        rates,
        values,
        *_winners(tuple(models), metric, values, feasible > 0),
    )


def _as_axis(shares: ArrayLike, name: str) -> Floats:
    values = np.atleast_1d(np.asarray(shares, dtype=object))
    if values.ndim > 1 or not len(values):
        raise ValueError(
            Message(
                "{name} must hold one or more shares, such as [0.1, 0.2, 0.5].", name=as_term(name)
            )
        )
    return np.array([as_share(value, name) for value in values])


def _measure_cells(
    curve: ConfusionCurve, scenario: ResolvedScenario, metric: str, cells: list[dict[str, float]]
) -> tuple[list[float], list[bool]]:
    """Return the metric in each cell, and whether any threshold is feasible there."""
    measure, tree = METRICS[metric].measure, curve.with_hull_tree(scenario)
    scenarios = [scenario.with_limits(scenario.limits | cell) for cell in cells]
    if METRICS[metric].depends_on_limits:
        values = [measure.value(tree, limited) for limited in scenarios]
    else:
        values = [measure.value(curve, scenario)] * len(cells)
    return values, [is_feasible(tree, limited, limited.limits) for limited in scenarios]


def _winners(
    models: tuple[ModelName, ...], metric: str, values: Floats, feasible: Array
) -> tuple[Array, Floats]:
    """Return each cell's best model, or None, and its margin over the next best."""
    losses = as_losses(np.moveaxis(values, 0, -1), metric)
    losses[~np.moveaxis(feasible, 0, -1) & ~np.isnan(losses)] = math.inf
    order = np.argsort(losses, kind="stable")
    ranked = np.take_along_axis(losses, order, axis=-1)
    decided, margin = np.isfinite(ranked[..., 0]), np.full(losses.shape[:-1], math.nan)
    if len(models) > 1:
        np.subtract(ranked[..., 1], ranked[..., 0], out=margin, where=decided)
    winner = np.array(models, dtype=object)[order[..., 0]]
    winner[~decided | (margin == 0)] = None
    return winner, margin
