"""Pictures of several models."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from costsweep._core import papers
from costsweep._core.docstrings import documented
from costsweep._core.engine import CostCurve
from costsweep._core.formatting import format_amount, format_percent
from costsweep._core.imports import import_extra
from costsweep._core.input.columns import Array, Floats
from costsweep._core.input.models import ModelName
from costsweep._core.measures.metrics import METRICS
from costsweep._toolkit.comparisons.limit_map import LimitMap
from costsweep._toolkit.comparisons.models import Comparison
from costsweep._toolkit.comparisons.suite import LEVEL, SuiteComparison
from costsweep._toolkit.plots import style
from costsweep._toolkit.plots.layout import finish, label_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The strip of winners takes this share of the height.
_STRIP = 0.045
_INFEASIBLE = "nothing feasible"

_MOST_LABELLED = 7  # a limit map with more cells along an axis has no numbers in them
_PALEST, _DEEPEST = 0.2, 0.75  # the tints of a limit map's least and greatest leads
_HATCHES = ("", "//", "..", "xx", "--", "oo")  # for models that share a colour


@documented(papers.COST_CURVES)
def cost_curves(comparison: Comparison, *, ax: Axes | None = None) -> Axes:
    """Plot each model's least feasible cost at each cost ratio, over a strip of the winners.

    Per-row costs have no one ratio, so each model's least cost is then a bar.

    Parameters
    ----------
    $comparison $ax

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> scores = {"old": [0.9, 0.8, 0.2, 0.3], "new": [0.9, 0.2, 0.7, 0.3]}
    >>> cost_curves(compare([1, 0, 1, 0], scores, None, resamples=0)).get_ylabel()
    'Least normalized cost'
    """
    if style.expect_result(comparison, Comparison, "compare")._has_row_costs:
        return _draw_cost_bars(comparison, ax)
    if (curves := comparison._curves) is None:
        raise ValueError("Cost curves need both classes, and a model with a feasible threshold.")
    ax = style.axes(ax, style.RATIO_LABEL, "Least normalized cost", len(comparison.model))
    odds, looks = curves.negatives / curves.positives, style.model_looks(comparison.model)
    left, right = style.ratio_axis(ax, curves.ratios, odds)
    ratios, highest = np.geomspace(left, right, 1000), 0.0
    keys = ax.get_legend_handles_labels()[0]
    lines = []
    for model, hull in zip(comparison.model, curves.hulls, strict=True):
        if len(hull.thresholds):
            costs = CostCurve(hull, curves.negatives, curves.positives).least_cost(odds / ratios)
            lines += ax.plot(ratios, costs, label=label_of(model), **looks[model])
            highest = max(highest, costs.max())
        else:
            lines += ax.plot([], [], label=f"{label_of(model)} ({_INFEASIBLE})", **looks[model])
    top = 1.05 * highest or 1
    ax.set_ylim(-2 * _STRIP * top, top)
    return finish(ax, [*keys, *_draw_strip(ax, comparison, left, right)], models=lines)


@documented()
def differences(comparison: Comparison, *, ax: Axes | None = None) -> Axes:
    """Plot each model's paired difference from the baseline, with its interval.

    Parameters
    ----------
    $comparison $ax

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> scores = {"old": [0.9, 0.8, 0.2, 0.3] * 25, "new": [0.9, 0.2, 0.7, 0.3] * 25}
    >>> differences(compare([1, 0, 1, 0] * 25, scores, None, metric="auc")).get_xlabel()
    "AUC less the baseline's (higher is better)"
    """
    result = style.expect_result(comparison, Comparison, "compare")
    better = "higher" if METRICS[result.metric].greater_is_better else "lower"
    metric = style.metric_label(result.metric, capital=True)
    label = f"{metric} less the baseline's ({better} is better)"
    ax = style.axes(ax, label, "Model", len(result.model))
    low, high = result.difference_low, result.difference_high
    claim = f"{100 * result.confidence:g}% interval excludes 0"
    kinds = "Baseline", claim, "Not shown to differ"
    keys = _draw_dots(ax, result, result.difference, (low > 0) | (high < 0), kinds, result.baseline)
    ax.axvline(0, color=style.INK, linewidth=0.8, zorder=0)
    # An infinite end runs off the edge.
    ends = np.concatenate([[0], result.difference, low, high])
    ends = ends[np.isfinite(ends)]
    margin = 0.06 * np.ptp(ends) or 1
    limits = ends.min() - margin, ends.max() + margin
    colours = _colours(result)
    ax.hlines(np.arange(len(low)), low.clip(*limits), high.clip(*limits), colors=colours, zorder=1)
    ax.set_xlim(limits)
    return finish(ax, keys, rows=result.model)


@documented(papers.SUITES)
def mean_ranks(suite: SuiteComparison, *, ax: Axes | None = None) -> Axes:
    """Plot each model's mean rank, and join the models that cannot be told from the best.

    The marks come from signed-rank tests against the best model, with Holm's correction for all
    pairs, even if the suite has another baseline. Models join by those tests and not by distance.

    Parameters
    ----------
    suite : SuiteComparison
        The models, from `costsweep.compare_suite`.
    $ax

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> scores = {"old": [0.9, 0.8, 0.2, 0.3], "new": [0.9, 0.2, 0.7, 0.3]}
    >>> datasets = {f"site {i}": ([1, 0, 1, 0], scores) for i in range(6)}
    >>> mean_ranks(compare_suite(datasets, None)).get_xlabel()
    'Mean rank by Partial VOROS on 6 data sets (1 is best)'
    """
    suite = style.expect_result(suite, SuiteComparison, "compare_suite")
    metric = style.metric_label(suite.metric)
    label = f"Mean rank by {metric} on {len(suite.datasets)} data sets (1 is best)"
    ax = style.axes(ax, label, "Model", len(suite.model))
    alike = [i for i, model in enumerate(suite.model) if model not in suite._worse_than_best]
    is_worse = ~np.isin(np.arange(len(suite.model)), alike)
    kinds = "Best", f"Worse at p ≤ {LEVEL}", "Cannot be told from the best"
    keys = _draw_dots(ax, suite, suite.mean_rank, is_worse, kinds, suite.model[0])
    ax.axvline(suite.mean_rank[0], color=style.INK, lw=0.8, zorder=0)
    # Each has a bar of its own, since a model that is worse may rank between two that are not.
    ax.hlines(alike, suite.mean_rank[0], suite.mean_rank[alike], style.INK, lw=2.5, zorder=1)
    ax.set_xlim(0.8, len(suite.model) + 0.2)
    return finish(ax, keys, rows=suite.model)


@documented(papers.PARTIAL_VOROS)
def limit_map(limit_map: LimitMap, *, ax: Axes | None = None) -> Axes:
    """Plot the winner of each cell, in a deeper colour where its lead is greater.

    Parameters
    ----------
    limit_map : LimitMap
        The grid, from `costsweep.limit_map`.
    $ax

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import costsweep as cs
    >>> scores = {"early": [9, 1, 1, 1], "steady": [5, 5, 5, 1]}
    >>> limits = {"min_precision": [0.5], "max_alert_rate": [0.25, 0.75]}
    >>> limit_map(cs.limit_map([1, 1, 0, 0], scores, Costs(fp=1, fn=5), **limits)).get_ylabel()
    'Least share of alerts that are real'
    """
    return draw_limit_map(limit_map, ax)


def draw_limit_map(
    grid: LimitMap, ax: Axes | None, stated: tuple[float, float] | None = None
) -> Axes:
    """Draw `limit_map`, and outline the cell of the ``stated`` precision and alert rate."""
    style.expect_result(grid, LimitMap, "limit_map")
    ax = style.axes(ax, "Greatest share of cases flagged", "Least share of alerts that are real")
    (precisions, rows), (rates, columns) = (
        np.unique(x, return_index=True) for x in (grid.min_precision, grid.max_alert_rate)
    )
    margins, winners = (x[np.ix_(rows, columns)] for x in (grid.margin, grid.winner))
    greatest = margins[np.isfinite(margins)].max(initial=0)
    places = {model: i for i, model in enumerate(style.model_looks(grid.model))}
    for (y, x), winner in np.ndenumerate(winners):
        margin = float(margins[y, x])
        depth = margin / greatest if np.isfinite(margin) and greatest else 1
        if winner is not None:
            ax.fill(*_square(x, y), **_cell_look(places[winner], depth))
        if max(winners.shape) <= _MOST_LABELLED and not np.isnan(margin):
            text = "tie" if margin == 0 else "alone" if np.isinf(margin) else _format_lead(margin)
            ax.text(x, y, text, ha="center", va="center", size="x-small")
    keys = [
        ax.fill([], [], label=label_of(x), **_cell_look(places[x], 1))[0]
        for x in places
        if (winners == x).any()
    ]
    if any(winner is None for winner in winners.flat):
        ax.fill([], [], facecolor="white", edgecolor=style.INK, lw=0.5, label="No winner")
    if stated is not None:
        y, x = int(np.searchsorted(precisions, stated[0])), int(np.searchsorted(rates, stated[1]))
        ax.fill(
            *_square(x, y),
            fill=False,
            edgecolor=style.INK,
            lw=2,
            clip_on=False,
            label="The stated limits",
        )
    ax.set(xlim=(-0.5, len(rates) - 0.5), ylim=(-0.5, len(precisions) - 0.5))
    for axis, shares in ((ax.xaxis, rates), (ax.yaxis, precisions)):
        axis.set_major_locator(
            import_extra("matplotlib.ticker", "plot").MaxNLocator(
                _MOST_LABELLED, integer=True, min_n_ticks=1
            )
        )
        axis.set_major_formatter(functools.partial(_tick_label, shares))
    ax.set_title(
        f"Lead in {style.metric_label(grid.metric)}: up to {_format_lead(greatest)}"
        if greatest
        else "",
        size="small",
    )
    return finish(ax, models=keys)


def _draw_strip(ax: Axes, comparison: Comparison, left: float, right: float) -> list[Any]:
    """Draw the cheapest model at each ratio, and return the legend's entries for it."""
    looks, tied = style.model_looks(comparison.model), False
    tie: dict[str, Any] = {"facecolor": "white", "edgecolor": style.INK, "lw": 0, "hatch": "////"}
    for least, greatest, models in comparison.cheapest:
        start, end = max(1 / greatest, left), min(1 / least if least else right, right)
        if start >= end:
            continue
        if len(models) > 1:
            tied = True
            ax.axvspan(start, end, 0, _STRIP, **tie)
            continue
        look = looks[models[0]]
        ax.axvspan(start, end, 0, _STRIP, facecolor=look["color"], lw=0)
        if look["linestyle"] != "-":  # it shares its colour, so show its dashes too
            white: dict[str, Any] = look | {"color": "white", "transform": ax.get_xaxis_transform()}
            ax.plot([start, end], [_STRIP / 2] * 2, **white)
    keys = ax.fill([], [], fc="white", ec=style.INK, lw=0.5, label="Strip: the cheapest model")
    return keys + (ax.fill([], [], label="A tie", **tie) if tied else [])


def _draw_cost_bars(comparison: Comparison, ax: Axes | None) -> Axes:
    """Draw each model's least cost as a bar, cheapest first."""
    label = f"{style.COST_LABEL}, at the best threshold"
    ax = style.axes(ax, label, "Model", len(comparison.model))
    looks = style.model_looks(comparison.model)
    costs = [None if point is None else point.cost for point in comparison.best]
    rows = sorted(
        zip(comparison.model, costs, strict=True), key=lambda x: (x[1] is None, x[1] or 0)
    )
    for place, (model, cost) in enumerate(rows):
        if cost is not None:
            ax.barh(place, cost, 0.6, color=looks[model]["color"])
    ax.axvline(0, color=style.INK, lw=1)
    ax.margins(x=0.3)
    finish(ax, rows=[model for model, _ in rows])
    size = ax.get_yticklabels()[0].get_fontsize()
    for place, (_, cost) in enumerate(rows):
        text = _INFEASIBLE if cost is None else format_amount(cost)
        ax.text(max(cost or 0, 0), place, f" {text}", va="center", fontsize=size)
    return ax


def _colours(result: Comparison | SuiteComparison) -> list[str]:
    looks = style.model_looks(result.model)
    return [looks[model]["color"] for model in result.model]


def _draw_dots(
    ax: Axes,
    result: Comparison | SuiteComparison,
    values: Floats,
    differs: Array,
    kinds: tuple[str, str, str],
    reference: ModelName,
) -> list[Any]:
    """Draw each model's dot, best at the top, and return the legend's entries for their shapes.

    ``kinds`` are the legend's words for the reference, a model that differs from it, and any other.
    """
    baseline, claim, undecided = kinds
    shapes: dict[str, dict[str, Any]] = {
        baseline: {"marker": "D"},
        claim: {"marker": "o"},
        undecided: {"marker": "o", "mfc": "white"},
    }
    used = set()
    for place, (model, colour) in enumerate(zip(result.model, _colours(result), strict=True)):
        kind = baseline if model == reference else claim if differs[place] else undecided
        ax.plot(values[place], place, ls="", color=colour, label=label_of(model), **shapes[kind])
        used.add(kind)
    shown = (x for x in shapes if x in used)
    return [ax.plot([], [], ls="", color=style.INK, label=x, **shapes[x])[0] for x in shown]


def _format_lead(margin: float) -> str:
    return f"{margin:,.0f}" if margin >= 100 else f"{margin:.2g}"


def _square(x: int, y: int) -> tuple[Floats, Floats]:
    return x + np.array([-0.5, 0.5, 0.5, -0.5]), y + np.array([-0.5, -0.5, 0.5, 0.5])


def _cell_look(place: int, depth: float) -> dict[str, Any]:
    """Return the fill of a cell that the model at ``place`` wins, by a lead from 0 to 1."""
    turn, colour = divmod(place, len(style.MODELS))
    shade = style.tint(style.MODELS[colour], _PALEST + (_DEEPEST - _PALEST) * depth)
    return {
        "facecolor": shade,
        "edgecolor": "white",
        "lw": 0.5,
        "hatch": _HATCHES[turn % len(_HATCHES)],
    }


def _tick_label(shares: Floats, place: float, _: object = None) -> str:
    return format_percent(shares[int(place)], digits=3) if place in range(len(shares)) else ""
