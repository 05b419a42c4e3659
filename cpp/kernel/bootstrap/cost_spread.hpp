// How much costs vary: within a resample, for studentized intervals, and from row to row.
#pragma once

#include <array>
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

// How unevenly the rows of one class share its totals. A row that a weight counts is a row here.
struct ClassShares {
    // The sum of the squares of the rows' shares, and the greatest share.
    struct Shares {
        double squares = 0, greatest = 0;
    };

    double rows = 0;
    Shares weight;
    Shares error_cost;        // of its absolute value. All 0 without per-row costs
    double unit_squares = 0;  // the sum of the squares of the sampling units' shares of the weight
};

// Returns the shares of the negatives and of the positives. `totals` are the model's. Throws
// BadValue.
std::array<ClassShares, 2> class_shares(const ScoredRows& model, const SamplingUnits& units,
                                        const Totals& totals);

}  // namespace costsweep
