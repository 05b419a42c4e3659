// The sums that an outcome's measures are made of, and what their standard errors need.
#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include "kernel/forecast/dealt_rows.hpp"

namespace costsweep {

// Five sums for the negatives, and five for the positives. Weights are shares of all the rows'
// weight, and costs are multiples of OutcomeSums::cost_scale, so that their squares stay in range.
enum ClassSum { kWeight, kFlaggedWeight, kErrorCost, kFlaggedErrorCost, kBaseCost, kClassSums };
using SumsByClass = std::array<double, 2 * kClassSums>;

// The sums over independent units, which are rows or clusters, and over their products.
struct Moments {
    SumsByClass sums{};
    std::array<SumsByClass, 2 * kClassSums> products{};
};

class OutcomeSums {
public:
    // It refers to `rows`. `copies` holds the rows' weights if those are counts, or else is empty.
    OutcomeSums(const DealtRows& rows, std::vector<double> copies);

    bool has_copies() const { return !copies_.empty(); }
    // Under a range of costs, the costs are those at which t has its mean.
    double cost_scale() const { return cost_scale_; }
    // Returns each class's greatest weight and error cost in one row, on the scale of SumsByClass.
    const SumsByClass& greatest() const { return greatest_; }

    // Returns the sums of some rows, given their totals and what is flagged among them.
    SumsByClass sums_of(const Totals& totals, const Point<double>& flagged) const;

    // Returns the moments of a fold, or of all the rows, at a model's threshold. If the rows are
    // alike, `flagged` must hold the counts there, and no row is read.
    Moments moments(const ScoredRows& model, std::optional<std::size_t> fold,
                    const Point<double>& flagged) const;

private:
    using RowSums = std::array<double, kClassSums>;

    RowSums of_row(std::size_t row, bool is_flagged) const;
    RowSums scaled(int label, double weight, double error_cost, double base_cost,
                   bool is_flagged) const;
    template <class Count>
    Moments of_rows(const ScoredRows& model, double threshold, Count count) const;
    template <class Count>
    Moments of_clusters(const ScoredRows& model, double threshold, Count count) const;

    const DealtRows& rows_;
    std::vector<double> copies_;
    ByClass error_price_{}, base_price_{};  // of a weight of 1, without per-row costs
    double per_weight_, cost_scale_, per_cost_;
    SumsByClass greatest_{};
};

}  // namespace costsweep
