// One model's scores on some rows, and the alerts that those give under the rows' rule.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "kernel/metrics/confusion_curve.hpp"
#include "kernel/rules/alert_rule.hpp"

namespace costsweep {

// The result of an alerting rule on some rows, which may be a subset of those that it was applied
// to.
struct RuledRows {
    std::shared_ptr<const AlertRule> rule;
    std::vector<std::size_t> rows;  // their indices among the rule's rows; empty for all of them
    Labels counted;                 // see AlertRule::counted
    Totals totals;
    Increments increments;
};

// One model's scores, with their targets and any alerting rule. It does not own its columns, and
// its curves under a rule refer to them too. Its methods throw BadValue.
struct ScoredRows {
    Targets targets;
    Column scores;  // f32 or f64
    std::size_t threads;
    std::shared_ptr<const RuledRows> ruled;             // null under the plain rule
    std::shared_ptr<const Buffer<float>> owned_scores;  // set if the scores are not the caller's

    // Returns the rows under a rule. `totals` are those of the rows as the rule counts them.
    ScoredRows under(std::shared_ptr<const AlertRule> rule, const Totals& totals) const;
    ScoredRows without_rule() const { return {targets, scores, threads, nullptr, owned_scores}; }

    // Returns rows whose scores are 1 where they reach the threshold and 0 elsewhere. At a
    // threshold of 1, they give the alerts that these rows give at `threshold`.
    ScoredRows frozen_at(double threshold) const;

    // Returns whether the number of alerts may fall as the threshold does. It can if these rows
    // share a budget with others, or if episodes span periods.
    bool alerts_may_fall() const;

    CurvePointer curve() const;
    // Returns a curve that is right at these thresholds and at both ends, and perhaps nowhere else.
    CurvePointer curve_at(std::vector<double> thresholds) const;

    // Returns the order of the rows or, under a rule, of the increments.
    RowOrder order() const;

    // Writes 1 for each row that has any share of an alert, and 0 for the others. An episode's
    // alerts may be marked on others of its rows.
    void write_alerts(double threshold, std::uint8_t* out) const;

    // Returns the rows with the labels from which the class totals are counted.
    Targets counted() const;

    // Returns the alerts that these rows raise if all are candidates, as an amount for each row.
    // Only the sums over whole sampling units are meaningful. Needs a rule.
    std::vector<double> capacity_by_row() const;
    // Returns the periods in which these rows have any weight. Needs a rule.
    std::vector<std::int64_t> periods() const;
};

// Returns the totals of the rows as the rule counts them, with its capacity. Throws BadValue.
Totals totals_under(const AlertRule& rule, std::size_t threads);

}  // namespace costsweep
