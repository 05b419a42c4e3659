// A curve on which each limit allows only some thresholds.
#pragma once

#include <memory>
#include <vector>

#include "kernel/metrics/confusion_curve.hpp"

namespace costsweep {

// Both ends are inside.
struct ThresholdRange {
    double highest, lowest;
};

// Apart from each other, and falling.
using ThresholdRanges = std::vector<ThresholdRange>;

// The best point and the feasible hull keep to the ranges of each limit that their query sets, and
// to the plain limits, which alone judge flagging nobody. Other queries see the whole curve.
std::shared_ptr<ConfusionCurve> restrict_to(std::shared_ptr<const ConfusionCurve> curve,
                                            PerLimit<ThresholdRanges> allowed);

}  // namespace costsweep
