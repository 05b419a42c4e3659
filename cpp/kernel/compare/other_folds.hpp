// For each fold, the threshold that is best on all the other folds together.
#pragma once

#include <optional>
#include <vector>

#include "kernel/metrics/confusion_curve.hpp"
#include "kernel/metrics/scenario.hpp"

namespace costsweep {

// Returns for each curve the cheapest feasible threshold on the sum of the other curves, if there
// is one. Its scenario must be resolved on the other curves' totals. Ties go to the highest
// threshold, as they do in BestPoint.
std::vector<std::optional<double>> best_on_other_folds(
    const std::vector<CurvePointer>& curves, const std::vector<ResolvedScenario>& scenarios);

}  // namespace costsweep
