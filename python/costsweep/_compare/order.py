"""The models in a comparison, and their order."""

import itertools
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


def as_losses(values: Floats, metric: str) -> Floats:
    """Lower is better, and values that differ only by rounding become the same."""
    losses = -values if METRICS[metric].greater_is_better else values.copy()
    order = np.argsort(losses)
    for better, worse in itertools.pairwise(order):
        if np.isclose(losses[worse], losses[better], rtol=TOLERANCE, atol=0):
            losses[worse] = losses[better]
    return losses
