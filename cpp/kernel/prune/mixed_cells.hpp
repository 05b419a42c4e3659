// The whole curve of rare positives, from a sort of only the rows that are close to one.
#pragma once

#include <cstddef>
#include <memory>

#include "kernel/input/targets.hpp"
#include "kernel/metrics/confusion_curve.hpp"

namespace costsweep {

// A run of negatives is a straight piece of the curve, so the areas, the hulls and the best point
// need its length and not its order. This sorts only the cells of a fine grid that hold a positive.
// It may read the input again, as a pruning index does.
//
// It sorts all the rows at once if they have weights or costs, or if too many of them are close to
// a positive. `scores` is f32 or f64. Throws BadValue.
std::shared_ptr<ConfusionCurve> sort_mixed_cells(const Targets& targets, const Column& scores,
                                                 std::size_t threads);

}  // namespace costsweep
