// The alerts that a policy in use has raised, and the rule that decides on the next candidate.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <variant>
#include <vector>

#include "kernel/rules/snoozed_rows.hpp"

namespace costsweep {

// Candidates are decided as they come, whatever their times. One that is late takes a place in its
// own period, and is silenced by any alert of its episode that is nearer than the snooze, before or
// after it. In order of time, that is the rule of the sweeps.
//
// The caller numbers periods and episodes from 0, without large gaps. kNone stands for none.
class LiveAlerts {
public:
    using Time = std::variant<std::int64_t, double>;
    static constexpr std::int64_t kNone = -1;

    explicit LiveAlerts(double snooze) : snooze_(snooze) {}

    // Notes an alert that was raised earlier.
    void record(std::int64_t period, std::int64_t episode, Time time) {
        if (period >= 0) ++at(used_, period);
        if (episode < 0 || snooze_ == 0) return;
        std::vector<Time>& times = at(times_, episode);
        times.insert(first_after(times, time), time);
    }

    // Returns whether a candidate is an alert, and notes it if so. Its period has `places` in all.
    bool request(std::int64_t period, double places, std::int64_t episode, Time time) {
        if (period >= 0 && at(used_, period) + 1 > places) return false;
        if (episode >= 0) {
            std::vector<Time>& times = at(times_, episode);
            const auto later = first_after(times, time);
            if (later != times.begin() && are_near(later[-1], time)) return false;
            if (later != times.end() && are_near(time, *later)) return false;
        }
        record(period, episode, time);
        return true;
    }

private:
    template <class T>
    static T& at(std::vector<T>& items, std::int64_t number) {
        const auto i = static_cast<std::size_t>(number);
        if (i >= items.size()) items.resize(i + 1);
        return items[i];
    }

    // Calls use(a, b) on whole numbers if both are, and otherwise on doubles.
    template <class Use>
    static bool in_one_type(Time a, Time b, Use use) {
        if (a.index() == 0 && b.index() == 0) return use(std::get<0>(a), std::get<0>(b));
        const auto as_double = [](auto x) { return static_cast<double>(x); };
        return use(std::visit(as_double, a), std::visit(as_double, b));
    }

    static std::vector<Time>::iterator first_after(std::vector<Time>& times, Time time) {
        return std::upper_bound(times.begin(), times.end(), time, [](Time a, Time b) {
            return in_one_type(a, b, [](auto x, auto y) { return x < y; });
        });
    }

    bool are_near(Time first, Time second) const {
        return in_one_type(first, second,
                           [&](auto x, auto y) { return !are_apart(x, y, snooze_); });
    }

    double snooze_;
    std::vector<double> used_;              // by period
    std::vector<std::vector<Time>> times_;  // by episode, rising
};

}  // namespace costsweep
