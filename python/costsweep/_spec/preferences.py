"""Costs from a ranking of example outcomes."""

import itertools
from typing import Any

import numpy as np

from costsweep._support.scalars import ROUNDING, as_share


def weights_that_explain(points: Any, prevalence: float) -> tuple[float, float]:
    """The interval of w over which each (FPR, TPR) has a WA no greater than the next one's."""
    prevalence = as_share(prevalence, "prevalence", ends=False)
    low, high = 0.0, 1.0
    low_reason = high_reason = ""
    for worse, better in itertools.pairwise(_as_outcomes(points)):
        # The better one must satisfy w * more_tp >= (1 - w) * more_fp.
        more_fp = (1 - prevalence) * (better[0] - worse[0])
        more_tp = prevalence * (better[1] - worse[1])
        reason = f"putting {better} above {worse}"
        if more_tp < 0 < more_fp:
            raise ValueError(
                f"No costs explain {reason}: it has more false alarms and more misses. "
                "Give (FPR, TPR) pairs, worst first."
            )
        if more_fp > 0 and (bound := more_fp / (more_fp + more_tp)) > low:
            low, low_reason = bound, reason
        if more_tp < 0 and (bound := more_fp / (more_fp + more_tp)) < high:
            high, high_reason = bound, reason
    if low > high + ROUNDING:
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
