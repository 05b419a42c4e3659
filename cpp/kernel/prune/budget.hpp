// A number of alerts for each period, which go to its highest scores.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernel/input/targets.hpp"

namespace costsweep {

// The rows that get any of the budget, by falling score, and how much of each row does.
struct ServedRows {
    std::vector<std::int64_t> rows;
    std::vector<double> shares;
};

// It refers to the targets' columns and to the periods. Its methods throw BadValue.
class Budget {
public:
    // Each row's period is a number of 0 or more. A class's weights are multiplied by its `scale`.
    Budget(const Targets& targets, const std::int64_t* period_of_row, double alerts, ByClass scale);

    std::size_t rows() const { return targets_.size; }
    std::size_t period_of(std::size_t row) const { return static_cast<std::size_t>(periods_[row]); }

    // The alerts that each period allows, which are fewer if it has fewer rows, and their sum.
    const std::vector<double>& capacities() const { return capacities_; }
    double capacity() const;

    // Rows that tie at a period's cut share the places that are left. With `whole_rows`, the
    // earlier ones take them. `scores` is f32 or f64.
    ServedRows serve(const Column& scores, bool whole_rows) const;

    // For each period, whether these decisions flag more than the budget.
    std::vector<std::uint8_t> exceeded_by(const Labels& decisions) const;

private:
    template <class Visit>
    void for_each_weighted_tile(Visit visit) const;
    template <class Score>
    ServedRows serve_scores(const Column& scores, bool whole_rows) const;

    Targets targets_;
    const std::int64_t* periods_;
    double alerts_;
    ByClass scale_;
    std::vector<double> capacities_;
};

}  // namespace costsweep
