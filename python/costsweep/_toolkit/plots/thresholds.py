"""Pictures with thresholds on an axis."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from costsweep._core import papers
from costsweep._core.docstrings import documented
from costsweep._core.engine import Criterion, Table, ratio_support
from costsweep._core.errors import InfeasibleError
from costsweep._core.input.columns import Array, Floats
from costsweep._core.measures.evaluation import describe_conflict
from costsweep._core.measures.other_measures import check_risks, net_benefit_at
from costsweep._core.measures.sweep import Sweep
from costsweep._core.spec.scenario import rule_of, without_rule
from costsweep._toolkit.plots import style
from costsweep._toolkit.plots.layout import finish, label_of
from costsweep._toolkit.plots.style import (
    Mark,
    mark_of,
    slice_extremes,
    slice_starts,
    threshold_label,
)
from costsweep._toolkit.policies.schedule import make_schedule

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_OTHER_CRITERIA = {
    Criterion.ACCURACY: "Accuracy",
    Criterion.YOUDEN: "Youden",
    Criterion.TOPLEFT: "Top-left",
}
# A decision curve ends where the best model keeps this share of the greatest net benefit.
_NEGLIGIBLE_BENEFIT = 0.02


@documented()
def cost_by_threshold(sweep: Sweep, *, metrics: Sequence[str] = (), ax: Axes | None = None) -> Axes:
    """Plot cost against threshold, with the best point marked and infeasible ranges in grey.

    Under a `CostRange` it is the mean normalized cost.

    Parameters
    ----------
    $sweep
    metrics : sequence of str
        Confusion-matrix measures, such as ``["f1", "mcc"]``, to draw against a second axis.
    $ax

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> table = sweep([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.1], Costs(fp=1, fn=5))
    >>> cost_by_threshold(table, metrics=["f1"]).get_ylabel()
    'Mean cost of a row'
    """
    return draw_cost_by_threshold(sweep, ax, metrics=metrics)


def draw_cost_by_threshold(
    sweep: Sweep,
    ax: Axes | None,
    *,
    recommended: float | None = None,
    written: str | None = None,
    metrics: Sequence[str] = (),
    word: str = "Recommended",
) -> Axes:
    """Draw `cost_by_threshold`, marking any ``recommended`` threshold in place of the best.

    See `mark_of` for ``written`` and ``word``.
    """
    cost = style.expect_result(sweep, Sweep, "sweep").cost
    if len(sweep) < 2:
        raise ValueError("The budget serves no row, so there is no threshold to draw.")
    names = [metrics] if isinstance(metrics, str) else metrics
    measures = [
        (sweep.metric(x), style.metric_label(x, capital=True)) for x in dict.fromkeys(names)
    ]
    name = "Normalized cost" if cost is None else style.COST_LABEL
    cost = 1 - sweep.weighted_accuracy if cost is None else cost
    ax = style.axes(ax, "Threshold", name)
    thresholds, starts = sweep.thresholds[1:], slice_starts(sweep.thresholds[1:])

    def draw(on: Axes, values: Floats, **look: Any) -> None:
        shown = slice_extremes(values[1:], starts)
        # Each outcome holds from its threshold down to the next one.
        on.plot(thresholds[shown], values[1:][shown], drawstyle="steps-post", **look)

    if mark := mark_of(sweep, recommended, written, word):
        point, nobody = mark.point, mark.point.threshold == math.inf
        height = point.normalized_cost if point.cost is None else point.cost
        x = thresholds[0] if nobody else point.threshold
        ax.plot(x, height, ">" if nobody else "o", color=style.CHOSEN, label=mark.label, zorder=3)
    _grey_out(ax, thresholds, starts, sweep.feasible[1:])
    draw(ax, cost, color=style.INK, label=name)
    ax.axhline(cost[0], color=style.INK, lw=1, linestyle=":", label="Flagging nobody")
    handles = ax.get_legend_handles_labels()[0]
    if measures:
        twin = ax.twinx()
        twin.set_ylabel(", ".join(x for _, x in measures), color=style.MEASURES)
        twin.spines["top"].set_visible(False)
        for index, (values, measure) in enumerate(measures):
            draw(twin, values, lw=1, label=measure, color=style.MEASURES, ls=style.dashes(index))
        handles += twin.get_legend_handles_labels()[0]
    return finish(ax, handles)


@documented(papers.ROC_HULL)
def best_threshold(sweep: Sweep, *, ax: Axes | None = None) -> Axes:
    """Plot the best feasible threshold at each cost ratio, and three criteria that ignore costs.

    Per-row costs have no one ratio, so each criterion's threshold is then set against its cost.

    Parameters
    ----------
    $sweep $ax

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> table = sweep([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.1], CostRange(fn_to_fp=(2, 5)))
    >>> best_threshold(table).get_ylabel()
    'Threshold'
    """
    return draw_best_threshold(sweep, ax)


def draw_best_threshold(
    sweep: Sweep, ax: Axes | None, *, recommended: float | None = None, written: str | None = None
) -> Axes:
    """Draw `best_threshold`, and also mark any ``recommended`` threshold. See `mark_of`."""
    scenario, curve = style.scenario_with_both_classes(sweep), sweep._curve
    hull = curve.query(scenario, feasible_hull=True).feasible_hull
    if not len(hull.thresholds):
        conflict = describe_conflict(curve, scenario, rule_of(sweep._scenario))
        raise InfeasibleError(f"No threshold meets {conflict}. Relax one of the limits.")
    picks = {
        name: point.threshold
        for criterion, name in _OTHER_CRITERIA.items()
        if (point := curve.best_point(scenario, criterion))
    }
    mark = mark_of(sweep, recommended, written)
    if scenario.has_row_costs:
        return _draw_cost_of_each_criterion(sweep, ax, picks, mark)
    ax = style.axes(ax, style.RATIO_LABEL, "Threshold")
    if mark and recommended is not None:
        _draw_level(ax, recommended, label=mark.label, color=style.CHOSEN, zorder=3)
    _draw_schedule(sweep, ax, hull)
    for index, (name, threshold) in enumerate(picks.items(), start=1):
        label = f"{name}: {threshold_label(sweep, threshold)}"
        _draw_level(ax, threshold, label=label, color=style.MEASURES, lw=1, ls=style.dashes(index))
    return finish(ax)


@documented(papers.DECISION_CURVES)
def decision_curve(sweeps: Sweep | Mapping[Any, Sweep], *, ax: Axes | None = None) -> Axes:
    """Plot net benefit against risk threshold, beside flagging everybody and nobody.

    Parameters
    ----------
    sweeps : Sweep, or a mapping of them by name
        Of the same rows. The scores must be risks, from 0 to 1. Costs and limits play no part.
    $ax

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> decision_curve(sweep([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.1])).get_ylabel()
    'Net benefit'
    """
    named = dict(sweeps) if isinstance(sweeps, Mapping) else {"The model": sweeps}
    named = {name: _without_rule(sweep) for name, sweep in named.items()}
    prevalence = _shared_prevalence(named)

    def benefits(risks: Floats) -> list[Floats]:
        return [net_benefit_at(risks, x.thresholds, x.tp, x.fp) for x in named.values()]

    risks = np.geomspace(prevalence / 100, 0.99, 500)
    useful = risks[np.max(benefits(risks), axis=0) > _NEGLIGIBLE_BENEFIT * prevalence]
    risks = np.linspace(0, min(max(1.1 * useful.max(initial=0), 2 * prevalence), 0.99), 500)
    ax = style.axes(ax, "Risk threshold", "Net benefit")
    ax.set(xlim=(0, risks[-1]), ylim=(-0.1 * prevalence, 1.05 * prevalence))
    looks = style.model_looks(named) if isinstance(sweeps, Mapping) else {}
    lines = []
    for name, benefit in zip(named, benefits(risks), strict=True):
        lines += ax.plot(
            risks, benefit, label=label_of(name), **looks.get(name, {"color": style.INK})
        )
    everybody = prevalence - (1 - prevalence) * risks / (1 - risks)
    ax.plot(risks, everybody, "--", color=style.INK, lw=1, label="Flagging everybody")
    ax.axhline(0, color=style.INK, lw=1, linestyle=":", label="Flagging nobody")
    return finish(ax, models=lines)


def _grey_out(ax: Axes, thresholds: Floats, starts: Array, feasible: Array) -> None:
    """Shade the runs of slices that hold no feasible threshold."""
    barred = ~np.logical_or.reduceat(feasible, starts)
    edges = np.append(thresholds[starts], thresholds[-1])
    changes = np.flatnonzero(np.diff(barred, prepend=False, append=False))
    for index, (high, low) in enumerate(edges[changes].reshape(-1, 2)):
        label = None if index else "Breaks a limit"
        ax.axvspan(low, high, color=style.RULED_OUT, lw=0, label=label)


def _draw_level(ax: Axes, threshold: float, **look: Any) -> None:
    """Draw a line at a threshold. Flagging nobody has no height, and is only in the legend."""
    if threshold < math.inf:
        ax.axhline(threshold, **look)
    else:
        ax.plot([], [], **look)


def _draw_schedule(sweep: Sweep, ax: Axes, hull: Table) -> None:
    """Draw the cheapest feasible threshold at each cost ratio, as steps."""
    scenario = sweep._resolved
    odds = scenario.negatives / scenario.positives
    left, right = style.ratio_axis(ax, ratio_support(scenario), odds)
    steps = np.array(make_schedule(hull, 1 / right, 1 / left))
    ratios, thresholds = 1 / steps[:, :2].ravel(), steps[:, 2].repeat(2)
    nobody = thresholds == math.inf
    ax.plot(ratios[~nobody], thresholds[~nobody], color=style.INK, lw=2, label="Least cost")
    if nobody.any():
        along_the_top: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "clip_on": False}
        ax.plot(
            ratios[nobody], [1, 1], ":", color=style.INK, lw=2, label="Flag nobody", **along_the_top
        )


def _draw_cost_of_each_criterion(
    sweep: Sweep, ax: Axes | None, picks: dict[str, float], mark: Mark | None
) -> Axes:
    """Plot the threshold that each criterion picks against what it costs."""
    ax = style.axes(ax, style.COST_LABEL, "Threshold")

    def draw(threshold: float, **look: Any) -> None:
        cost = np.array([sweep.at(threshold).cost])
        if threshold < math.inf:
            ax.plot(cost, [threshold], linestyle="", **look)
        else:  # flagging nobody lies along the top
            ax.plot(cost, [1], ls="", transform=ax.get_xaxis_transform(), clip_on=False, **look)

    best = mark_of(sweep, None, None)
    if mark:
        draw(mark.point.threshold, label=mark.label, marker="o", color=style.CHOSEN, zorder=3)
    if best and mark and best.point.threshold != mark.point.threshold:
        label = f"Least cost: {threshold_label(sweep, best.point.threshold)}"
        draw(best.point.threshold, label=label, marker="o", color=style.INK)
    for marker, (name, threshold) in zip("s+x", picks.items(), strict=False):
        label = f"{name}: {threshold_label(sweep, threshold)}"
        draw(threshold, label=label, marker=marker, color=style.MEASURES, mfc="none", ms=11)
    ax.margins(0.1)
    return finish(ax)


def _without_rule(sweep: Sweep) -> Sweep:
    return style.expect_result(sweep, Sweep, "sweep").under(without_rule(sweep._scenario))


def _shared_prevalence(sweeps: dict[Any, Sweep]) -> float:
    """Return the sweeps' one prevalence, and refuse any whose scores are not risks."""
    shares = []
    for sweep in sweeps.values():
        scenario = style.scenario_with_both_classes(sweep)
        check_risks(sweep.thresholds, sweep.tp, sweep.fp)
        shares.append(scenario.positives / scenario.size)
    if not shares or not np.allclose(shares, shares[0], rtol=1e-9, atol=0):
        raise ValueError("A decision curve needs one or more sweeps of the same rows.")
    return shares[0]
