// The whole curve, from a sort of only the positives.
#pragma once

#include <cstddef>

#include "kernel/input/targets.hpp"
#include "kernel/metrics/confusion_curve.hpp"

namespace costsweep {

// Returns a curve that sorts the positives, and counts the negatives between each two of them. Such
// a run of negatives is a straight piece of the curve, so the areas, the hulls and the best point
// need its length and not its order. The curve may read the input again, as a pruning index does.
//
// Returns null if the rows have weights or costs, if more than `greatest_share` of them are
// positive, or if they are too many or too crowded to search quickly. `scores` is f32 or f64.
// Throws BadValue.
CurvePointer place_rows(const Targets& targets, const Column& scores, double greatest_share,
                        std::size_t threads);

// Places the rows where that beats sorting them all, and otherwise sorts them.
CurvePointer place_or_sort_rows(const Targets& targets, const Column& scores, std::size_t threads);

}  // namespace costsweep
