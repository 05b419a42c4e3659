// Rows that belong to episodes. An episode is caught by its first alert on a positive row, and
// every other alert is a false one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "kernel/rules/alert_rule.hpp"
#include "kernel/rules/time_order.hpp"

namespace costsweep {

// The episode and the time of each row. Each episode lies in one period and has one weight. The
// episodes of a period have consecutive numbers.
struct Episodes {
    const std::int64_t* of_row;
    std::size_t count;
    Column times;
};

// What happened in an episode. A row is -1 if there is no such row.
struct EpisodeOutcome {
    std::int64_t alerts, on_positives, catch_row, last_positive_row, first_row, last_row;
};

// An alerting rule whose rows belong to episodes.
class EpisodeRule : public AlertRule {
public:
    // Throws BadValue.
    EpisodeRule(const Targets& targets, std::optional<Budget> budget, const Episodes& episodes);

    // Returns the rows, in which only an episode's first positive row counts as a positive.
    Targets counted() const override;

    std::vector<EpisodeOutcome> outcomes(const Column& scores, double threshold) const;

protected:
    Episodes episodes_;
    TimeOrder order_;
    std::vector<std::uint8_t> positive_, first_positive_;  // by row
};

// Returns a ranked queue in which each episode is represented by its highest-scoring row, or the
// earliest of those that tie.
std::shared_ptr<EpisodeRule> ranked_episodes(const Targets& targets, Budget budget,
                                             const Episodes& episodes);

}  // namespace costsweep
