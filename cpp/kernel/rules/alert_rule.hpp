// Alerting rules, which say how the candidates (the rows that reach a threshold) become alerts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "kernel/input/targets.hpp"
#include "kernel/rules/increments.hpp"

namespace costsweep {

// The number of alerts that each period may raise. One alert's worth of a budget is a "place".
struct Budget {
    const std::int64_t* period_of_row;
    std::vector<double> alerts;  // by period

    std::size_t period_of(std::size_t row) const {
        return static_cast<std::size_t>(period_of_row[row]);
    }
};

// An alerting rule on one set of rows. It refers to their columns and does not own them. The plain
// rule, under which every row that reaches the threshold is an alert, needs no object.
//
// Scores are f32 or f64, and the methods that take them throw BadValue.
class AlertRule {
public:
    AlertRule(const Targets& targets, std::optional<Budget> budget)
        : targets_(targets), budget_(std::move(budget)) {}
    virtual ~AlertRule() = default;

    // Returns the rows with the labels from which the class totals are counted.
    virtual Targets counted() const { return targets_; }

    // Returns whether every alert counts as exactly 1.
    virtual bool has_whole_alerts() const { return !targets_.weights; }

    // Returns whether some episode has rows in several periods. No set of rows is then independent
    // of the rest, and the number of alerts can fall as the threshold does.
    virtual bool spans_periods() const { return false; }

    // Returns how the alerts change as the threshold falls. If the rows are in episodes, an
    // increment's row stands for its whole episode.
    virtual Increments increments(const Column& scores) const = 0;

    // Writes 1 for each row that has any share of an alert, and 0 for the others.
    virtual void write_alerts(const Column& scores, double threshold, std::uint8_t* out) const;

    // Returns the number of alerts if every row is a candidate, scaled to any prevalence.
    double capacity() const { return capacity_; }
    // Returns the capacity of some rows taken by themselves, as an amount for each row. Only the
    // sums over whole periods are meaningful.
    std::vector<double> capacity_by_row(const std::vector<std::size_t>& rows) const;

    const std::optional<Budget>& budget() const { return budget_; }

    // Returns, for each period, whether more rows asked for a place than the budget has.
    std::vector<std::uint8_t> over_budget(const Column& scores, double threshold) const;

protected:
    // Writes 1 for each row that would be an alert if there were no budget.
    virtual void write_requests(const Column& scores, double threshold, std::uint8_t* out) const;

    // Returns how many places a row's request takes.
    virtual double places_for(std::size_t row) const { return targets_.weight_of(row); }
    // Returns whether a row requests a place when every row is a candidate.
    virtual bool always_requests(std::size_t) const { return true; }

    Targets targets_;
    std::optional<Budget> budget_;
    double capacity_ = 0;
};

// Writes 1 for each score that reaches the threshold, and 0 for the others. Throws BadValue.
void write_candidates(const Column& scores, std::size_t rows, double threshold, std::uint8_t* out);

}  // namespace costsweep
