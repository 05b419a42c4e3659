"""Choose a binary classifier and its threshold from what mistakes cost.

Start with `evaluate`, which takes labels, scores and a `Scenario`. `select` freezes a choice.
"""

from costsweep._compare.compare import compare
from costsweep._compare.comparison import Comparison
from costsweep._compare.delong import DeLongResult, delong_test
from costsweep._compare.limit_map import LimitMap, limit_map
from costsweep._compare.policies import compare_policies
from costsweep._compare.policy_comparison import PolicyComparison
from costsweep._compare.suite import compare_suite
from costsweep._compare.suite_comparison import SuiteComparison
from costsweep._decide.action_ladder import action_ladder
from costsweep._decide.actions import Action
from costsweep._decide.calibration import Calibration, calibration
from costsweep._decide.diagnose import Diagnosis, diagnose
from costsweep._decide.held_out import HeldOut
from costsweep._decide.ladder import Ladder
from costsweep._decide.ladder_outcome import LadderOutcome
from costsweep._decide.monitoring import Monitoring
from costsweep._decide.policy import Policy
from costsweep._decide.reweight import reweight
from costsweep._decide.select import select
from costsweep._decide.thresholds import bayes_threshold, binormal_threshold
from costsweep._explore.explore import Explorer, explore
from costsweep._measure.evaluation import Evaluation
from costsweep._measure.evaluator import Evaluator
from costsweep._measure.expected_profit import empc_score, empcs_score
from costsweep._measure.functions import best_point, evaluate, operating_point, sweep
from costsweep._measure.h_measure import h_measure_score
from costsweep._measure.net_benefit import net_benefit
from costsweep._measure.point import OperatingPoint
from costsweep._measure.scores import (
    average_precision_score,
    partial_auc_score,
    partial_voros_score,
    roc_auc_score,
    voros_score,
    weighted_accuracy_score,
)
from costsweep._measure.sweep import Sweep
from costsweep._resample.bootstrap import bootstrap
from costsweep._resample.interval import Interval
from costsweep._spec.cost_range import CostRange
from costsweep._spec.costs import Costs
from costsweep._spec.scenario import Scenario
from costsweep._support.errors import InfeasibleError, UndefinedMetricWarning

__version__ = "0.1.0"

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
    "Explorer",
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
    "evaluate",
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
