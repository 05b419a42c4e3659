// A curve that answers the same query quickly under many different limits.
#pragma once

#include <memory>

#include "kernel/metrics/confusion_curve.hpp"
#include "kernel/metrics/scenario.hpp"

namespace costsweep {

// Wraps a curve in a tree of the hulls of its stretches. Queries must keep the scenario's costs.
//
// In a stretch that meets the limits throughout, only the hull's vertices can matter, and under
// per-row costs or on a curve that may fall, the cheapest points. Those are found once, so a query
// for the feasible hull or the best point walks little more than the stretches that cross a limit.
std::shared_ptr<ConfusionCurve> with_hull_tree(std::shared_ptr<const ConfusionCurve> curve,
                                               const ResolvedScenario& scenario);

}  // namespace costsweep
