// The one sort: rows are scattered into bands of scores, and each band is sorted by itself.
// `scores` is f32 or f64. Rows of weight 0 are dropped. sort_rows and order_rows throw BadValue.
#pragma once

#include <cstddef>
#include <memory>

#include "kernel/input/keys.hpp"
#include "kernel/input/targets.hpp"
#include "kernel/metrics/confusion_curve.hpp"
#include "kernel/sort/row_order.hpp"

namespace costsweep {

// Sorts the rows into a curve, which owns its copy of them and does not refer to the input. Its
// counts start from `above`, the counts of any other rows, which must all have higher scores.
std::shared_ptr<ConfusionCurve> sort_rows(const Targets& targets, const Column& scores,
                                          std::size_t threads, const Point<double>& above = {});

// Returns the order of the rows by falling score.
RowOrder order_rows(const Targets& targets, const Column& scores, std::size_t threads);

// Sorts rows by rising key, ignoring the key's last bit. The sort is stable.
void sort_by_key(IndexedRow<double>* rows, std::size_t size, Buffer<IndexedRow<double>>& scratch);

}  // namespace costsweep
