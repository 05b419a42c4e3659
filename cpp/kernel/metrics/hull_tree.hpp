// A curve that is to be asked the same thing under many limits.
#pragma once

#include <memory>

#include "kernel/metrics/confusion_curve.hpp"
#include "kernel/metrics/scenario.hpp"

namespace costsweep {

// A stretch that meets the limits throughout can offer only its hull's vertices and, under per-row
// costs, its cheapest points. Those are found once, so a query for the feasible hull or the best
// point walks little more than the stretches that cross a limit. Queries keep the scenario's costs.
std::shared_ptr<ConfusionCurve> with_hull_tree(std::shared_ptr<const ConfusionCurve> curve,
                                               const ResolvedScenario& scenario);

}  // namespace costsweep
