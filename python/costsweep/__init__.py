"""Choose a binary classifier and its threshold from what mistakes cost.

Start with `evaluate`, which takes labels, scores and a `Scenario`. `select` freezes a choice.
"""

from costsweep._core.errors import InfeasibleError, UndefinedMetricWarning
from costsweep._core.measures.evaluation import Evaluation
from costsweep._core.measures.functions import best_point, evaluate, operating_point, sweep
from costsweep._core.measures.metrics import Evaluator
from costsweep._core.measures.other_measures import (
    empc_score,
    empcs_score,
    equal_error_rate,
    h_measure_score,
    net_benefit,
)
from costsweep._core.measures.point import OperatingPoint
from costsweep._core.measures.scores import (
    average_precision_score,
    partial_auc_score,
    partial_voros_score,
    roc_auc_score,
    voros_score,
    weighted_accuracy_score,
)
from costsweep._core.measures.sweep import Sweep
from costsweep._core.spec.cost_range import CostRange
from costsweep._core.spec.costs import Costs
from costsweep._core.spec.scenario import Scenario
from costsweep._toolkit.calibration import Calibration, calibration
from costsweep._toolkit.class_weights import Diagnosis, diagnose, reweight
from costsweep._toolkit.comparisons.limit_map import LimitMap, limit_map
from costsweep._toolkit.comparisons.models import Comparison, compare
from costsweep._toolkit.comparisons.policies import PolicyComparison, compare_policies
from costsweep._toolkit.comparisons.significance import DeLongResult, delong_test
from costsweep._toolkit.comparisons.suite import SuiteComparison, compare_suite
from costsweep._toolkit.events import EventLabels, event_labels
from costsweep._toolkit.explorer import Explorer, explore
from costsweep._toolkit.forecast.result import Forecast
from costsweep._toolkit.intervals.bootstrap import bootstrap
from costsweep._toolkit.intervals.interval import Interval
from costsweep._toolkit.migrations import register_old_modules as _register_old_modules
from costsweep._toolkit.policies.actions import Action
from costsweep._toolkit.policies.choose_ladder import action_ladder
from costsweep._toolkit.policies.held_out import HeldOut
from costsweep._toolkit.policies.ladder import Ladder, LadderOutcome
from costsweep._toolkit.policies.monitoring import Monitoring
from costsweep._toolkit.policies.policy import Policy
from costsweep._toolkit.policies.select import select
from costsweep._toolkit.policies.stream import Stream
from costsweep._toolkit.thresholds import bayes_threshold, binormal_threshold

__version__ = "0.1.0"

# Pickles then name these classes by the public module, which will not move.
for _stored in (
    Action,
    Calibration,
    CostRange,
    Costs,
    Forecast,
    Interval,
    Ladder,
    Policy,
    Scenario,
):
    _stored.__module__ = __name__
_register_old_modules()

__all__ = [
    "Action",
    "Calibration",
    "Comparison",
    "CostRange",
    "Costs",
    "DeLongResult",
    "Diagnosis",
    "Evaluation",
    "Evaluator",
    "EventLabels",
    "Explorer",
    "Forecast",
    "HeldOut",
    "InfeasibleError",
    "Interval",
    "Ladder",
    "LadderOutcome",
    "LimitMap",
    "Monitoring",
    "OperatingPoint",
    "Policy",
    "PolicyComparison",
    "Scenario",
    "Stream",
    "SuiteComparison",
    "Sweep",
    "UndefinedMetricWarning",
    "action_ladder",
    "average_precision_score",
    "bayes_threshold",
    "best_point",
    "binormal_threshold",
    "bootstrap",
    "calibration",
    "compare",
    "compare_policies",
    "compare_suite",
    "delong_test",
    "diagnose",
    "empc_score",
    "empcs_score",
    "equal_error_rate",
    "evaluate",
    "event_labels",
    "explore",
    "h_measure_score",
    "limit_map",
    "net_benefit",
    "operating_point",
    "partial_auc_score",
    "partial_voros_score",
    "reweight",
    "roc_auc_score",
    "select",
    "sweep",
    "voros_score",
    "weighted_accuracy_score",
]
