"""Pictures of results. Needs Matplotlib, which the ``plot`` extra installs.

Each function draws on ``ax``, or on a new figure, and returns the axes.
"""

from costsweep._toolkit.plots.comparisons import cost_curves, differences, limit_map, mean_ranks
from costsweep._toolkit.plots.curves import lesser_area, precision_recall, roc
from costsweep._toolkit.plots.outcomes import lead_times, reliability
from costsweep._toolkit.plots.thresholds import best_threshold, cost_by_threshold, decision_curve

__all__ = [
    "best_threshold",
    "cost_by_threshold",
    "cost_curves",
    "decision_curve",
    "differences",
    "lead_times",
    "lesser_area",
    "limit_map",
    "mean_ranks",
    "precision_recall",
    "reliability",
    "roc",
]
