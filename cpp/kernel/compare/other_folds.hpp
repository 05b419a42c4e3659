// For each fold, the thresholds that are best on all the other folds together.
#pragma once

#include <optional>
#include <vector>

#include "kernel/compare/fold_points.hpp"
#include "kernel/metrics/scenario.hpp"

namespace costsweep {

// One model's curves on two or more folds.
class OtherFolds {
public:
    // A scenario for each fold, resolved on the totals of the other folds.
    using Scenarios = std::vector<ResolvedScenario>;

    explicit OtherFolds(std::vector<FoldPoints> folds);

    const std::vector<FoldPoints>& folds() const { return folds_; }

    // Returns each fold's own point at the best feasible threshold of the others, if they have one.
    // Ties go to the highest threshold, as they do in BestPoint.
    std::vector<std::optional<Point<double>>> outcomes(const Scenarios& scenarios,
                                                       Criterion criterion) const;

    // Returns for each fold the feasible hull of the others, which must hold both classes. It may
    // lack vertices that are cheapest at none of the slopes. `pooled_limits` only guide the search.
    std::vector<Hull> hulls(const Scenarios& scenarios, const Limits& pooled_limits,
                            Slopes slopes) const;

private:
    void check_count(const Scenarios& scenarios) const;

    std::vector<FoldPoints> folds_;
    FoldPoints pooled_;
};

}  // namespace costsweep
