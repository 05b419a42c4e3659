"""A policy in use, from each group to the next."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from costsweep._decide.monitoring import Monitoring
from costsweep._decide.watch import ALERTS, AUDITED, OTHERS
from costsweep._engine import LIMITS
from costsweep._plot import style
from costsweep._plot.labels import label_of
from costsweep._plot.layout import finish

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MEASURES = {
    "alert_rate": "Share of cases flagged",
    "precision": "Share of alerts that are real",
    "recall": "Share of real cases found",
    "total_saving": "Saved, against flagging nobody",
}
_MOST_TICKS = 6


def draw_groups(found: Monitoring, measure: str, by: str, *, ax: Axes | None = None) -> Axes:
    if measure == "alert_rate":
        rates = [x.alerts / x._known.size(OTHERS, AUDITED, ALERTS) for x in found.groups.values()]
        value = low = high = np.array(rates)
    else:
        columns = found.columns()
        value, low, high = (columns[measure + x][1:] for x in ("", "_low", "_high"))
    if measure == "recall":  # an audit that found nothing supports a bound, and no estimate
        value = np.where((value == 1) & (low < 1), np.nan, value)
    ax = style.axes(ax, str(label_of(by)), MEASURES[measure])
    places, colour = np.arange(len(value)), style.MODELS[0]
    if np.any(high > low):
        width = min(8, 150 / len(places))
        ax.vlines(places, low, high, colour, lw=width, alpha=0.35, label="Range")
    if not np.isnan(value).all():
        kind = "Estimate" if np.any((high > low) & ~np.isnan(value)) else "Exact"
        ax.plot(places, value, "o", color=colour, ms=min(5, 1 + 150 / len(places)), label=kind)
    shares = [x for name, x in found._terms.limits.items() if LIMITS[name].measure == measure]
    if shares:
        ax.axhline(min(shares), color=style.INK, linestyle="--", lw=1, label="Limit")
    ticks = places[:: -(-len(places) // _MOST_TICKS)]
    names = [str(label_of(name)) for name in found.groups]
    ax.set_xticks(ticks, [names[i] for i in ticks], rotation=30, ha="right")
    ax.set_xlim(-0.5, len(places) - 0.5)
    ax.axhline(0, color=style.RULED_OUT, lw=1, zorder=0)
    ax.yaxis.set_major_formatter(
        "{x:,.10g}" if measure == "total_saving" else lambda x, _: f"{100 * x:.4g}%"
    )
    return finish(ax)
