"""ROC space, and the areas in it that Partial VOROS averages."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from costsweep._engine import CostCurve
from costsweep._measure.sweep import Sweep
from costsweep._plot import style
from costsweep._plot.marks import label_of_mark, marked_point
from costsweep._plot.thinning import along
from costsweep._support.scalars import as_share

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SLICES, _NARROWEST_SLICE = 40, 1e-9


def roc(sweep: Sweep, *, t: float | None = None, ax: Axes | None = None) -> Axes:
    """ROC space: the curve, its feasible hull, the feasible region and the lesser area.

    Parameters
    ----------
    sweep : Sweep
    t : float, optional
        The costs of the iso-cost line, from 0 to 1. By default it is the scenario's mean t.
    ax : Axes, optional

    Examples
    --------
    >>> roc(sweep([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.1], Scenario(max_alerts=3))).get_ylabel()
    'True positive rate'
    """
    return draw_roc(sweep, ax, t=t)


def draw_roc(
    sweep: Sweep, ax: Axes | None, *, recommended: float | None = None, t: float | None = None
) -> Axes:
    """Marks the ``recommended`` threshold, if there is one, in place of the best."""
    scenario = style.scenario_with_both_classes(sweep)
    given = t is not None
    t = scenario.t if t is None else as_share(t, "t")
    found, positives, negatives = sweep.evaluate(), scenario.positives, scenario.negatives
    ax = style.axes(ax, "False positive rate", "True positive rate")
    ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01), aspect="equal")
    if len(found.feasible_region):
        ax.fill(*found.feasible_region.T, color=style.PALE, label="Feasible region")
    tp, fp, hull = sweep.tp, sweep.fp, found.feasible_hull
    shown = along(len(sweep), lambda i: tp[i] / positives + fp[i] / negatives)
    ax.plot(
        fp[shown] / negatives, tp[shown] / positives, color=style.BLACK, lw=1, label="ROC curve"
    )
    if found.hull != hull:
        whole = found.hull.fp / negatives, found.hull.tp / positives
        ax.plot(*whole, ":", color=style.BLUE, label="Hull of all points")
    if len(hull.thresholds):
        fpr, tpr = hull.fp / negatives, hull.tp / positives
        ax.plot(fpr, tpr, color=style.BLUE, lw=2, label="Hull of the feasible points")
        costs = CostCurve(hull, negatives, positives, found.feasible_region)
        slope = t / (1 - t) if t < 1 else np.inf
        if len(lesser := costs.lesser_region(slope)):
            share = found.lesser_area(t) / costs.region_area
            label = f"Lesser area: {share:.0%} of the region"
            ax.fill(*lesser.T, facecolor=style.tint(style.SKY, 0.55), label=label)
        best = costs.cheapest_vertex(slope)
        x, y = fpr[best], tpr[best]
        line: dict[str, Any] = {
            "color": style.RED,
            "ls": "--",
            "label": f"Equal cost at t = {t:.3g}",
        }
        ax.plot([x - 2 * (1 - t), x + 2 * (1 - t)], [y - 2 * t, y + 2 * t], **line)
        at_t = given and recommended is None
        if point := sweep.at(hull.thresholds[best]) if at_t else marked_point(sweep, recommended):
            label = label_of_mark(point.threshold, recommended)
            ax.plot(point.fpr, point.recall, "o", color=style.RED, label=label)
    style.legend(ax)
    return ax


def lesser_area(sweep: Sweep, *, ax: Axes | None = None) -> Axes:
    """The lesser area against t. Its mean over the scenario's costs is the Partial VOROS.

    Examples
    --------
    >>> lesser_area(sweep([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.1])).get_ylabel()
    'Lesser area, as a share of the feasible region'
    """
    scenario = style.scenario_with_both_classes(sweep)
    if not (area := scenario.region_area):
        raise ValueError("The limits leave a region with no area in ROC space. Relax one of them.")
    found = sweep.evaluate()
    ax = style.axes(
        ax,
        "t, the false alarms' share of the greatest cost",
        "Lesser area, as a share of the feasible region",
    )
    ax.set(xlim=(0, 1), ylim=(0, 1.02))
    t = np.linspace(0, 1, 1001)
    ax.plot(t, found.lesser_area(t) / area, color=style.BLUE, label="Lesser area")
    # Slices of equal chance, shaded by how densely they lie.
    edges = np.sort(scenario.distribution.t_at(np.linspace(0, 1, _SLICES + 1)))
    if edges[0] < edges[-1]:
        widths = np.diff(edges).clip(min=_NARROWEST_SLICE)
        for left, right, depth in zip(edges[:-1], edges[1:], widths.min() / widths, strict=True):
            span, colour = np.linspace(left, right, 50), style.tint(style.SKY, 0.15 + 0.85 * depth)
            ax.fill_between(span, found.lesser_area(span) / area, color=colour, linewidth=0.5)
        ax.fill([], [], color=style.SKY, label="The costs, darker where likelier")
    else:
        ax.axvline(edges[0], color=style.GREY, linewidth=1, label="The costs")
    label = f"Partial VOROS: {found.partial_voros:.4f}"
    ax.axhline(found.partial_voros, color=style.RED, linestyle="--", label=label)
    style.legend(ax)
    return ax
