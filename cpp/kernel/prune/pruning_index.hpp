// Rows that are counted but not yet sorted, so that only those that matter need be.
#pragma once

#include <cstddef>
#include <memory>

#include "kernel/input/targets.hpp"
#include "kernel/metrics/confusion_curve.hpp"
#include "kernel/prune/goal.hpp"

namespace costsweep {

// Returns a curve that sorts, for each query, only the rows that can change its answer. While it
// counts the rows, it sets aside those that the goal is likely to need. For any other rows it reads
// the input again, so the input must outlive the curve, which throws BadValue if it finds that the
// input has changed.
//
// Scores with very few values go to place_or_sort_rows. `scores` is f32 or f64. Throws BadValue.
std::shared_ptr<ConfusionCurve> index_rows(const Targets& targets, const Column& scores,
                                           const Goal& goal, std::size_t threads);

}  // namespace costsweep
