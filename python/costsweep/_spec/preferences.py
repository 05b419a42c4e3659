"""Costs from a ranking of example outcomes."""

import itertools
from typing import Any

import numpy as np

from costsweep._spec.scalars import SLACK, as_share


def weights_that_explain(points: Any, prevalence: float) -> tuple[float, float]:
    """The interval of w over which each (FPR, TPR) has a WA no greater than the next one's."""
    prevalence = as_share(prevalence, "prevalence", ends=False)
    low, high = 0.0, 1.0
    low_reason = high_reason = ""
    for worse, better in itertools.pairwise(_as_outcomes(points)):
        # The better one must satisfy w * hits >= (1 - w) * alarms.
        alarms = (1 - prevalence) * (better[0] - worse[0])
        hits = prevalence * (better[1] - worse[1])
        reason = f"putting {better} above {worse}"
        if hits < 0 < alarms:
            raise ValueError(
                f"No costs explain {reason}: it has more false alarms and more misses. "
                "Give (FPR, TPR) pairs, worst first."
            )
        if alarms > 0 and (bound := alarms / (alarms + hits)) > low:
            low, low_reason = bound, reason
        if hits < 0 and (bound := alarms / (alarms + hits)) < high:
            high, high_reason = bound, reason
    if low > high + SLACK:
        raise ValueError(
            f"The ranking contradicts itself: {low_reason} needs a weight of at least {low:.6g}, "
            f"but {high_reason} needs at most {high:.6g}. Reconsider one of them."
        )
    return min(low, high), high


def _as_outcomes(points: Any) -> list[tuple[float, float]]:
    table = np.asarray(points, dtype=object)
    if table.ndim != 2 or table.shape[1] != 2 or len(table) < 2:
        raise ValueError("points must hold at least two (FPR, TPR) pairs, worst first.")
    return [(as_share(fpr, "each FPR"), as_share(tpr, "each TPR")) for fpr, tpr in table]
