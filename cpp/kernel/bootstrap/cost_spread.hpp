// How much a threshold's cost varies within a resample, for studentized intervals.
#pragma once

#include <cstddef>
#include <vector>

#include "kernel/bootstrap/drawn_sums.hpp"
#include "kernel/bootstrap/units.hpp"
#include "kernel/metrics/scenario.hpp"
#include "kernel/rules/scored_rows.hpp"

namespace costsweep {

// The standard error of the total cost at one threshold, in any resample.
class CostSpread {
public:
    // Needs per-row costs. Throws BadValue.
    CostSpread(const ScoredRows& model, double threshold, const SamplingUnits& units,
               const ResolvedScenario& scenario);

    // Copies a spread so that it takes the draws of cells. The rows of a cell must share one class,
    // one decision and one cost.
    CostSpread(const CostSpread& spread, const Grouping& cells);

    std::size_t units() const { return influence_.size(); }

    double threshold() const { return threshold_; }

    // Returns the standard error of the total cost in a resample, divided by that in the original
    // rows.
    double relative_error(const Draws& draws) const;

private:
    template <class DrawCount>
    double standard_error(const DrawCount* draw_counts) const;

    std::vector<double> influence_;
    double threshold_, draws_, original_error_;
};

}  // namespace costsweep
