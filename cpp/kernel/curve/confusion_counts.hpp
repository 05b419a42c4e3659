// Class totals and confusion counts, which need no sort.
#pragma once

#include <cstddef>
#include <optional>
#include <type_traits>
#include <vector>

#include "kernel/curve/curve.hpp"
#include "kernel/input/targets.hpp"
#include "kernel/support/numbers.hpp"

namespace costsweep {

// Each class's weight and, with per-row costs, its sums of Tile::error_cost and Tile::base_cost.
struct Totals {
    bool weighted = false;  // if not, the weights are counts of rows
    ByClass weight{}, error_cost{}, absolute_error_cost{}, base_cost{};
    // Under an alerting rule, the number of alerts if every row is a candidate, scaled to the
    // prevalence.
    std::optional<double> capacity{};

    bool has_both_classes() const { return weight[kNegative] != 0 && weight[kPositive] != 0; }
};

// Class totals are multiplied together, and the products must neither overflow nor vanish.
inline constexpr double kLeastTotal = 1e-100, kGreatestTotal = 1e100;

inline bool has_usable_weight(const Totals& totals) {
    const auto usable = [](double x) {
        return x == 0 || (kLeastTotal <= x && x <= kGreatestTotal);
    };
    return sum_of(totals.weight) > 0 && usable(totals.weight[kNegative]) &&
           usable(totals.weight[kPositive]);
}

// Returns the weights and error costs of Totals, from the point that flags every row.
template <class Count>
Totals totals_at(const Point<Count>& last) {
    return {std::is_floating_point_v<Count>,
            ByClass{static_cast<double>(last.fp), static_cast<double>(last.tp)},
            ByClass{last.fp_cost_incurred, last.fn_cost_avoided}};
}

// The sums for the members of Totals that no point of the curve gives.
struct CostSums {
    CompensatedSum<ByClass> refunds, base_cost;

    void add(const Tile& tile) {
        CostSums sums = *this;  // a local copy stays in registers
        for (std::size_t i = 0; tile.has_refunds && i < tile.size; ++i)
            sums.refunds.add(tile.refund(i));
        for (std::size_t i = 0; tile.has_base_costs && i < tile.size; ++i) {
            sums.base_cost.add(for_class(tile.positive[i], tile.base_cost[i]));
        }
        *this = sums;
    }
    void add(const CostSums& other) {
        refunds.add(other.refunds);
        base_cost.add(other.base_cost);
    }
    void add(const Totals& part) {
        refunds.add(part.absolute_error_cost / 2 - part.error_cost / 2);
        base_cost.add(part.base_cost);
    }

    // Returns `totals` with its absolute error costs and base costs filled in.
    Totals complete_totals(Totals totals) const {
        totals.absolute_error_cost = totals.error_cost + refunds.value() + refunds.value();
        totals.base_cost = base_cost.value();
        return totals;
    }
};

struct ConfusionCounts {
    Totals totals;
    Point<double> flagged;
};

// Returns the confusion counts of decisions that are already made. Throws BadValue.
ConfusionCounts count_decisions(const Targets& targets, const Labels& decisions,
                                std::size_t threads);

inline Totals count_totals(const Targets& targets, std::size_t threads) {
    return count_decisions(targets, {kZeros, 1, 0}, threads).totals;
}

// Returns the confusion counts of `score >= threshold` at one or more falling thresholds, without a
// sort. Throws BadValue.
std::vector<ConfusionCounts> count_at(const Targets& targets, const Column& scores,
                                      const std::vector<double>& thresholds, std::size_t threads);

}  // namespace costsweep
