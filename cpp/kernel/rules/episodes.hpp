// Rows that belong to episodes. An episode is caught by its first alert on a positive row, and
// every other alert is a false one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "kernel/rules/alert_rule.hpp"
#include "kernel/rules/time_order.hpp"

namespace costsweep {

// The episode and the time of each row. Each episode has one weight.
struct Episodes {
    const std::int64_t* of_row;
    std::size_t count;
    Column times;
};

// What happened in an episode. A row is -1 if there is no such row.
struct EpisodeOutcome {
    std::int64_t alerts, on_positives, catch_row, first_positive_row, last_positive_row, first_row,
        last_row;
};

// An alerting rule whose rows belong to episodes.
class EpisodeRule : public AlertRule {
public:
    // Throws BadValue.
    EpisodeRule(const Targets& targets, std::optional<Budget> budget, const Episodes& episodes);

    // Returns the rows, in which only an episode's first positive row counts as a positive.
    Targets counted() const override;

    bool spans_periods() const final { return spans_periods_; }

    std::vector<EpisodeOutcome> outcomes(const Column& scores, double threshold) const;

    // Returns the median time from a row to the next later one of its episode, or 0 if none has
    // one.
    double usual_gap() const;

protected:
    // A row's place in time. Rows of equal time keep their order.
    using Moment = std::pair<std::uint64_t, std::size_t>;

    Moment moment_of(std::size_t row) const {
        const auto bits = [&](auto zero) {
            return rising_bits(episodes_.times.at<decltype(zero)>(row));
        };
        return {with_time_type(episodes_.times, bits), row};
    }
    std::size_t episode_of(std::size_t row) const {
        return static_cast<std::size_t>(episodes_.of_row[row]);
    }

    Episodes episodes_;
    TimeOrder order_;
    std::vector<std::uint8_t> positive_, first_positive_;  // by row

private:
    bool spans_periods_ = false;
};

}  // namespace costsweep
