"""The way to the kernel. No other package imports `costsweep._core`.

`Rows` turn scores into a `ConfusionCurve`, `resolve` applies a scenario to its totals, and the
curve answers queries under that. `_core.pyi` describes the kernel's classes.
"""

from costsweep._core import (
    LIMITS,
    TOLERANCE,
    ConfusionCurve,
    CostCurve,
    CostDistribution,
    CostSpread,
    Envelope,
    Labels,
    PartialSummary,
    Partition,
    Point,
    ResampledCurves,
    ResolvedScenario,
    RowOrder,
    Rule,
    SamplingUnits,
    Table,
    Targets,
    Totals,
    cheapest_thresholds,
)
from costsweep._core import Scenario as StatedScenario
from costsweep._engine.rows import Goal, Rows, check_weight, curve_under
from costsweep._engine.scenario import limits_of, ratio_distribution, ratio_support, resolve, stated

__all__ = [
    "LIMITS",
    "TOLERANCE",
    "ConfusionCurve",
    "CostCurve",
    "CostDistribution",
    "CostSpread",
    "Envelope",
    "Goal",
    "Labels",
    "PartialSummary",
    "Partition",
    "Point",
    "ResampledCurves",
    "ResolvedScenario",
    "RowOrder",
    "Rows",
    "Rule",
    "SamplingUnits",
    "StatedScenario",
    "Table",
    "Targets",
    "Totals",
    "cheapest_thresholds",
    "check_weight",
    "curve_under",
    "limits_of",
    "ratio_distribution",
    "ratio_support",
    "resolve",
    "stated",
]
