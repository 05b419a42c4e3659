"""The way to the kernel. No other package imports `costsweep._core`.

`Rows` turn scores into a `ConfusionCurve`, `resolve` applies a scenario to its totals, and the
curve answers queries under that. `_core.pyi` describes the kernel's classes.
"""

from costsweep._core import (
    LIMITS,
    TOLERANCE,
    BadValue,
    ConfusionCurve,
    CostCurve,
    CostDistribution,
    CostSpread,
    GroupedRows,
    Labels,
    Measure,
    Metric,
    PartialSummary,
    Partition,
    Point,
    PointMember,
    ResampledCurves,
    ResampledModel,
    Resampler,
    ResolvedScenario,
    RiskSteps,
    Rule,
    SamplingUnits,
    ScoredRows,
    Standings,
    Table,
    Targets,
    Thresholds,
    Totals,
    cheapest_thresholds,
    next_lower,
    steps_that_matter,
    tally_groups,
    what_is_known,
)
from costsweep._core import Scenario as StatedScenario
from costsweep._engine.alerts import raise_alerts
from costsweep._engine.groups import Groups, as_groups
from costsweep._engine.rows import Goal, Rows, check_weight, curve_under, rows_under
from costsweep._engine.rule import RuleOnRows, read_columns
from costsweep._engine.scenario import limits_of, ratio_distribution, ratio_support, resolve, stated
