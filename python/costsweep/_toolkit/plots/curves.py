"""Pictures of one model's curve, in ROC space and as precision against recall."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from costsweep._core import papers
from costsweep._core.docstrings import documented
from costsweep._core.engine import CostCurve, ResolvedScenario
from costsweep._core.input.columns import Floats
from costsweep._core.measures.evaluation import Evaluation, Hull
from costsweep._core.measures.point import OperatingPoint
from costsweep._core.measures.sweep import Sweep
from costsweep._core.scalars import as_share
from costsweep._core.spec.cost_range import CostRange
from costsweep._core.spec.scenario import replace
from costsweep._toolkit.plots import style
from costsweep._toolkit.plots.layout import finish, label_of
from costsweep._toolkit.plots.style import (
    Mark,
    distance_along,
    mark_best,
    mark_of,
    slice_extremes,
    slice_starts,
    thin_path,
    threshold_label,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SLICES, _NARROWEST_SLICE = 40, 1e-9
# An axis zooms in if the feasible region spans less of it than this.
_SLIVER = 0.25
_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]])


@documented(papers.PARTIAL_VOROS, papers.ROC_HULL)
def roc(
    sweep: Sweep | Mapping[Any, Sweep], *, t: float | None = None, ax: Axes | None = None
) -> Axes:
    """Plot the ROC curve, its hull, the region within the limits, and the part that costs more.

    An axis zooms in if the feasible region spans less than a quarter of it.

    Parameters
    ----------
    sweep : Sweep, or a mapping of them by name
        Several, of the same rows and scenario, show each curve and its best threshold.
    t : float, optional
        The costs of the iso-cost line, from 0 to 1. By default it is the scenario's mean t.
        Per-row costs have no such line, so only their best threshold is then marked.
    $ax

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> roc(sweep([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.1], Scenario(max_alerts=3))).get_ylabel()
    'True positive rate'
    """
    return (
        _draw_several_rocs(sweep, ax, t) if isinstance(sweep, Mapping) else draw_roc(sweep, ax, t=t)
    )


def draw_roc(
    sweep: Sweep,
    ax: Axes | None,
    *,
    recommended: float | None = None,
    written: str | None = None,
    t: float | None = None,
) -> Axes:
    """Draw `roc`, marking any ``recommended`` threshold in place of the best. See `mark_of`."""
    scenario = style.scenario_with_both_classes(sweep)
    t = None if t is None else as_share(t, "t")
    evaluation, mark = sweep.evaluate(), mark_of(sweep, recommended, written)
    if t is not None and mark and recommended is None:
        mark = _best_at(sweep, evaluation, t)
    window = _window(evaluation.feasible_region, mark)
    ax = _roc_axes(ax, window)
    if mark:
        place = mark.point.fpr, mark.point.recall
        ax.plot(*place, "o", color=style.CHOSEN, label=mark.label, zorder=3, clip_on=False)
    _grey_out_roc(ax, scenario, evaluation.feasible_region)
    stated = sweep._scenario
    label = "Within the budget" if stated.per else "By episode" if stated.episode else "ROC curve"
    _draw_curve(ax, sweep, window, color=style.INK, lw=0.8, label=label)
    # With per-row costs, a point's cost does not follow from where it lies.
    if t is not None or not scenario.has_row_costs:
        _draw_hulls(ax, evaluation)
        if mark:
            label = "Equal cost" if t is None else f"Equal cost at t = {t:.3g}"
            _draw_costs(ax, evaluation, mark.point, scenario.t if t is None else t, label)
    return finish(ax)


@documented(papers.PARTIAL_VOROS)
def lesser_area(sweep: Sweep, *, ax: Axes | None = None) -> Axes:
    """Plot the share of feasible classifiers that the model beats, at each trade-off t.

    Its mean over the scenario's costs is the Partial VOROS.

    Parameters
    ----------
    $sweep $ax

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> lesser_area(sweep([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.1])).get_ylabel()
    'Lesser area, as a share of the feasible region'
    """
    scenario = style.scenario_with_both_classes(sweep)
    if not (area := scenario.region_area):
        raise ValueError("The limits leave a region with no area in ROC space. Relax one of them.")
    evaluation = sweep.evaluate()
    ax = style.axes(
        ax,
        "t, the false alarms' share of the greatest cost",
        "Lesser area, as a share of the feasible region",
    )
    ax.set(xlim=(0, 1), ylim=(0, 1.02))
    t = np.linspace(0, 1, 1001)
    ax.plot(t, evaluation.lesser_area(t) / area, color=style.INK, label="Lesser area")
    # Slices of equal chance, shaded by how densely they lie.
    edges = np.sort(scenario.distribution.t_at(np.linspace(0, 1, _SLICES + 1)))
    if edges[0] < edges[-1]:
        widths = np.diff(edges).clip(min=_NARROWEST_SLICE)
        for left, right, depth in zip(edges[:-1], edges[1:], widths.min() / widths, strict=True):
            span = np.linspace(left, right, 50)
            colour = style.tint(style.COSTS, 0.15 + 0.85 * depth)
            ax.fill_between(span, evaluation.lesser_area(span) / area, color=colour, linewidth=0.5)
        ax.fill([], [], color=style.COSTS, label="Assumed costs, darker where likelier")
    else:
        means = "Each class's mean cost"
        style.mark_costs(ax, edges[0], means if scenario.has_row_costs else "Assumed costs")
    label = f"Partial VOROS: {evaluation.partial_voros:.4f}"
    ax.axhline(evaluation.partial_voros, color=style.INK, lw=1, linestyle="--", label=label)
    return finish(ax)


@documented(papers.PRECISION_RECALL)
def precision_recall(sweeps: Sweep | Mapping[Any, Sweep], *, ax: Axes | None = None) -> Axes:
    """Plot precision against recall, marking each best threshold and greying out the infeasible.

    Parameters
    ----------
    sweeps : Sweep, or a mapping of them by name
        Of the same rows, under the same scenario.
    $ax

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> table = sweep([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.1], Scenario(min_precision=0.6))
    >>> precision_recall(table).get_ylabel()
    'Precision'
    """
    named = style.named_results(sweeps, Sweep, "sweep")
    scenario = style.shared_scenario([sweep for _, sweep, _ in named])
    ax = style.axes(ax, "Recall", "Precision")
    ax.set(xlim=(-0.01, 1.01), ylim=(0, 1.01))
    mark_best(ax, [sweep for _, sweep, _ in named], "recall", "precision")
    _grey_out_precision_recall(ax, scenario)
    lines = []
    for name, sweep, look in named:
        recall, precision = sweep.metric("recall")[1:], sweep.metric("precision")[1:]
        shown = (
            slice_extremes(precision, slice_starts(-distance_along(recall)))
            if len(recall)
            else slice(None)
        )
        # As in average precision, each threshold's precision holds over the recall that it adds.
        x, y = np.append(0, recall[shown]), np.append(precision[:1], precision[shown])
        lines += ax.plot(
            x[: len(y)], y, drawstyle="steps-pre", lw=1.2, label=label_of(name), **look
        )
    if named[0][1]._scenario.episode is None:  # with episodes, chance depends on their lengths
        share = scenario.positives / scenario.size
        ax.axhline(share, color=style.INK, lw=1, linestyle=":", label="Flagging at random")
    return finish(ax, models=lines)


def _draw_several_rocs(by_name: Mapping[Any, Sweep], ax: Axes | None, t: float | None) -> Axes:
    named = style.named_results(by_name, Sweep, "sweep")
    sweeps = [sweep for _, sweep, _ in named]
    scenario = style.shared_scenario(sweeps)
    region = sweeps[0].evaluate().feasible_region
    window = _window(region, None)
    ax = _roc_axes(ax, window)
    if t is not None:
        t = as_share(t, "t")
        sweeps = [x.under(replace(x._scenario, costs=CostRange(t=(t, t)))) for x in sweeps]
    mark_best(ax, sweeps, "fpr", "recall")
    _grey_out_roc(ax, scenario, region)
    lines = [
        _draw_curve(ax, x, window, lw=1.2, label=label_of(name), **look) for name, x, look in named
    ]
    return finish(ax, models=lines)


def _roc_axes(ax: Axes | None, window: Floats) -> Axes:
    zoomed = [" (zoomed in)" if high - low < 1 else "" for low, high in window]
    ax = style.axes(ax, f"False positive rate{zoomed[0]}", f"True positive rate{zoomed[1]}")
    x_limits, y_limits = window + np.diff(window) * [-0.01, 0.01]
    ax.set(xlim=x_limits, ylim=y_limits)
    return ax


def _grey_out_roc(ax: Axes, scenario: ResolvedScenario, region: Floats) -> None:
    if scenario.region_area < 1:
        hole = region[::-1]  # clockwise, the region is a hole in the square
        outline = np.concatenate([_SQUARE, hole, hole[:1]])
        ax.fill(*outline.T, color=style.RULED_OUT, lw=0, label="Breaks a limit")


def _slope(t: float) -> float:
    """Return the slope of the iso-cost lines in ROC space."""
    return t / (1 - t) if t < 1 else np.inf


def _best_at(sweep: Sweep, evaluation: Evaluation, t: float) -> Mark:
    """Return a mark for the cheapest feasible threshold at the trade-off t."""
    costs = CostCurve(evaluation.feasible_hull, evaluation.negatives, evaluation.positives)
    threshold = evaluation.feasible_hull.thresholds[costs.cheapest_vertex(_slope(t))]
    return Mark(sweep.at(threshold), f"Best at t = {t:.3g}: {threshold_label(sweep, threshold)}")


def _window(region: Floats, mark: Mark | None) -> Floats:
    """Return the least and greatest FPR to show, and then the least and greatest TPR."""
    window = np.array([[0.0, 1.0], [0.0, 1.0]])
    if len(region):
        points = np.vstack([region, [mark.point.fpr, mark.point.recall]]) if mark else region
        for axis, values in enumerate(points.T):
            if _NARROWEST_SLICE < (span := np.ptp(values)) < _SLIVER:
                window[axis] = values.min() - span / 4, values.max() + span / 4
    return window.clip(0, 1)


def _draw_curve(ax: Axes, sweep: Sweep, window: Floats, **look: Any) -> Any:
    tp, fp, scenario = sweep.tp, sweep.fp, sweep._resolved
    (left, right), (bottom, top) = window * [[scenario.negatives], [scenario.positives]]

    def distance(i: int) -> float:
        """Measure only within the window, so that zooming in shows more detail."""
        x, y = min(max(fp[i], left), right), min(max(tp[i], bottom), top)
        return float((x - left) / (right - left) + (y - bottom) / (top - bottom))

    if scenario.has_rule:
        x, y = distance_along(fp.clip(left, right)), distance_along(tp.clip(bottom, top))
        shown = thin_path(len(sweep), (x / (right - left) + y / (top - bottom)).item)
    else:
        shown = thin_path(len(sweep), distance)
    fpr, tpr = fp[shown] / scenario.negatives, tp[shown] / scenario.positives
    return ax.plot(fpr, tpr, **look)[0]


def _draw_hulls(ax: Axes, evaluation: Evaluation) -> None:
    def rates(hull: Hull) -> tuple[Floats, Floats]:
        return hull.fp / evaluation.negatives, hull.tp / evaluation.positives

    if evaluation.hull != evaluation.feasible_hull and not (
        evaluation._rule and evaluation._rule.episode
    ):
        ax.plot(*rates(evaluation.hull), ":", color=style.INK, lw=1, label="Hull of all points")
    if len(evaluation.feasible_hull.thresholds):
        ax.plot(
            *rates(evaluation.feasible_hull), color=style.INK, lw=2, label="Hull within the limits"
        )


def _draw_costs(
    ax: Axes, evaluation: Evaluation, point: OperatingPoint, t: float, label: str
) -> None:
    """Draw the iso-cost line through the point, and the part of the region that costs more."""
    x, y = point.fpr, point.recall
    ends = [x - 2 * (1 - t), x + 2 * (1 - t)], [y - 2 * t, y + 2 * t]
    ax.plot(*ends, "--", color=style.CHOSEN, lw=1, label=label)
    alone = Hull(*(np.array([value]) for value in (point.threshold, point.tp, point.fp)))
    costs = CostCurve(alone, evaluation.negatives, evaluation.positives, evaluation.feasible_region)
    if costs.region_area and len(lesser := costs.lesser_region(_slope(t))):
        share = costs.lesser_area(_slope(t)) / costs.region_area
        ax.fill(*lesser.T, facecolor=style.LESSER, label=f"Lesser area: {share:.1%} of the region")


def _grey_out_precision_recall(ax: Axes, scenario: ResolvedScenario) -> None:
    """Shade what breaks a limit. Together the limits set a least precision at each recall."""
    limits = scenario.limits
    recall = np.union1d(np.geomspace(1e-6, 1, 600), np.linspace(1e-6, 1, 600))
    recall = np.union1d(recall, np.nextafter(limits["min_recall"], [0, 1]).clip(1e-6, 1))
    fpr = np.full(len(recall), limits["max_fpr"] if limits["max_fpr"] < 1 else np.inf)
    alerts = min(limits["max_alerts"], limits["max_alert_rate"] * scenario.size, scenario.capacity)
    for end in scenario.at_ends:
        tp, negatives = recall * end.positives, end.negatives or 1
        if limits["min_precision"]:
            fpr = np.minimum(fpr, tp * (1 / limits["min_precision"] - 1) / negatives)
        if alerts < scenario.size:
            fpr = np.minimum(fpr, np.maximum(alerts - tp, 0) / negatives)
    tp = recall * (scenario.positives or 1)
    least = tp / (tp + fpr * (scenario.negatives or 1))
    least[recall < limits["min_recall"]] = 1
    if least.any():
        ax.fill_between(recall, least, color=style.RULED_OUT, lw=0, label="Breaks a limit")
