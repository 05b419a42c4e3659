#include "kernel/rules/snooze.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "kernel/rules/snoozed_rows.hpp"
#include "kernel/support/bit_tree.hpp"
#include "kernel/support/simd.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

// The snooze rule, which takes one episode at a time. A position is an index into the TimeOrder.
class SnoozedEpisodes final : public EpisodeRule {
public:
    SnoozedEpisodes(const Targets& targets, std::optional<Budget> budget, const Episodes& episodes,
                    double snooze)
        : EpisodeRule(targets, std::move(budget), episodes), alerts_once_(std::isinf(snooze)) {
        if (!alerts_once_) {
            with_time_type(episodes.times,
                           [&](auto zero) { find_snooze_ends<decltype(zero)>(snooze); });
        }
        always_requests_.resize(targets.size);
        StepCounter steps;
        CompensatedSum<double> capacity;
        for (std::size_t episode = 0; episode < order_.blocks(); ++episode) {
            std::size_t requests = 0;
            for (std::size_t i = order_.start(episode); i < order_.start(episode + 1);
                 i = snooze_end(episode, i)) {
                always_requests_[order_.row_at(i)] = 1;
                ++requests;
                steps.add();
            }
            requests_ += requests;
            capacity.add(static_cast<double>(requests) *
                         targets.weight_of(order_.row_at(order_.start(episode))));
        }
        capacity_ = capacity.value();
    }

    Increments increments(const Column& scores) const override;

    void write_alerts(const Column& scores, double threshold, std::uint8_t* out) const override {
        write_candidates(scores, targets_.size, threshold, out);
        for (std::size_t episode = 0; episode < order_.blocks(); ++episode) {
            std::size_t awake = 0;
            for (std::size_t i = order_.start(episode); i < order_.start(episode + 1); ++i) {
                check_stop_at(i);
                if (out[order_.row_at(i)] &= i >= awake) awake = snooze_end(episode, i);
            }
        }
    }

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

    void write_requests(const Column& scores, double threshold, std::uint8_t* out) const override {
        write_alerts(scores, threshold, out);
    }
    bool always_requests(std::size_t row) const override { return always_requests_[row]; }

    bool alerts_once_;
    std::size_t requests_ = 0;                   // if every row is a candidate
    Buffer<std::uint32_t> snooze_ends_;          // by position
    std::vector<std::uint8_t> always_requests_;  // by row
};

// One episode's alerts, kept up to date as its rows become candidates, one by one and in any order.
// Positions count from the episode's first row.
template <class Set>
class SnoozedEpisodes::Replay {
public:
    explicit Replay(const SnoozedEpisodes& rule)
        : rule_(rule),
          alerts_(*this, rule.targets_, rule.positive_.data(), rule.first_positive_.data()) {}

    void reset(std::size_t episode) {
        episode_ = episode;
        start_ = rule_.order_.start(episode);
        size_ = rule_.order_.start(episode + 1) - start_;
        moves_ = 0;
        candidates_.reset(size_);
        fired_.reset(size_);
        alerts_.reset(1, size_);
    }

    // Makes a row a candidate. If it fires, it silences the next alert, which lets a later
    // candidate fire, and so on until the alerts fall back into step.
    void add_candidate(std::size_t position) {
        candidates_.insert(position);
        const std::size_t last = fired_.before(position);
        if (last != Set::kNone && position < snooze_end(last)) return;
        while (position < size_ && !fired_.has(position)) {
            if (++moves_ > kMostMoves + size_) refuse();
            steps_.add();
            const std::size_t silenced = fired_.from(position), awake = snooze_end(position);
            fire(position, true);
            if (silenced < awake) fire(silenced, false);
            position = candidates_.from(awake);
        }
    }

    void write_changes(double score, Increments& out) { alerts_.write_changes(score, out); }

    // The layout for EpisodeAlerts.
    std::size_t row_at(std::size_t position) const {
        return rule_.order_.row_at(start_ + position);
    }
    std::size_t begin_of(std::size_t episode) const { return episode * size_; }

private:
    std::size_t snooze_end(std::size_t position) const {
        return rule_.snooze_end(episode_, start_ + position) - start_;
    }

    void fire(std::size_t position, bool fires) {
        fires ? fired_.insert(position) : fired_.erase(position);
        alerts_.count(0, position, fires);
    }

    [[noreturn]] void refuse() const {
        throw std::domain_error("The episode that starts at `row " + std::to_string(row_at(0)) +
                                "` has " + std::to_string(size_) +
                                " rows, and its scores drift so that each threshold moves "
                                "many alerts. Episodes of up to " +
                                std::to_string(kRowsOfAnyEpisode) +
                                " rows are always taken. Split it, such as by year.");
    }

    const SnoozedEpisodes& rule_;
    EpisodeAlerts<Set, Replay> alerts_;
    std::size_t episode_ = 0, start_ = 0, size_ = 0, moves_ = 0;
    Set candidates_, fired_;
    StepCounter steps_;
};

Increments SnoozedEpisodes::increments(const Column& scores) const {
    check_finite(scores, targets_.size);
    Increments changes(targets_.costs.has_value());
    changes.reserve(std::min(targets_.size, 2 * requests_ + 4 * order_.blocks()));
    Replay<BitWord> short_replay(*this);
    Replay<BitTree> long_replay(*this);
    RunSorter sorter;
    std::vector<double> values;
    for (std::size_t episode = 0; episode < order_.blocks(); ++episode) {
        const std::size_t start = order_.start(episode), size = order_.start(episode + 1) - start;
        if (size > values.size())
            values = zeros_with_checks<double>(std::max(size, 2 * values.size()));
        scores.type == Type::f32 ? gather<float>(scores, start, size, values.data())
                                 : gather<double>(scores, start, size, values.data());
        RunSorter::Entry* const entries = sorter.entries(size);
        std::size_t count = 0;
        // Until the first row's snooze would end, only a new highest score can fire.
        const std::size_t awake = snooze_end(episode, start) - start;
        double highest = -kInfinity;
        for_each_index(size, [&](std::size_t i) {
            entries[count].index = i;
            count += (values[i] > highest) | (i >= awake);
            highest = std::max(highest, values[i]);
        });
        for_each_index(
            count, [&](std::size_t i) { entries[i].key = ~rising_bits(values[entries[i].index]); });
        const RunSorter::Entry* const sorted = sorter.sorted(count);
        const auto lower_threshold = [&](auto& replay) {
            replay.reset(episode);
            for (std::size_t i = 0; i < count; ++i) {
                check_stop_at(i);
                const double score = values[sorted[i].index];
                replay.add_candidate(sorted[i].index);
                if (i + 1 == count || values[sorted[i + 1].index] != score) {
                    replay.write_changes(score, changes);
                }
            }
        };
        if (size >= BitWord::kNumbers) {
            lower_threshold(long_replay);
        } else {
            vectorized([&] { lower_threshold(short_replay); });
        }
        check_stop_at(episode);
    }
    return changes;
}

}  // namespace

std::shared_ptr<EpisodeRule> snoozed_episodes(const Targets& targets, std::optional<Budget> budget,
                                              const Episodes& episodes, double snooze) {
    return std::make_shared<SnoozedEpisodes>(targets, std::move(budget), episodes, snooze);
}

}  // namespace costsweep
