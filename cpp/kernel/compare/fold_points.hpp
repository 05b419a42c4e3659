// The curves of a data set's folds, written out so that they can be added and subtracted.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernel/metrics/confusion_curve.hpp"
#include "kernel/rules/scored_rows.hpp"

namespace costsweep {

// A whole curve, from "flag nobody" on.
using FoldPoints = std::vector<Point<double>>;

FoldPoints listed_points(const ConfusionCurve& curve);

// Rows without weights, each of which is in one fold.
struct RowsInFolds {
    std::size_t folds;
    const std::uint8_t* slots;              // twice each row's fold, plus 0 or 1
    const std::vector<double>& error_cost;  // empty without per-row costs
    bool has_refunds;                       // whether any of those is negative
};

// Returns a model's curve on each fold, from one ordering of its rows. Thresholds that no fold
// could choose may be left out. Throws BadValue.
std::vector<FoldPoints> dealt_points(const RowsInFolds& rows, const ScoredRows& model);

// Returns the sum of two or more curves, at the thresholds of all.
FoldPoints sum_of_curves(const FoldPoints* folds, std::size_t count);

// Returns the point that holds a curve's counts at a threshold.
const Point<double>* point_at(const FoldPoints& points, double threshold);

}  // namespace costsweep
