"""The report's pictures, as text that a page can hold."""

import base64
import functools
import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import costsweep as cs
from costsweep import plot
from costsweep._app.errors import import_extra
from costsweep._app.report.sample import Sample
from costsweep._core.formatting import format_threshold
from costsweep._core.nouns import NOUNS
from costsweep._toolkit import presentation

_OF_A_MODEL: dict[str, Callable[..., Any]] = {
    "cost_by_threshold": presentation.draw_cost_by_threshold,
    "best_threshold": presentation.draw_best_threshold,
    "roc": presentation.draw_roc,
}
ALL = tuple(_OF_A_MODEL)
_FOR_EVERYBODY = "cost_by_threshold", "lead_times", "differences"


class Picture(NamedTuple):
    """An image's data address, and the words under it."""

    address: str
    caption: str
    is_technical: bool = False  # and so belongs in the folded appendix


def of_model(
    sample: Sample,
    min_cases: int,
    threshold: float | None,
    next_lower: float,
    names: Sequence[str],
    remark: str = "",
    *,
    failed: bool = False,
    **options: Any,
) -> list[Picture]:
    """Draw the named pictures of a model. Each marks ``threshold``, written as on the page."""
    mark: dict[str, Any] = {"recommended": threshold, **options}
    if threshold is not None:
        mark["written"] = format_threshold(threshold, next_lower) + " (failed its test)" * failed
    sweeps = dict.fromkeys(names, sample.sweep)
    if sample.pooled and min_cases > 1:
        # The steps of a curve would give each row's own cost, and in ROC space its own weight.
        revealing = ["cost_by_threshold", *["roc"] * (sample.origin.weight is not None)]
        pooled = sample.pooled(threshold, min_cases)
        sweeps |= {name: pooled for name in revealing if name in sweeps}
    drawings = {x: functools.partial(_OF_A_MODEL[x], sweep, **mark) for x, sweep in sweeps.items()}
    return _pictures(drawings, remark)


def of_calibration(calibration: cs.Calibration) -> list[Picture]:
    """Draw the reliability diagram."""
    return _pictures({"reliability": functools.partial(plot.reliability, calibration)}, "")


def of_lead_times(sample: Sample, threshold: float | None) -> list[Picture]:
    """Draw the lead times, if there are episodes."""
    if sample.by_episode is None or threshold is None:
        return []
    draw = functools.partial(plot.lead_times, sample.by_episode(threshold))
    return _pictures({"lead_times": draw}, f" This is from {sample.origin.name}.")


def of_limits(winners: cs.LimitMap, stated: tuple[float, float]) -> list[Picture]:
    """Draw which model wins near the stated limits."""
    return _pictures(
        {"limit_map": functools.partial(presentation.draw_limit_map, winners, stated=stated)}, ""
    )


def of_models(result: cs.Comparison) -> list[Picture]:
    """Draw the models' cost curves, and their differences from the baseline."""
    kinds = (plot.cost_curves, plot.differences)
    return _pictures({draw.__name__: functools.partial(draw, result) for draw in kinds}, "")


def of_groups(monitoring: cs.Monitoring, by: str, has_budget: bool) -> list[Picture]:
    """Draw each measure of a policy in use, from group to group."""
    drawn = (
        (_draw(functools.partial(presentation.draw_groups, monitoring, measure, by)), words)
        for measure, words in presentation.MEASURES.items()
        if (measure != "total_saving" or monitoring.total_saving)
        and (measure != "candidate_rate" or has_budget)
    )
    return [
        Picture(x, f"{NOUNS.fill(words)}, for each \u201c{by}\u201d.") for x, words in drawn if x
    ]


def _pictures(drawings: Mapping[str, Callable[..., Any]], remark: str) -> list[Picture]:
    return [
        Picture(
            address, NOUNS.fill(presentation.CAPTIONS[name]) + remark, name not in _FOR_EVERYBODY
        )
        for name, draw in drawings.items()
        if (address := _draw(draw))
    ]


def _draw(draw: Callable[..., Any]) -> str | None:
    """Return an SVG in a data address, where it can run nothing, or None if it cannot be drawn."""
    matplotlib = import_extra("matplotlib", "cli")
    figure = import_extra("matplotlib.figure", "cli").Figure((5.2, 4.6), layout="constrained")
    # The browser sets the text, so letters that Matplotlib's font lacks do no harm.
    settings = {"svg.fonttype": "none", "svg.hashsalt": "costsweep", "text.usetex": False}
    svg, no_metadata = io.BytesIO(), dict.fromkeys(("Date", "Creator", "Format", "Type"))
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            draw(ax=figure.subplots())
            figure.savefig(svg, format="svg", bbox_inches="tight", metadata=no_metadata)
        except (ValueError, OverflowError):
            return None
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
