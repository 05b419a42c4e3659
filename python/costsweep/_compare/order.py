"""The models in a comparison, and their order."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from costsweep._engine import TOLERANCE
from costsweep._input.columns import Floats
from costsweep._input.models import ModelName, by_model
from costsweep._measure.metrics import METRICS


def named_models(scores: Any) -> dict[ModelName, Any]:
    models = by_model(scores)
    if None in models:
        raise TypeError(
            "scores must hold the models by name, in a mapping or a data frame, such as "
            "{'old': old_scores, 'new': new_scores}."
        )
    return models


def check_baseline(baseline: Any, models: Collection[ModelName]) -> None:
    if baseline is not None and (np.ndim(baseline) or baseline not in models):
        raise ValueError(f"baseline is {baseline!r}, but must be one of the models {list(models)}.")


def as_losses(values: Floats, metric: str, scale: float = 0) -> Floats:
    """Lower is better, and values that differ only by rounding become the same."""
    losses = -values if METRICS[metric].greater_is_better else values
    return merge_ties(losses, round_off(losses, scale))


def round_off(values: Floats, scale: float | Floats) -> Floats:
    """How far values may be out, if they were summed from terms as large as ``scale``."""
    return np.asarray(TOLERANCE * np.maximum(np.where(np.isfinite(values), abs(values), 0), scale))


def merge_ties(values: Floats, slack: Floats) -> Floats:
    """Values that could all be one number, give or take half their slack, become their least.

    It works along the last axis.
    """
    order = np.lexsort((slack, values))
    rising, halves = (np.take_along_axis(x, order, axis=-1) for x in (values, slack / 2))
    least = reach = np.full(values.shape[:-1], -math.inf)
    for i in range(values.shape[-1]):
        value, half = rising[..., i], halves[..., i]
        tied = value - half <= reach
        reach = np.where(tied, np.minimum(reach, value + half), value + half)
        rising[..., i] = least = np.where(tied, least, value)
    merged = np.empty_like(values)
    np.put_along_axis(merged, order, rising, axis=-1)
    return merged
