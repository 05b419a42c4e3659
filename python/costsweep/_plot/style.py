"""What all the pictures share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeVar

from costsweep._display.tables import printable
from costsweep._engine import ResolvedScenario
from costsweep._measure.sweep import Sweep
from costsweep._support.imports import import_extra

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_T = TypeVar("_T")

# Okabe and Ito's colours, which stay distinct under each kind of colour blindness.
BLUE, RED, SKY, BLACK = "#0072B2", "#D55E00", "#56B4E9", "#000000"
COLOURS = (BLUE, RED, "#009E73", "#CC79A7", "#E69F00", SKY, BLACK)
GREY, PALE = "#777777", "#E4E4E4"
DASHES = ("-", "--", "-.", ":")

# What each picture shows, for a reader who knows nothing of classifiers.
CAPTIONS = {
    "best_threshold": (
        "How the best threshold moves if a miss costs more or less than assumed, beside three "
        "common rules that ignore costs. Yellow marks the assumed costs."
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
    "lesser_area": (
        "How much of what the limits allow the model beats, as the costs vary: higher is better. "
        "Yellow marks the assumed costs."
    ),
    "mean_ranks": (
        "Each model's mean place over the data sets, where 1 is best. A hollow dot could differ "
        "from the baseline by chance."
    ),
    "roc": (
        "Real cases found, against false alarms: up and to the left is better. Red marks the "
        "chosen threshold, and anything in grey is ruled out by the limits."
    ),
}

RATIO_LABEL = "Cost of a miss, in false alarms (fn_to_fp)"
# A cost ratio's axis reaches this factor beyond the scenario's costs.
_RATIO_MARGIN = 10


def axes(ax: Axes | None, x_label: str, y_label: str) -> Axes:
    if ax is None:
        ax = import_extra("matplotlib.pyplot", "plot").subplots(layout="constrained")[1]
    ax.set(xlabel=x_label, ylabel=y_label)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def line_style(index: int) -> dict[str, Any]:
    turn, colour = divmod(index, len(COLOURS))
    return {"color": COLOURS[colour], "linestyle": DASHES[turn % len(DASHES)]}


def tint(colour: str, depth: float) -> tuple[float, float, float]:
    """From white, at a depth of 0, to the colour itself."""
    red, green, blue = (1 - depth * (1 - part / 255) for part in bytes.fromhex(colour[1:]))
    return red, green, blue


def label_of(name: object) -> str:
    """Matplotlib would read dollars as mathematics, and hide a name that starts with _."""
    text = printable(name).replace("$", r"\$")
    return f" {text}" if text.startswith("_") else text


def legend(ax: Axes, handles: list[Any] | None = None) -> None:
    """Under the axes, where it hides no data."""
    handles = handles or ax.get_legend_handles_labels()[0]
    drop = import_extra("matplotlib.transforms", "plot").offset_copy(
        ax.transAxes, ax.get_figure(root=True), y=-32, units="points"
    )
    place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": drop}
    ax.legend(handles=handles, ncols=2, frameon=False, fontsize="small", **place)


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
        ax.axvline(min(max(least, left), right), color=GREY, linewidth=1, label="The costs")
    elif least > left or greatest < right:
        ax.axvspan(max(least, left), min(greatest, right), color=PALE, label="Range of costs")
    return left, right


def expect(value: object, kind: type[_T], maker: str) -> _T:
    if not isinstance(value, kind):
        raise TypeError(f"This picture needs what {maker}() returns, not a {type(value).__name__}.")
    return value


def scenario_with_both_classes(sweep: Sweep) -> ResolvedScenario:
    scenario = expect(sweep, Sweep, "sweep")._resolved
    if not scenario.has_both_classes:
        raise ValueError("y_true holds only one class. This picture needs both.")
    return scenario
