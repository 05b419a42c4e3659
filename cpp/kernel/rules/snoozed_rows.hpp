// What the two rules with a snooze share: when it ends, and how episodes' alerts become increments.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "kernel/rules/increments.hpp"
#include "kernel/rules/time_order.hpp"
#include "kernel/support/numbers.hpp"

namespace costsweep {

// Returns whether two times lie at least `length` apart. The second must not be the earlier.
// Decimal times are rounded, so 8.2 must count as 6 after 2.2.
inline bool are_apart(double first, double second, double length) {
    const double rounding = kRounding * std::max(std::abs(first), std::abs(second));
    return second - first + (second > first ? rounding : 0) >= length * (1 - kTolerance);
}
inline bool are_apart(std::int64_t first, std::int64_t second, double length) {
    return time_between(first, second) >= length;
}

// Some episodes' alerts, which are raised and taken back one by one, and written as increments.
//
// The `Layout` numbers those episodes from 0, and their rows by episode and then by time. It has
// row_at(position) and begin_of(episode), and an episode's positions end where the next one's
// begin.
template <class Set, class Layout>
class EpisodeAlerts {
public:
    // The last two say, by row, whether it is positive, and whether it is its episode's first such.
    EpisodeAlerts(const Layout& layout, const Targets& rows, const std::uint8_t* positive,
                  const std::uint8_t* first_positive)
        : layout_(layout), rows_(rows), positive_(positive), first_positive_(first_positive) {}

    void reset(std::size_t episodes, std::size_t positions) {
        on_positives_.reset(positions);
        states_.assign(episodes, {});
        changed_.clear();
    }

    void count(std::size_t episode, std::size_t position, bool is_raised) {
        State& state = states_[episode];
        if (!std::exchange(state.has_changed, true)) changed_.push_back(episode);
        state.alerts += is_raised ? 1 : -1;
        if (rows_.costs) state.incurred += (is_raised ? 1 : -1) * error_cost(position, false);
        if (!positive_[layout_.row_at(position)]) return;
        is_raised ? on_positives_.insert(position) : on_positives_.erase(position);
    }

    // Adds the increments for all that has changed since the last call.
    void write_changes(double score, Increments& out) {
        for (const std::size_t episode : changed_) {
            State& state = states_[episode];
            const std::size_t first = layout_.begin_of(episode),
                              first_on_positive = on_positives_.from(first);
            const std::size_t caught =
                first_on_positive < layout_.begin_of(episode + 1) ? first_on_positive : Set::kNone;
            double tp = 0, avoided = 0;
            for (const auto& [position, sign] : {std::pair(caught, 1), {state.caught, -1}}) {
                if (position == Set::kNone || caught == state.caught) continue;
                tp += sign;
                avoided += sign * error_cost(position, true);
                state.incurred -= sign * error_cost(position, false);
            }
            const std::size_t row = layout_.row_at(first);
            const double weight = rows_.weight_of(row), fp = state.alerts - tp;
            if (tp != 0 || avoided != 0) out.add({row, score, weight * tp, weight * avoided, 1});
            if (fp != 0 || state.incurred != 0)
                out.add({row, score, weight * fp, weight * state.incurred, 0});
            state = {caught};
        }
        changed_.clear();
    }

private:
    // The row that caught an episode when its changes were last written, and the changes since.
    struct State {
        std::size_t caught = Set::kNone;
        double alerts = 0, incurred = 0;
        bool has_changed = false;
    };

    // Returns a row's error cost as a positive or as a false alarm. An episode's first positive row
    // is never a false alarm, so its cost as one may be blank.
    double error_cost(std::size_t position, bool positive) const {
        if (!rows_.costs) return 0;
        const std::size_t row = layout_.row_at(position);
        return !positive && first_positive_[row] ? 0 : rows_.error_cost_of(row, positive);
    }

    const Layout& layout_;
    const Targets& rows_;
    const std::uint8_t *positive_, *first_positive_;
    Set on_positives_;  // the alerts on positive rows
    std::vector<State> states_;
    std::vector<std::size_t> changed_;
};

}  // namespace costsweep
