"""What each command's report holds."""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from importlib import resources
from typing import Any, NamedTuple

import costsweep as cs
from costsweep import plot
from costsweep._cli.report import words
from costsweep._cli.report.words import Origin
from costsweep._display.numbers import format_share, format_value
from costsweep._display.tables import Block, Grid, as_html
from costsweep._support.imports import import_extra

_CAPTIONS: dict[Callable[..., Any], str] = {
    plot.cost_by_threshold: (
        "What each threshold would cost. Lower is better, and thresholds in grey break a limit."
    ),
    plot.best_threshold: (
        "How the best threshold moves if a miss costs more or less than assumed, beside three "
        "common rules that ignore costs."
    ),
    plot.roc: (
        "Real cases found, against false alarms. The limits allow the shaded region, and the "
        "model beats all of its blue part."
    ),
    plot.cost_curves: (
        "Each model's cost, if a miss costs more or less than assumed. The strip has the colour "
        "of the cheapest."
    ),
    plot.differences: (
        "How far each model is from the baseline. A line that crosses 0 could be chance."
    ),
}
_OF_ONE_MODEL = (plot.cost_by_threshold, plot.best_threshold, plot.roc)


class Picture(NamedTuple):
    address: str
    caption: str


def of_evaluation(
    model: str, result: cs.Evaluation, sweep: cs.Sweep, origin: Origin, whole: bool
) -> str:
    """Unless ``whole``, the sweep has only the hulls' thresholds, enough for ROC space."""
    return _page(
        title=f"Which threshold for \u201c{model}\u201d?",
        rule=words.rule(model, result.best),
        sentences=words.outcome(result.best, sweep),
        blocks=[_measures(result.best, result)],
        terms=("partial_voros", "auc", "accuracy", "precision"),
        pictures=_pictures(sweep, _OF_ONE_MODEL if whole else [plot.roc]),
        assumptions=[*words.assumptions(sweep, origin), words.OPTIMISM],
    )


def of_comparison(result: cs.Comparison, sweep: cs.Sweep, origin: Origin) -> str:
    """``sweep`` is the best model's."""
    best = result.best[0]
    if len(result.model) > 1:
        whose = f" This is for \u201c{result.model[0]}\u201d."
        pictures = _pictures(result, [plot.cost_curves, plot.differences])
        pictures += _pictures(sweep, [plot.cost_by_threshold, plot.roc], whose)
    else:
        pictures = _pictures(sweep, _OF_ONE_MODEL)
    return _page(
        title="Which model, at which threshold?",
        rule=words.rule(result.model[0], best),
        sentences=[*words.certainty(result), *words.outcome(best, sweep)],
        blocks=result._blocks(),
        terms=(result.metric, "auc", "regret", "accuracy", "precision"),
        pictures=pictures,
        assumptions=[*words.assumptions(sweep, origin), words.OPTIMISM],
    )


def of_policy(
    policy: cs.Policy, outcome: cs.HeldOut, sweep: cs.Sweep, origin: Origin, test: str | None
) -> str:
    """``sweep`` is of the validation rows, and ``outcome`` of the test rows if there are any."""
    tested = (
        "The threshold was chosen on those cases, which the pictures show. The recommendation and "
        "the table give its outcome on separate test cases."
    )
    return _page(
        title="Which model, at which threshold?",
        rule=words.rule(policy.model, outcome.point),
        sentences=outcome._sentences()[1:],
        blocks=[_measures(outcome.point)],
        terms=("accuracy", "precision"),
        pictures=_pictures(sweep, _OF_ONE_MODEL),
        assumptions=[*words.assumptions(sweep, origin), words.OPTIMISM if test is None else tested],
    )


def _measures(point: cs.OperatingPoint | None, result: cs.Evaluation | None = None) -> Grid:
    rows = {}
    if point is not None:
        rows = {
            "Threshold": repr(point.threshold),
            "Cases flagged": format_share(point.alert_rate),
            "Precision": format_share(point.precision),
            "Recall": format_share(point.recall),
            "Weighted accuracy": format_value(point.weighted_accuracy),
        }
        if point.cost is not None:
            rows["Cost of a case"] = format_value(point.cost, money=True)
            rows["Cost of all the cases"] = format_value(point.total_cost, money=True)
    if result is not None:
        rows |= {
            "Partial VOROS": format_value(result.partial_voros),
            "AUC": format_value(result.auc),
        }
    return Grid(("Measure", "Value"), list(rows.items()))


def _pictures(result: Any, kinds: Sequence[Callable[..., Any]], remark: str = "") -> list[Picture]:
    drawn = ((_draw(draw, result), _CAPTIONS[draw] + remark) for draw in kinds)
    return [Picture(address, caption) for address, caption in drawn if address]


def _draw(draw: Callable[..., Any], result: Any) -> str | None:
    """An SVG in a data address, where it can run nothing. None if the rows allow no picture."""
    matplotlib = import_extra("matplotlib", "cli")
    figure = import_extra("matplotlib.figure", "cli").Figure((5.2, 4.6), layout="constrained")
    # The browser sets the text, so letters that Matplotlib's font lacks do no harm.
    settings = {"svg.fonttype": "none", "svg.hashsalt": "costsweep", "text.usetex": False}
    svg, no_metadata = io.BytesIO(), dict.fromkeys(("Date", "Creator", "Format", "Type"))
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            draw(result, ax=figure.subplots())
            figure.savefig(svg, format="svg", bbox_inches="tight", metadata=no_metadata)
        except (ValueError, OverflowError):
            return None
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def _page(*, blocks: Sequence[Block], terms: Sequence[str], **parts: Any) -> str:
    template = resources.files(__package__).joinpath("page.html").read_text("utf-8")
    environment = import_extra("jinja2", "cli").Environment(autoescape=True, trim_blocks=True)
    meanings = [words.MEANINGS[term] for term in dict.fromkeys(terms) if term in words.MEANINGS]
    page: str = environment.from_string(template).render(
        tables=as_html(blocks), meanings=meanings, version=cs.__version__, **parts
    )
    return page
