"""The interface to the kernel. No other package imports `costsweep._kernel`.

`Rows` turn scores into a `ConfusionCurve`. `resolve` applies a scenario to the curve's totals, and
the curve answers queries under that resolved scenario. `_kernel.pyi` describes the kernel's types.
"""

from costsweep import _kernel
from costsweep._core.engine.alerts import RuleOnRows, check_local_times, read_columns
from costsweep._core.engine.groups import Groups, as_groups, match_groups
from costsweep._core.engine.log import raise_alerts
from costsweep._core.engine.rows import Goal, Rows, check_weight, curve_under
from costsweep._core.engine.running import RunningRule
from costsweep._core.engine.scenario import (
    kernel_scenario,
    limits_of,
    ratio_distribution,
    ratio_support,
    resolve,
)
from costsweep._core.messages import from_kernel
from costsweep._kernel import (
    FOLDS_A_DEAL,
    LIMITS,
    TOLERANCE,
    BadValue,
    ConfusionCurve,
    CostCurve,
    CostDistribution,
    CostSpread,
    Criterion,
    CrossFit,
    DealtRows,
    Folds,
    GroupedRows,
    HeldOutPath,
    Labels,
    Measure,
    Metric,
    OtherFolds,
    PartialSummary,
    Partition,
    Point,
    PointMember,
    ResampledCurves,
    ResampledModel,
    Resampler,
    ResolvedScenario,
    RiskSteps,
    Rival,
    SamplingUnits,
    ScoredRows,
    Standings,
    Table,
    Targets,
    Thresholds,
    Totals,
    TrainingCurves,
    bound_misses,
    cheapest_thresholds,
    next_lower,
    ranked_scores,
    steps_that_matter,
    tally_groups,
    widest_gaps,
)
from costsweep._kernel import Scenario as KernelScenario

_kernel.word_error = from_kernel
