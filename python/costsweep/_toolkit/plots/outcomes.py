"""Pictures of what came of scores and alerts: reliability, lead times and monitoring."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from costsweep._core import papers
from costsweep._core.docstrings import documented
from costsweep._core.engine import LIMITS
from costsweep._core.nouns import NOUNS
from costsweep._toolkit.calibration import Calibration
from costsweep._toolkit.plots import style
from costsweep._toolkit.plots.layout import finish, label_of
from costsweep._toolkit.policies.held_out import HeldOut
from costsweep._toolkit.policies.monitoring import Monitoring

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LARGEST_DOT = 400  # square points, for a step that holds all the rows

_UNITS = {"days": "D", "hours": "h", "minutes": "m", "seconds": "s"}

MEASURES = {
    "alert_rate": "Share of cases flagged",
    "candidate_rate": "Share of cases that reach the threshold",
    "precision": "Share of alerts that are real",
    "recall": "Share of real cases found",
    "total_saving": "Saved, against flagging nobody",
}
_MOST_TICKS = 6


@documented(papers.CORP)
def reliability(
    calibrations: Calibration | Mapping[Any, Calibration], *, ax: Axes | None = None
) -> Axes:
    """Plot the risk at each score. A dot's area is the share of the rows in its step.

    Parameters
    ----------
    calibrations : Calibration, or a mapping of them by name
        The diagonal is drawn if all their scores are probabilities.
    $ax

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> reliability(calibration([1, 0, 1, 0], [0.9, 0.8, 0.7, 0.1])).get_ylabel()
    'Share that are real cases'
    """
    named = style.named_results(calibrations, Calibration, "calibration")
    ax = style.axes(ax, "Score", NOUNS.fill("Share that are real cases"))
    lines, reach = [], 0.0
    for label, calibration, look in named:
        least, risks = map(np.array, calibration._risks[:2])
        ends = np.append(calibration._greatest_score, least)
        lines += ax.plot(ends.repeat(2)[1:-1], risks.repeat(2), label=label_of(label), **look)
        middles, areas = ends[:-1] / 2 + ends[1:] / 2, _LARGEST_DOT * np.array(calibration._shares)
        ax.scatter(middles, risks, s=areas, color=look["color"], lw=0, clip_on=False)
        reach = max(reach, calibration._greatest_score, risks[0])
    if not any(np.isnan(calibration.brier) for _, calibration, _ in named):
        ax.plot([0, reach], [0, reach], ":", color=style.INK, lw=1, label="Perfectly calibrated")
    return finish(ax, models=lines)


@documented()
def lead_times(held_out: HeldOut, *, ax: Axes | None = None) -> Axes:
    """Plot the share of real episodes caught at least so long before their last real row.

    Parameters
    ----------
    held_out : HeldOut
        What `Policy.evaluate` returns, under a scenario with episodes.
    $ax

    Returns
    -------
    Axes
        The axes that were drawn on.

    Examples
    --------
    >>> policy = Policy.at(0.5, Scenario(time="hour", episode="stay"))
    >>> rows = {"hour": [0, 1, 2, 0], "stay": ["A", "A", "A", "B"]}
    >>> outcome = policy.evaluate([0, 1, 1, 0], [0.1, 0.6, 0.9, 0.2], cost_data=rows)
    >>> lead_times(outcome).get_xlabel()
    "Lead time, in the units of 'hour'"
    """
    episodes = style.expect_result(held_out, HeldOut, "Policy.evaluate")._episodes
    if episodes is None or not (rule := held_out._rule):
        raise ValueError("Lead times need episodes. Give the scenario episode and time.")
    caught, point = episodes.caught, held_out.point
    if not len(leads := caught.lead_time):
        raise ValueError("The policy caught no episode, so there are no lead times.")
    unit = f"the units of {rule.time!r}".replace("$", r"\$")
    if leads.dtype.kind == "m":
        sizes = {name: np.timedelta64(1, code) for name, code in _UNITS.items()}  # type: ignore[call-overload]
        unit = next((name for name, size in sizes.items() if leads.max() >= 3 * size), "seconds")
        leads = leads / sizes[unit]
    ax = style.axes(ax, f"Lead time, in {unit}", NOUNS.fill("Share of real episodes"))
    times, places = np.unique(leads, return_inverse=True)
    shares = np.bincount(places, caught.weight)[::-1].cumsum()[::-1] / (point.tp + point.fn)
    corners = [0, *times, times[-1]], [shares[0], *shares, 0]
    ax.plot(*corners, drawstyle="steps-pre", color=style.INK, label="Caught at least this early")
    ax.fill_between(*corners, step="pre", color=style.MODELS[0], alpha=0.3, lw=0)
    ax.set(ylim=(0, 1.01))
    return finish(ax)


def draw_groups(monitoring: Monitoring, measure: str, by: str, *, ax: Axes | None = None) -> Axes:
    """Plot one of `MEASURES` for each monitored group, with its range, its forecast and any limit.

    ``by`` labels the axis of the groups.
    """
    parts = list(monitoring.groups.values())
    if measure in ("alert_rate", "candidate_rate"):
        counts = (x.alerts if measure == "alert_rate" else x._tally.use.candidates for x in parts)
        rates = [count / x._cases for count, x in zip(counts, parts, strict=True)]
        value = low = high = np.array(rates)
    else:
        columns = monitoring.columns()
        value, low, high = (columns[measure + x][1:] for x in ("", "_low", "_high"))
    if measure == "recall":  # an audit that found nothing supports a bound, and no estimate
        value = np.where((value == 1) & (low < 1), np.nan, value)
    ax = style.axes(ax, str(label_of(by)), NOUNS.fill(MEASURES[measure]))
    places, colour = np.arange(len(value)), style.MODELS[0]
    _draw_forecast(ax, parts, measure)
    if np.any(high > low):
        width = min(8, 150 / len(places))
        ax.vlines(places, low, high, colour, lw=width, alpha=0.35, label="Range")
    if not np.isnan(value).all():
        kind = "Estimate" if np.any((high > low) & ~np.isnan(value)) else "Exact"
        ax.plot(places, value, "o", color=colour, ms=min(5, 1 + 150 / len(places)), label=kind)
    shares = [x for name, x in monitoring._terms.limits.items() if LIMITS[name].measure == measure]
    if shares:
        ax.axhline(min(shares), color=style.INK, linestyle="--", lw=1, label="Limit")
    ticks = places[:: -(-len(places) // _MOST_TICKS)]
    names = [str(label_of(name)) for name in monitoring.groups]
    ax.set_xticks(ticks, [names[i] for i in ticks], rotation=30, ha="right")
    ax.set_xlim(-0.5, len(places) - 0.5)
    ax.axhline(0, color=style.RULED_OUT, lw=1, zorder=0)
    ax.yaxis.set_major_formatter(
        "{x:,.10g}" if measure == "total_saving" else lambda x, _: f"{100 * x:.4g}%"
    )
    return finish(ax)


def _draw_forecast(ax: Axes, parts: list[Monitoring], measure: str) -> None:
    """Draw each group's forecast, and the band within which a figure agrees with it."""
    figure = measure.removeprefix("total_")
    bands = [
        (i, x._bands[figure], x._cases if figure == "saving" else 1)
        for i, x in enumerate(parts)
        if figure in x._bands
    ]
    if not bands:
        return
    places = np.array([i for i, _, _ in bands])
    low, forecast, high = np.array([np.multiply(band[:3], size) for _, band, size in bands]).T
    ax.bar(
        places,
        high - low,
        1,
        low,
        color=style.RULED_OUT,
        alpha=0.4,
        lw=0,
        zorder=0,
        label="As forecast",
    )
    ax.hlines(forecast, places - 0.5, places + 0.5, style.INK, lw=1)
    ax.use_sticky_edges = False
