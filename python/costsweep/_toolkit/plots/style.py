"""What the pictures share: colours, words, the marked threshold and the thinning of long curves."""

from __future__ import annotations

import bisect
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from costsweep._core.engine import Criterion, ResolvedScenario
from costsweep._core.formatting import format_threshold
from costsweep._core.imports import import_extra
from costsweep._core.input.columns import Array, Floats
from costsweep._core.measures.point import OperatingPoint
from costsweep._core.measures.sweep import Sweep

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_T = TypeVar("_T")

# Each colour has one meaning, in every picture. Black is for a lone model and for references.
INK = "#000000"
CHOSEN = "#E0161B"  # red: the best or recommended threshold
RULED_OUT = "#DADADA"  # grey: what breaks a limit
COSTS = "#EBD500"  # yellow: the scenario's costs
LESSER = "#BFE3F7"  # pale blue: the lesser area
MEASURES = "#8C510A"  # brown: other measures, and the thresholds that they pick
MODELS = ("#0072B2", "#009E73", "#CC79A7", "#E69F00", "#332288")

# What each picture shows, for a reader who knows nothing of classifiers.
CAPTIONS = {
    "best_threshold": (
        "The threshold of least cost, beside three common criteria that ignore costs. Any yellow "
        "marks what a miss is assumed to cost, with cheaper misses to its left."
    ),
    "cost_by_threshold": (
        "What each threshold would cost: lower is better. Red marks the chosen threshold, and any "
        "in grey break a limit."
    ),
    "cost_curves": (
        "What each model costs at its best threshold: lower is better. If there is a strip along "
        "the bottom, it has the colour of the cheapest model."
    ),
    "decision_curve": (
        "The benefit of acting on each model, at each risk that might justify acting. A model "
        "helps where it is above both flagging everybody and flagging nobody."
    ),
    "differences": (
        "How far each model is from the baseline. A line that crosses 0 could be chance."
    ),
    "lead_times": (
        "How many real episodes are caught at least so long before their last real row: up and to "
        "the right is better."
    ),
    "lesser_area": (
        "How much of what the limits allow the model beats, as the costs vary: higher is better. "
        "Yellow marks the assumed costs."
    ),
    "limit_map": (
        "The best model under other limits. A number is its lead over the next best, and a deeper "
        "colour is a greater lead. Small leads may be chance."
    ),
    "mean_ranks": (
        "Each model's mean place over the data sets, where 1 is best. A bar joins the best model "
        "to each hollow dot, which could be behind it by chance."
    ),
    "precision_recall": (
        "The share of alerts that are real, against the share of real cases found. Red marks the "
        "chosen threshold, and anything in grey is ruled out by the limits."
    ),
    "reliability": (
        "How often cases with each score are real. Scores that can be read as probabilities follow "
        "the dotted line. Larger dots hold more cases."
    ),
    "roc": (
        "Real cases found, against false alarms: up and to the left is better. Red marks the "
        "chosen threshold, and anything in grey is ruled out by the limits."
    ),
}

# Metrics whose names are written in capitals.
_INITIALS = ("acd", "auc", "cba", "iam", "mcc", "msu", "npv", "ppv", "voros", "wca", "wra")
_NAMES = {
    "b_roc": "B-ROC",
    "best_cost": "least cost",
    "c_score": "C-score",
    "g_mean": "G-mean",
    "eer": "equal error rate",
    "h_measure": "H measure",
    "partial_auc": "partial AUC",
    "partial_voros": "Partial VOROS",
}

COST_LABEL = "Mean cost of a row"
RATIO_LABEL = "Cost of a miss, in false alarms"
# A cost ratio's axis reaches this factor beyond the scenario's costs.
_RATIO_MARGIN = 10

# A long curve is thinned to this many steps, which is finer than the pixels of a full-page figure.
_STEPS = 4000


def axes(ax: Axes | None, x_label: str, y_label: str, rows: int = 0) -> Axes:
    """Label the axes, or make new ones on a figure that is tall enough for ``rows`` of text."""
    if ax is None:
        pyplot = import_extra("matplotlib.pyplot", "plot")
        width, height = pyplot.rcParams["figure.figsize"]
        size = width, max(height, 1.5 + 0.2 * rows)
        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.set(xlabel=x_label, ylabel=y_label)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def model_looks(models: Iterable[Any]) -> dict[Any, dict[str, Any]]:
    """Return each model's colour and dashes. They go by name, so its rank does not change them."""
    looks = {}
    for index, model in enumerate(sorted(models, key=lambda x: (str(x), repr(x)))):
        turn, colour = divmod(index, len(MODELS))
        looks[model] = {"color": MODELS[colour], "linestyle": dashes(turn)}
    return looks


def dashes(index: int) -> Any:
    """Return a line style: solid, dashed, dotted, and then a dash with ever more dots."""
    return ("-", "--", ":")[index] if index < 3 else (0, (5, 1.5, *(1, 1.5) * (index - 2)))


def metric_label(metric: str, *, capital: bool = False) -> str:
    """Return a metric's name as people write it."""
    words = metric.upper() if metric in _INITIALS else _NAMES.get(metric, metric.replace("_", " "))
    return words[0].upper() + words[1:] if capital else words


def tint(colour: str, depth: float) -> tuple[float, float, float]:
    """Mix a colour with white. A depth of 0 gives white, and 1 the colour itself."""
    red, green, blue = (1 - depth * (1 - part / 255) for part in bytes.fromhex(colour[1:]))
    return red, green, blue


def ratio_axis(ax: Axes, ratios: tuple[float, float], odds: float) -> tuple[float, float]:
    """Set a log axis of fn_to_fp around these fp_to_fn, mark them, and return its ends."""
    least, greatest = (1 / x if x else float("inf") for x in reversed(ratios))
    anchors = [x for x in (least, greatest) if 0 < x < float("inf")]
    if len(anchors) < 2:  # an open range: cover the costs at which the classes weigh alike
        anchors += [odds / _RATIO_MARGIN, odds * _RATIO_MARGIN]
    left, right = min(anchors) / _RATIO_MARGIN, max(anchors) * _RATIO_MARGIN
    ax.set(xscale="log", xlim=(left, right))
    ax.xaxis.set_major_formatter("{x:g}")
    if least == greatest:
        mark_costs(ax, min(max(least, left), right))
    elif least > left or greatest < right:
        span = max(least, left), min(greatest, right)
        ax.axvspan(*span, color=tint(COSTS, 0.35), zorder=0, label="Assumed costs")
    return left, right


def mark_costs(ax: Axes, x: float, label: str = "Assumed costs") -> None:
    """Draw a vertical line at the scenario's costs."""
    ax.axvline(x, color=COSTS, linewidth=3, zorder=1, label=label)


def expect_result(value: object, kind: type[_T], maker: str) -> _T:
    """Return the value, or raise TypeError unless it is the result of the function ``maker``."""
    if not isinstance(value, kind):
        raise TypeError(f"This picture needs what {maker}() returns, not a {type(value).__name__}.")
    return value


def named_results(results: Any, kind: type[_T], maker: str) -> list[tuple[Any, _T, dict[str, Any]]]:
    """Return the name, the result and the line style of one result, or of each in a mapping."""
    if not isinstance(results, Mapping):
        return [("The model", expect_result(results, kind, maker), {"color": INK})]
    if not results:
        raise ValueError(f"This picture needs one or more results of {maker}().")
    looks = model_looks(results)
    return [(name, expect_result(x, kind, maker), looks[name]) for name, x in results.items()]


def scenario_with_both_classes(sweep: Sweep) -> ResolvedScenario:
    """Return a sweep's resolved scenario, and refuse rows of only one class."""
    scenario = expect_result(sweep, Sweep, "sweep")._resolved
    if not scenario.has_both_classes:
        raise ValueError("y_true holds only one class. This picture needs both.")
    return scenario


def shared_scenario(sweeps: Sequence[Sweep]) -> ResolvedScenario:
    """Return the sweeps' resolved scenario, and refuse sweeps of other rows or scenarios."""
    first, *others = map(scenario_with_both_classes, sweeps)
    same_rows = all(
        math.isclose(x.positives, first.positives) and math.isclose(x.negatives, first.negatives)
        for x in others
    )
    if not same_rows or any(x._scenario != sweeps[0]._scenario for x in sweeps):
        raise ValueError(
            "Models in one picture need sweeps of the same rows, under the same scenario."
        )
    return first


class Mark(NamedTuple):
    """The point that a picture highlights, with its label in the legend."""

    point: OperatingPoint
    label: str


def mark_of(
    sweep: Sweep, recommended: float | None, written: str | None, word: str = "Recommended"
) -> Mark | None:
    """Return a mark for the recommended threshold, or else for the best if one is feasible.

    ``written`` is the threshold's text in a report. It is needed if the sweep lacks some scores.
    """
    threshold = recommended
    if threshold is None:
        if (best := sweep._curve.best_point(sweep._resolved, Criterion.COST)) is None:
            return None
        threshold = best.threshold
    word = "Best" if recommended is None else word
    if threshold == math.inf:
        return Mark(sweep.at(threshold), f"{word}: flag nobody")
    return Mark(
        sweep.at(threshold), f"{word} threshold: {written or threshold_label(sweep, threshold)}"
    )


def mark_best(ax: Axes, sweeps: Sequence[Sweep], x: str, y: str) -> None:
    """Mark each model's best point, with its members ``x`` and ``y`` as the coordinates.

    Flagging nobody has no precision, so on that axis it leaves no mark.
    """
    if marks := [mark for sweep in sweeps if (mark := mark_of(sweep, None, None))]:
        label = marks[0].label if len(sweeps) == 1 else "Each model's best threshold"
        xs, ys = ([getattr(mark.point, name) for mark in marks] for name in (x, y))
        ax.plot(xs, ys, "o", color=CHOSEN, label=label, zorder=3, clip_on=False)


def threshold_label(sweep: Sweep, threshold: float) -> str:
    """Return the shortest text for a threshold that still flags the same rows."""
    if threshold == math.inf:
        return "flag nobody"
    scores = sweep.thresholds
    below = bisect.bisect_right(range(len(scores)), -threshold, key=lambda i: -scores[i])
    return format_threshold(threshold, scores[below] if below < len(scores) else -math.inf)


def thin_path(size: int, distance: Callable[[int], float]) -> Array:
    """Return the indices of enough points to draw a long path.

    Marks are spaced evenly along the path, and both ends of each step that passes one are kept.
    ``distance`` gives how far along each point is, and must never fall.
    """
    if size <= 4 * _STEPS:
        return np.arange(size)
    marks = np.linspace(distance(0), distance(size - 1), _STEPS).tolist()
    after = np.array([bisect.bisect_left(range(size), mark, key=distance) for mark in marks])
    return np.unique(np.concatenate([after - 1, after, [size - 1]]).clip(0, size - 1))


def distance_along(values: Floats) -> Floats:
    """Return the distance covered up to each value.

    It never falls, though the values may: under an alerting rule, TP and FP can.
    """
    return np.cumsum(np.abs(np.diff(values, prepend=values[:1])))


def slice_starts(thresholds: Floats) -> Array:
    """Cut falling thresholds into slices, and return the index at which each starts.

    A slice is narrow in both its scores and its share of the rows, so it also suits a log axis.
    """
    by_score = thin_path(len(thresholds), lambda i: -thresholds[i] / 2)  # halved against overflow
    return np.union1d(by_score, np.linspace(0, len(thresholds) - 1, _STEPS).astype(np.intp))


def slice_extremes(values: Floats, starts: Array) -> Array:
    """Return the indices of the first, least, greatest and last value of each slice."""
    if len(starts) == len(values):
        return starts
    ends = np.append(starts[1:], len(values))
    picks = [starts, ends - 1]
    for find in (np.argmin, np.argmax):
        picks.append(starts + [find(values[a:b]) for a, b in zip(starts, ends, strict=True)])
    return np.unique(np.concatenate(picks))
