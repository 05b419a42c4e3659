// What all the models share in a cross-fit: the folds, each row's values and each fold's scenario.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "kernel/forecast/folds.hpp"
#include "kernel/metrics/scenario.hpp"
#include "kernel/rules/scored_rows.hpp"

namespace costsweep {

// Returns a sum of some of a class's weights, or the class's total if only rounding parts them.
// They are added in different orders, and a limit such as a recall of 1 can tell the two apart.
inline double up_to_total(double sum, double total) {
    constexpr double kNearlyAll = 1 - 1e-10;
    return sum > kNearlyAll * total ? total : sum;
}

struct DealtRows {
    // Reads the targets and the alerting rule of any one model. Throws BadValue.
    DealtRows(std::shared_ptr<const Folds> dealt, const ScoredRows& model,
              const ResolvedScenario& on_all_rows);

    // Throws unless a model has these rows, and the same kind of costs and alerting rule.
    void check_suits(const ScoredRows& model) const;

    // Returns whether all the rows of a class are alike and independent, so counts say everything.
    bool are_alike() const { return positive.empty(); }

    std::shared_ptr<const Folds> folds;
    ResolvedScenario scenario;
    std::vector<Totals> held;  // by fold
    // The scenario on each fold's training rows, if they have both classes and it applies to them.
    std::vector<std::optional<ResolvedScenario>> training;

    // What a row adds each time that it counts in a fold. `positive` is its label as an alerting
    // rule counts it. A list is empty if it is not needed, as `weight` is if each count weighs 1.
    std::vector<std::uint8_t> positive;
    std::vector<double> weight, error_cost, base_cost;
    bool has_refunds = false;  // whether any error cost is negative
};

}  // namespace costsweep
