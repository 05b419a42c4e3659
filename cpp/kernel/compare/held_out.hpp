// The outcomes of thresholds from the other folds, pooled over the folds.
#pragma once

#include <vector>

#include "kernel/compare/other_folds.hpp"

namespace costsweep {

// The pooled point as the costs vary. It is (tp[i], fp[i]) from slopes[i] to slopes[i + 1].
struct HeldOutPath {
    std::vector<double> slopes, tp, fp;
    // A fold whose others have no feasible threshold counts as wrong on every row.
    std::size_t folds_without_choice = 0;
    bool breaks_limit = false;
};

// Returns the path over some slopes, if each fold uses the feasible threshold that is cheapest on
// the others. `pooled` is the scenario on all the folds.
HeldOutPath held_out_path(const OtherFolds& folds, const OtherFolds::Scenarios& scenarios,
                          const ResolvedScenario& pooled, Slopes slopes);

// Returns the mean share of the feasible region that costs at least as much as the path's point, or
// NaN if the region has no area. The path must span the support of the scenario's costs.
double held_out_volume(const HeldOutPath& path, const ResolvedScenario& pooled);

// Returns the pooled point of a threshold for each fold, once the lowest of them have been raised
// just far enough to meet the limits. Flagging nobody must meet them.
Point<double> raised_to_limits(const OtherFolds& folds, const std::vector<double>& thresholds,
                               const ResolvedScenario& pooled);

}  // namespace costsweep
