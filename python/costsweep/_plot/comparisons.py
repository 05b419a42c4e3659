"""Pictures of several models."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from costsweep._compare.comparison import Comparison
from costsweep._compare.suite_comparison import LEVEL, SuiteComparison
from costsweep._engine import CostCurve
from costsweep._input.columns import Array, Floats
from costsweep._measure.metrics import METRICS
from costsweep._plot import style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The strip of winners takes this share of the height.
_STRIP = 0.045


def cost_curves(comparison: Comparison, *, ax: Axes | None = None) -> Axes:
    """Each model's least feasible cost at each cost ratio, over a strip that shows the winner.

    Examples
    --------
    >>> scores = {"old": [0.9, 0.8, 0.2, 0.3], "new": [0.9, 0.2, 0.7, 0.3]}
    >>> cost_curves(compare([1, 0, 1, 0], scores, None, resamples=0)).get_ylabel()
    'Least normalized cost'
    """
    curves = style.expect(comparison, Comparison, "compare")._curves
    if curves is None:
        raise ValueError("Cost curves need both classes, and a model with a feasible threshold.")
    ax = style.axes(ax, style.RATIO_LABEL, "Least normalized cost")
    odds = curves.negatives / curves.positives
    left, right = style.ratio_axis(ax, curves.ratios, odds)
    ratios, highest = np.geomspace(left, right, 1000), 0.0
    for index, (model, hull) in enumerate(zip(comparison.model, curves.hulls, strict=True)):
        look = {"label": style.label_of(model), **style.line_style(index)}
        if len(hull.thresholds):
            costs = CostCurve(hull, curves.negatives, curves.positives).least_cost(odds / ratios)
            ax.plot(ratios, costs, **look)
            highest = max(highest, costs.max())
        else:
            ax.plot([], [], **{**look, "label": f"{look['label']} (nothing feasible)"})
    top = 1.05 * highest or 1
    ax.set_ylim(-2 * _STRIP * top, top)
    tied = False
    for least, greatest, models in comparison.cheapest:
        start, end = max(1 / greatest, left), min(1 / least if least else right, right)
        if start < end:
            tied |= len(models) > 1
            look = style.line_style(comparison.model.index(models[0]))
            colour = style.GREY if len(models) > 1 else look["color"]
            hatch = None if len(models) > 1 or look["linestyle"] == "-" else "///"
            ax.axvspan(
                start, end, 0, _STRIP, facecolor=colour, edgecolor="white", lw=0, hatch=hatch
            )
    if tied:
        ax.fill([], [], color=style.GREY, label="A tie")
    ax.annotate("Cheapest:", (0.005, _STRIP + 0.005), xycoords="axes fraction", fontsize="x-small")
    style.legend(ax)
    return ax


def differences(comparison: Comparison, *, ax: Axes | None = None) -> Axes:
    """Each model's paired difference from the baseline, with its interval.

    Examples
    --------
    >>> scores = {"old": [0.9, 0.8, 0.2, 0.3] * 25, "new": [0.9, 0.2, 0.7, 0.3] * 25}
    >>> differences(compare([1, 0, 1, 0] * 25, scores, None, metric="auc")).get_xlabel()
    "auc less the baseline's (higher is better)"
    """
    result = style.expect(comparison, Comparison, "compare")
    better = "higher" if METRICS[result.metric].greater_is_better else "lower"
    ax = style.axes(ax, f"{result.metric} less the baseline's ({better} is better)", "Model")
    low, high = result.difference_low, result.difference_high
    level = f"{100 * result.confidence:g}%"
    _dots(ax, result, result.difference, (low > 0) | (high < 0), f"{level} interval excludes 0")
    ax.axvline(0, color=style.GREY, linewidth=1, zorder=0)
    # An infinite end runs off the edge.
    ends = np.concatenate([[0], result.difference, low, high])
    ends = ends[np.isfinite(ends)]
    margin = 0.06 * np.ptp(ends) or 1
    limits = ends.min() - margin, ends.max() + margin
    ax.hlines(
        np.arange(len(low)), low.clip(*limits), high.clip(*limits), color=style.BLUE, zorder=1
    )
    ax.set_xlim(limits)
    style.legend(ax)
    return ax


def mean_ranks(suite: SuiteComparison, *, ax: Axes | None = None) -> Axes:
    """Each model's mean rank, marking those that differ from the baseline after Holm's correction.

    Examples
    --------
    >>> scores = {"old": [0.9, 0.8, 0.2, 0.3], "new": [0.9, 0.2, 0.7, 0.3]}
    >>> datasets = {f"site {i}": ([1, 0, 1, 0], scores) for i in range(6)}
    >>> mean_ranks(compare_suite(datasets, None)).get_xlabel()
    'Mean rank by partial_voros on 6 data sets (1 is best)'
    """
    suite = style.expect(suite, SuiteComparison, "compare_suite")
    label = f"Mean rank by {suite.metric} on {len(suite.datasets)} data sets (1 is best)"
    ax = style.axes(ax, label, "Model")
    _dots(ax, suite, suite.mean_rank, suite.holm_pvalue <= LEVEL, f"Differs at p ≤ {LEVEL}")
    ax.axvline(suite.mean_rank[suite.model.index(suite.baseline)], color=style.GREY, lw=1, zorder=0)
    ax.set_xlim(0.8, len(suite.model) + 0.2)
    style.legend(ax)
    return ax


def _dots(
    ax: Axes, result: Comparison | SuiteComparison, values: Floats, differs: Array, claim: str
) -> None:
    """A line for each model, best at the top."""
    places = np.arange(len(values))
    is_baseline = places == result.model.index(result.baseline)
    kinds: Sequence[tuple[Array, str, dict[str, Any]]] = (
        (is_baseline, "Baseline", {"marker": "D", "color": style.BLACK}),
        (differs, claim, {"marker": "o", "color": style.RED}),
        (
            ~differs & ~is_baseline,
            "Not shown to differ",
            {"marker": "o", "color": style.BLUE, "mfc": "white"},
        ),
    )
    for chosen, label, look in kinds:
        if chosen.any():
            ax.plot(values[chosen], places[chosen], linestyle="", label=label, **look)
    ax.set_yticks(places, list(map(style.label_of, result.model)))
    ax.set_ylim(len(values) - 0.5, -0.5)
    ax.grid(axis="y", color=style.PALE)
    ax.set_axisbelow(True)
