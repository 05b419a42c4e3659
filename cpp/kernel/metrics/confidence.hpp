// Limits that hold on the population, and not only on the rows at hand.
#pragma once

#include "kernel/metrics/restricted_curve.hpp"
#include "kernel/metrics/scenario.hpp"

namespace costsweep {

// The thresholds at which a one-sided bound meets each limit. Limits need no correction for their
// number: to go beyond the tightest one, a threshold has to pass that one's test.
PerLimit<ThresholdRanges> confident_thresholds(const ConfusionCurve& curve,
                                               const ResolvedScenario& scenario, double confidence);

}  // namespace costsweep
