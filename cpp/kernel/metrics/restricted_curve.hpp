// A curve on which each limit allows only some thresholds.
#pragma once

#include <memory>
#include <vector>

#include "kernel/metrics/confusion_curve.hpp"

namespace costsweep {

// A range of thresholds that includes both ends.
struct ThresholdRange {
    double highest, lowest;
};

// Disjoint ranges, by falling threshold.
using ThresholdRanges = std::vector<ThresholdRange>;

// Restricts a curve to the allowed thresholds. The best point and the feasible hull must lie in the
// ranges of each limit that their query sets, and must also meet the plain limits. "Flag nobody" is
// tested by the plain limits alone. Other queries see the whole curve.
std::shared_ptr<ConfusionCurve> restrict_to(std::shared_ptr<const ConfusionCurve> curve,
                                            PerLimit<ThresholdRanges> allowed);

}  // namespace costsweep
