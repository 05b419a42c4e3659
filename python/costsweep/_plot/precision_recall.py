"""Precision against recall, with the limits."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from costsweep._engine import ResolvedScenario
from costsweep._measure.sweep import Sweep
from costsweep._plot import style
from costsweep._plot.labels import label_of
from costsweep._plot.layout import finish
from costsweep._plot.marks import mark_best
from costsweep._plot.thinning import extremes, slices_of, travelled
from costsweep._support import papers
from costsweep._support.docstrings import documented

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@documented(papers.PRECISION_RECALL)
def precision_recall(sweeps: Sweep | Mapping[Any, Sweep], *, ax: Axes | None = None) -> Axes:
    """Precision against recall, with each best threshold marked and what breaks a limit in grey.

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
    named = style.by_name(sweeps, Sweep, "sweep")
    scenario = style.shared_scenario([sweep for _, sweep, _ in named])
    ax = style.axes(ax, "Recall", "Precision")
    ax.set(xlim=(-0.01, 1.01), ylim=(0, 1.01))
    mark_best(ax, [sweep for _, sweep, _ in named], "recall", "precision")
    _grey_out(ax, scenario)
    lines = []
    for name, sweep, look in named:
        recall, precision = sweep.metric("recall")[1:], sweep.metric("precision")[1:]
        shown = extremes(precision, slices_of(-travelled(recall))) if len(recall) else slice(None)
        # As in average precision, each threshold's precision holds over the recall that it adds.
        x, y = np.append(0, recall[shown]), np.append(precision[:1], precision[shown])
        lines += ax.plot(
            x[: len(y)], y, drawstyle="steps-pre", lw=1.2, label=label_of(name), **look
        )
    if named[0][1]._scenario.episode is None:  # or chance would depend on the episodes' lengths
        share = scenario.positives / scenario.size
        ax.axhline(share, color=style.INK, lw=1, linestyle=":", label="Flagging at random")
    return finish(ax, models=lines)


def _grey_out(ax: Axes, scenario: ResolvedScenario) -> None:
    """The limits set a least precision at each recall."""
    limits = scenario.limits
    recall = np.union1d(np.geomspace(1e-6, 1, 600), np.linspace(1e-6, 1, 600))
    recall = np.union1d(recall, np.nextafter(limits["min_recall"], [0, 1]).clip(1e-6, 1))
    fpr = np.full(len(recall), limits["max_fpr"] if limits["max_fpr"] < 1 else np.inf)
    alerts = min(limits["max_alerts"], limits["max_alert_rate"] * scenario.size, scenario.capacity)
    for end in scenario.at_ends:
        found, negatives = recall * end.positives, end.negatives or 1
        if limits["min_precision"]:
            fpr = np.minimum(fpr, found * (1 / limits["min_precision"] - 1) / negatives)
        if alerts < scenario.size:
            fpr = np.minimum(fpr, np.maximum(alerts - found, 0) / negatives)
    found = recall * (scenario.positives or 1)
    least = found / (found + fpr * (scenario.negatives or 1))
    least[recall < limits["min_recall"]] = 1
    if least.any():
        ax.fill_between(recall, least, color=style.RULED_OUT, lw=0, label="Breaks a limit")
