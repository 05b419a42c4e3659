"""Choose a binary classifier and its threshold from what mistakes cost.

Start with `evaluate`, which takes labels, scores and a `Scenario`.
"""

from costsweep._measure.evaluation import Evaluation
from costsweep._measure.functions import best_point, evaluate, operating_point, sweep
from costsweep._measure.point import OperatingPoint
from costsweep._measure.scores import (
    average_precision_score,
    partial_voros_score,
    roc_auc_score,
    voros_score,
    weighted_accuracy_score,
)
from costsweep._measure.sweep import Sweep
from costsweep._spec.cost_range import CostRange
from costsweep._spec.costs import Costs
from costsweep._spec.errors import InfeasibleError, UndefinedMetricWarning
from costsweep._spec.scenario import Scenario

__version__ = "0.1.0"

__all__ = [
    "CostRange",
    "Costs",
    "Evaluation",
    "InfeasibleError",
    "OperatingPoint",
    "Scenario",
    "Sweep",
    "UndefinedMetricWarning",
    "average_precision_score",
    "best_point",
    "evaluate",
    "operating_point",
    "partial_voros_score",
    "roc_auc_score",
    "sweep",
    "voros_score",
    "weighted_accuracy_score",
]
