// Limits that hold on the population, and not only on the rows at hand.
#pragma once

#include "kernel/metrics/restricted_curve.hpp"
#include "kernel/metrics/scenario.hpp"

namespace costsweep {

// Returns the thresholds at which a one-sided confidence bound meets each limit. The bound is wrong
// with the probability `tail`. The rows must be independent, and any weights must be counts of
// rows.
PerLimit<ThresholdRanges> confident_thresholds(const ConfusionCurve& curve,
                                               const ResolvedScenario& scenario, double tail);

}  // namespace costsweep
