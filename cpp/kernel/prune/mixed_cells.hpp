// The whole curve when positives are rare, from a sort of only the rows whose scores are close to a
// positive's.
#pragma once

#include <cstddef>
#include <memory>

#include "kernel/input/targets.hpp"
#include "kernel/metrics/confusion_curve.hpp"

namespace costsweep {

// Returns a curve that sorts only the mixed cells of a fine grid, which are those that hold a
// positive. A run of negatives is a straight piece of the curve, so the areas, the hulls and the
// best point need its length and not its order. The curve may read the input again, as a pruning
// index does.
//
// All the rows are sorted at once if they have weights or costs, or if too many of them are close
// to a positive. `scores` is f32 or f64. Throws BadValue.
std::shared_ptr<ConfusionCurve> sort_mixed_cells(const Targets& targets, const Column& scores,
                                                 std::size_t threads);

}  // namespace costsweep
