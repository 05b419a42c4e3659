// Rows that are counted but not yet sorted, so that only those that matter need be.
#pragma once

#include <cstddef>
#include <memory>

#include "kernel/input/targets.hpp"
#include "kernel/metrics/confusion_curve.hpp"

namespace costsweep {

// A curve that sorts, for each query, only the rows that can change its answer. It reads the input
// again then, so that must outlive it, and it throws BadValue if it finds that changed.
//
// Where pruning could not pay it sorts all the rows at once: for per-row costs, which class totals
// do not bound, and for scores with very few values. `scores` is f32 or f64. Throws BadValue.
std::shared_ptr<ConfusionCurve> index_rows(const Targets& targets, const Column& scores,
                                           std::size_t threads);

}  // namespace costsweep
