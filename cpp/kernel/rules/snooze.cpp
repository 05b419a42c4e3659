#include "kernel/rules/snooze.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "kernel/support/bit_tree.hpp"
#include "kernel/support/simd.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

// An alert that silences a row or more can move at most every other later row.
constexpr std::size_t kMostMoves = kRowsOfAnyEpisode * kRowsOfAnyEpisode / 4 + kRowsOfAnyEpisode;

// Returns whether two times lie at least `length` apart. The second must not be the earlier.
bool are_apart(double first, double second, double length) { return second - first >= length; }
bool are_apart(std::int64_t first, std::int64_t second, double length) {
    const std::uint64_t gap =
        static_cast<std::uint64_t>(second) - static_cast<std::uint64_t>(first);
    return static_cast<double>(gap) >= length;
}

// The snooze rule. It takes the rows a stretch at a time: one episode or, under a budget, all the
// episodes of one period. A position is an index into the TimeOrder.
class SnoozedEpisodes final : public EpisodeRule {
public:
    SnoozedEpisodes(const Targets& targets, std::optional<Budget> budget, const Episodes& episodes,
                    double snooze)
        : EpisodeRule(targets, std::move(budget), episodes), alerts_once_(std::isinf(snooze)) {
        if (!alerts_once_) {
            with_time_type(episodes.times,
                           [&](auto zero) { find_snooze_ends<decltype(zero)>(snooze); });
        }
        if (budget_) find_arrivals();
        always_requests_.resize(targets.size);
        StepCounter steps;
        CompensatedSum<double> capacity;
        for_each_stretch([&](std::size_t first, std::size_t end, double places) {
            double requests = 0;
            for (std::size_t episode = first; episode < end; ++episode) {
                for (std::size_t i = order_.start(episode); i < order_.start(episode + 1);
                     i = snooze_end(episode, i)) {
                    always_requests_[order_.row_at(i)] = 1;
                    ++requests;
                    steps.add();
                }
            }
            requests_ += static_cast<std::size_t>(requests);
            capacity.add(std::min(requests, places) *
                         targets.weight_of(order_.row_at(order_.start(first))));
        });
        capacity_ = capacity.value();
    }

    Increments increments(const Column& scores) const override;
    void write_alerts(const Column& scores, double threshold, std::uint8_t* out) const override;

private:
    template <class Set>
    class Replay;

    // Returns the position of the episode's first row after the snooze of an alert at `position`,
    // or else the episode's end.
    std::size_t snooze_end(std::size_t episode, std::size_t position) const {
        return alerts_once_ ? order_.start(episode + 1) : snooze_ends_.data()[position];
    }

    // Copies a column's values at a range of positions. It prefetches, since short runs of
    // scattered rows would each wait for memory.
    template <class T, class Out>
    void gather(const Column column, std::size_t first, std::size_t size, Out* out) const {
        constexpr std::size_t kAhead = 64;
        const std::size_t last = targets_.size - 1;
        for_each_index(size, [=](std::size_t i) {
            column.prefetch(order_.row_at(std::min(first + i + kAhead, last)));
            out[i] = column.at<T>(order_.row_at(first + i));
        });
    }

    template <class Time>
    void find_snooze_ends(double snooze) {
        snooze_ends_ = Buffer<std::uint32_t>(targets_.size);
        std::vector<Time> times;
        for (std::size_t episode = 0; episode < order_.blocks(); ++episode) {
            const std::size_t first = order_.start(episode),
                              size = order_.start(episode + 1) - first;
            times.resize(size);
            gather<Time>(episodes_.times, first, size, times.data());
            for (std::size_t i = 0, next = 0; i < size; ++i) {
                check_stop_at(first + i);
                next = std::max(next, i + 1);
                while (next < size && !are_apart(times[i], times[next], snooze)) ++next;
                snooze_ends_.data()[first + i] = static_cast<std::uint32_t>(first + next);
            }
        }
    }

    void find_arrivals() {
        const TimeOrder periods(budget_->period_of_row, budget_->alerts.size(), episodes_.times,
                                targets_.size);
        arrival_of_row_.resize(targets_.size);
        for (std::size_t i = 0; i < targets_.size; ++i) {
            check_stop_at(i);
            if (budget_->period_of(periods.row_at(i)) != budget_->period_of(order_.row_at(i)))
                throw BadValue();
            arrival_of_row_[periods.row_at(i)] = static_cast<std::uint32_t>(i);
        }
    }

    // Calls visit(first episode, the episode after the last, budget) for each stretch.
    template <class Visit>
    void for_each_stretch(Visit visit) const {
        const auto period = [&](std::size_t episode) {
            return budget_->period_of(order_.row_at(order_.start(episode)));
        };
        for (std::size_t first = 0, end; first < order_.blocks(); first = end) {
            for (end = first + 1; budget_ && end < order_.blocks() && period(end) == period(first);)
                ++end;
            visit(first, end, budget_ ? budget_->alerts[period(first)] : kInfinity);
        }
    }

    void write_requests(const Column& scores, double threshold, std::uint8_t* out) const override;
    void replay_at(const Column& scores, double threshold, bool within_budget,
                   std::uint8_t* out) const;
    bool always_requests(std::size_t row) const override { return always_requests_[row]; }

    bool alerts_once_;
    std::size_t requests_ = 0;                   // if every row is a candidate
    Buffer<std::uint32_t> snooze_ends_;          // by position
    std::vector<std::uint32_t> arrival_of_row_;  // its position among the rows by period and time
    std::vector<std::uint8_t> always_requests_;  // by row
};

// One stretch's alerts, kept up to date as its rows become candidates, one by one and in any order.
// Positions count from the stretch's first row.
template <class Set>
class SnoozedEpisodes::Replay {
public:
    explicit Replay(const SnoozedEpisodes& rule) : rule_(rule), rows_(rule.targets_) {}

    void reset(std::size_t first_episode, std::size_t end_episode, double places) {
        first_episode_ = first_episode;
        start_ = rule_.order_.start(first_episode);
        const std::size_t size = rule_.order_.start(end_episode) - start_;
        for (Set* set : {&candidates_, &fired_, &on_positives_}) set->reset(size);
        states_.assign(end_episode - first_episode, {});
        changed_.clear();
        is_limited_ = places < static_cast<double>(size);
        if (!is_limited_) return;
        places_ = static_cast<std::size_t>(places);
        waiting_ = 0;
        served_.reset(size);
        unserved_.reset(size);
        if (size > position_of_arrival_.capacity())
            position_of_arrival_ = zeros_with_checks<std::size_t>(size);
        position_of_arrival_.resize(size);
        for_each_index(size, [&](std::size_t i) { position_of_arrival_[arrival_at(i)] = i; });
    }

    // Makes a row a candidate. If it fires, it silences the next alert, which lets a later
    // candidate fire, and so on until the alerts fall back into step.
    void add_candidate(std::size_t position) {
        const std::size_t episode = episode_at(position);
        const std::size_t first = begin_of(episode), end = begin_of(episode + 1);
        const auto snooze_end = [&](std::size_t i) {
            return rule_.snooze_end(episode, start_ + i) - start_;
        };
        candidates_.insert(position);
        const std::size_t last = fired_.before(position);
        if (last != Set::kNone && last >= first && position < snooze_end(last)) return;
        std::size_t& moves = states_[episode - first_episode_].moves;
        while (position < end && !fired_.has(position)) {
            if (++moves > kMostMoves + (end - first)) refuse(first, end);
            steps_.add();
            const std::size_t silenced = fired_.from(position), awake = snooze_end(position);
            fire(position, true);
            if (silenced < awake) fire(silenced, false);
            position = candidates_.from(awake);
        }
    }

    // Adds the increments for all that has changed since the last call.
    void write_changes(double score, Increments& out) {
        for (const std::size_t episode : changed_) {
            State& state = states_[episode - first_episode_];
            const std::size_t first = begin_of(episode),
                              first_on_positive = on_positives_.from(first);
            const std::size_t caught =
                first_on_positive < begin_of(episode + 1) ? first_on_positive : Set::kNone;
            double tp = 0, avoided = 0;
            for (const auto& [position, sign] : {std::pair(caught, 1), {state.caught, -1}}) {
                if (position == Set::kNone || caught == state.caught) continue;
                tp += sign;
                avoided += sign * error_cost(position, true);
                state.incurred -= sign * error_cost(position, false);
            }
            const std::size_t row = row_at(first);
            const double weight = rows_.weight_of(row), fp = state.alerts - tp;
            if (tp != 0 || avoided != 0) out.add({row, score, weight * tp, weight * avoided, 1});
            if (fp != 0 || state.incurred != 0)
                out.add({row, score, weight * fp, weight * state.incurred, 0});
            state = {caught, state.moves};
        }
        changed_.clear();
    }

    bool is_alert(std::size_t position) const {
        return is_limited_ ? served_.has(arrival_at(position)) : fired_.has(position);
    }

private:
    // The row that caught an episode when its changes were last written, and the changes since
    // then.
    struct State {
        std::size_t caught = Set::kNone, moves = 0;
        double alerts = 0, incurred = 0;
        bool has_changed = false;
    };

    std::size_t row_at(std::size_t position) const {
        return rule_.order_.row_at(start_ + position);
    }
    std::size_t begin_of(std::size_t episode) const { return rule_.order_.start(episode) - start_; }
    std::size_t arrival_at(std::size_t position) const {
        return rule_.arrival_of_row_[row_at(position)] - start_;
    }
    std::size_t episode_at(std::size_t position) const {
        if (states_.size() == 1) return first_episode_;
        return static_cast<std::size_t>(rule_.episodes_.of_row[row_at(position)]);
    }

    // Returns a row's error cost as a positive or as a false alarm. An episode's first positive row
    // is never a false alarm, so its cost as one may be blank.
    double error_cost(std::size_t position, bool positive) const {
        if (!rows_.costs || (!positive && rule_.first_positive_[row_at(position)])) return 0;
        return rows_.error_cost_of(row_at(position), positive);
    }

    // Makes a row fire, or stop firing. The budget serves the earliest rows that fire.
    void fire(std::size_t position, bool fires) {
        fires ? fired_.insert(position) : fired_.erase(position);
        if (!is_limited_) return count_alert(position, fires);
        const std::size_t arrival = arrival_at(position);
        if (fires) {
            serve(arrival, true);
            if (++waiting_ > places_) serve(served_.before(position_of_arrival_.size()), false);
            return;
        }
        const bool was_served = served_.has(arrival), had_others = waiting_-- > places_;
        if (was_served) serve(arrival, false);
        unserved_.erase(arrival);
        if (was_served && had_others) serve(unserved_.from(0), true);
    }
    void serve(std::size_t arrival, bool serves) {
        (serves ? served_ : unserved_).insert(arrival);
        (serves ? unserved_ : served_).erase(arrival);
        count_alert(position_of_arrival_[arrival], serves);
    }

    void count_alert(std::size_t position, bool is_raised) {
        const std::size_t episode = episode_at(position);
        State& state = states_[episode - first_episode_];
        if (!std::exchange(state.has_changed, true)) changed_.push_back(episode);
        state.alerts += is_raised ? 1 : -1;
        if (rows_.costs) state.incurred += (is_raised ? 1 : -1) * error_cost(position, false);
        if (!rule_.positive_[row_at(position)]) return;
        is_raised ? on_positives_.insert(position) : on_positives_.erase(position);
    }

    [[noreturn]] void refuse(std::size_t first, std::size_t end) const {
        throw std::domain_error("The episode that starts at `row " + std::to_string(row_at(first)) +
                                "` has " + std::to_string(end - first) +
                                " rows, and its scores drift so that each threshold moves "
                                "many alerts. Episodes of up to " +
                                std::to_string(kRowsOfAnyEpisode) +
                                " rows are always taken. Split it, such as by year.");
    }

    const SnoozedEpisodes& rule_;
    const Targets& rows_;
    std::size_t first_episode_ = 0, start_ = 0;
    Set candidates_, fired_, on_positives_;  // the last has the alerts on positive rows
    std::vector<State> states_;
    std::vector<std::size_t> changed_;
    StepCounter steps_;
    // Under a budget that can run out, the rows that fire are also kept by arrival.
    bool is_limited_ = false;
    std::size_t places_ = 0, waiting_ = 0;
    Set served_, unserved_;
    std::vector<std::size_t> position_of_arrival_;
};

Increments SnoozedEpisodes::increments(const Column& scores) const {
    check_finite(scores, targets_.size);
    Increments changes(targets_.costs.has_value());
    changes.reserve(std::min(targets_.size, 2 * requests_ + 4 * order_.blocks()));
    Replay<BitWord> short_replay(*this);
    Replay<BitTree> long_replay(*this);
    RunSorter sorter;
    std::vector<double> values;
    for_each_stretch([&](std::size_t first, std::size_t end, double places) {
        const std::size_t start = order_.start(first), size = order_.start(end) - start;
        if (size > values.size())
            values = zeros_with_checks<double>(std::max(size, 2 * values.size()));
        scores.type == Type::f32 ? gather<float>(scores, start, size, values.data())
                                 : gather<double>(scores, start, size, values.data());
        RunSorter::Entry* const entries = sorter.entries(size);
        std::size_t count = 0;
        for (std::size_t episode = first; episode < end; ++episode) {
            // Until the first row's snooze would end, only a new highest score can fire.
            const std::size_t awake = snooze_end(episode, order_.start(episode)) - start;
            double highest = -kInfinity;
            const std::size_t stop = order_.start(episode + 1) - start;
            const std::size_t from = order_.start(episode) - start;
            for_each_index(stop - from, [&](std::size_t step) {
                const std::size_t i = from + step;
                entries[count].index = i;
                count += (values[i] > highest) | (i >= awake);
                highest = std::max(highest, values[i]);
            });
        }
        for_each_index(
            count, [&](std::size_t i) { entries[i].key = ~rising_bits(values[entries[i].index]); });
        const RunSorter::Entry* const sorted = sorter.sorted(count);
        const auto lower_threshold = [&](auto& replay) {
            replay.reset(first, end, places);
            for (std::size_t i = 0; i < count; ++i) {
                check_stop_at(i);
                const double score = values[sorted[i].index];
                replay.add_candidate(sorted[i].index);
                if (i + 1 == count || values[sorted[i + 1].index] != score) {
                    replay.write_changes(score, changes);
                }
            }
        };
        if (size >= BitWord::kNumbers) return lower_threshold(long_replay);
        vectorized([&] { lower_threshold(short_replay); });
    });
    return changes;
}

// Writes the alerts at one threshold. Candidates that are added in order of time move no alert, so
// this takes linear time.
void SnoozedEpisodes::replay_at(const Column& scores, double threshold, bool within_budget,
                                std::uint8_t* out) const {
    write_candidates(scores, targets_.size, threshold, out);
    Replay<BitTree> replay(*this);
    for_each_stretch([&](std::size_t first, std::size_t end, double places) {
        const std::size_t start = order_.start(first), size = order_.start(end) - start;
        replay.reset(first, end, within_budget ? places : kInfinity);
        for (std::size_t i = 0; i < size; ++i) {
            check_stop_at(start + i);
            if (out[order_.row_at(start + i)]) replay.add_candidate(i);
        }
        for_each_index(size,
                       [&](std::size_t i) { out[order_.row_at(start + i)] = replay.is_alert(i); });
    });
}

void SnoozedEpisodes::write_alerts(const Column& scores, double threshold,
                                   std::uint8_t* out) const {
    replay_at(scores, threshold, true, out);
}

void SnoozedEpisodes::write_requests(const Column& scores, double threshold,
                                     std::uint8_t* out) const {
    replay_at(scores, threshold, false, out);
}

}  // namespace

std::shared_ptr<EpisodeRule> snoozed_episodes(const Targets& targets, std::optional<Budget> budget,
                                              const Episodes& episodes, double snooze) {
    return std::make_shared<SnoozedEpisodes>(targets, std::move(budget), episodes, snooze);
}

}  // namespace costsweep
