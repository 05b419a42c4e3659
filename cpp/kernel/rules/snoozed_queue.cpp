// A new alert can take another episode's place, which lets that episode alert in the next period
// and take a third one's place. So the threshold is lowered over all the periods together, and each
// change is followed forward in time until the alerts fall back into step. Most rows could never be
// alerts, and are left out first.
#include "kernel/rules/snoozed_queue.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <utility>
#include <vector>

#include "kernel/rules/snooze.hpp"
#include "kernel/rules/snoozed_rows.hpp"
#include "kernel/support/bit_tree.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

// The highest scores of one period's leading episodes, as its rows arrive.
class LeadingEpisodes {
public:
    explicit LeadingEpisodes(std::size_t episodes) : highest_(episodes) {}

    void start_period(std::size_t leaders) {
        ++period_;
        scores_.assign(leaders, -kInfinity);
        scores_.push_back(kInfinity);
    }

    // Returns the least leader's score, which is minus infinity until there are enough episodes.
    double least() const { return scores_[0]; }

    // Notes a score that is above the least.
    void add(std::size_t episode, double score) {
        Highest& own = highest_[episode];
        const double before = own.period == period_ ? std::max(own.score, least()) : least();
        if (score <= before) return;
        own = {period_, score};
        const auto replaced = std::lower_bound(scores_.begin(), scores_.end(), before);
        const auto above = std::lower_bound(replaced, scores_.end(), score);
        *std::copy(replaced + 1, above, replaced) = score;
    }

private:
    struct Highest {
        std::size_t period = 0;
        double score = 0;
    };

    std::vector<Highest> highest_;  // by episode
    std::vector<double> scores_;    // rising
    std::size_t period_ = 0;
};

class SnoozedQueue final : public EpisodeRule {
public:
    SnoozedQueue(const Targets& targets, Budget budget, const Episodes& episodes, double snooze,
                 TimeOrder arrivals)
        : EpisodeRule(targets, std::move(budget), episodes),
          snooze_(snooze),
          arrivals_(std::move(arrivals)) {
        with_time_type(episodes.times, [&](auto zero) { count_rivals<decltype(zero)>(); });
        always_alerts_.resize(targets.size, 1);
        replay_in_order(always_alerts_.data(), false);
        capacity_ =
            static_cast<double>(std::count(always_alerts_.begin(), always_alerts_.end(), 1));
    }

    Increments increments(const Column& scores) const override;

    void write_alerts(const Column& scores, double threshold, std::uint8_t* out) const override {
        write_candidates(scores, targets_.size, threshold, out);
        replay_in_order(out, false);
    }

private:
    class Replay;

    void write_requests(const Column& scores, double threshold, std::uint8_t* out) const override {
        write_candidates(scores, targets_.size, threshold, out);
        replay_in_order(out, true);
    }
    bool always_requests(std::size_t row) const override { return always_alerts_[row]; }

    std::size_t rows_in(std::size_t period) const {
        return arrivals_.start(period + 1) - arrivals_.start(period);
    }
    std::size_t places_in(std::size_t period) const {
        return static_cast<std::size_t>(
            std::min(static_cast<double>(rows_in(period)), budget_->alerts[period]));
    }

    // Returns whether an alert on one row silences a row of its episode that is no earlier.
    bool silences(std::size_t alert, std::size_t row) const {
        const Column& times = episodes_.times;
        return with_time_type(times, [&](auto zero) {
            using Time = decltype(zero);
            return !are_apart(times.at<Time>(alert), times.at<Time>(row), snooze_);
        });
    }

    // Finds, for each period, how many episodes must have had a candidate for it to be surely full.
    // That is its own budget, plus those of the periods whose snoozes can reach into it.
    template <class Time>
    void count_rivals() {
        const std::size_t periods = arrivals_.blocks();
        for (std::size_t period = 0; period < periods; ++period)
            rivals_.push_back(places_in(period));
        if (!spans_periods()) return;
        const auto time_at = [&](std::size_t arrival) {
            return episodes_.times.at<Time>(arrivals_.row_at(arrival));
        };
        using Mark = std::pair<Time, std::size_t>;  // a time, and the places of periods up to it
        std::vector<Mark> starts, ends;
        for (std::size_t period = 0; period < periods; ++period) {
            if (!rows_in(period)) continue;
            starts.emplace_back(time_at(arrivals_.start(period)), places_in(period));
            ends.emplace_back(time_at(arrivals_.start(period + 1) - 1), places_in(period));
        }
        for (std::vector<Mark>* marks : {&starts, &ends}) {
            stable_sort_with_checks(marks->begin(), marks->end(), std::less<>());
            for (std::size_t i = 1; i < marks->size(); ++i)
                (*marks)[i].second += (*marks)[i - 1].second;
        }
        const auto places_while = [](const std::vector<Mark>& marks, auto holds) {
            const auto end = std::partition_point(marks.begin(), marks.end(),
                                                  [&](const Mark& x) { return holds(x.first); });
            return end == marks.begin() ? 0 : end[-1].second;
        };
        for_each_index(periods, [&](std::size_t period) {
            if (!rows_in(period) || !places_in(period)) return;
            const Time first = time_at(arrivals_.start(period)),
                       last = time_at(arrivals_.start(period + 1) - 1);
            const auto has_begun = [&](Time start) { return start <= last; };
            const auto is_over = [&](Time end) {
                return end < first && are_apart(end, first, snooze_);
            };
            rivals_[period] = places_while(starts, has_begun) - places_while(ends, is_over);
        });
    }

    // Turns a mark on each candidate into one on each alert, by the rule's plain definition. With
    // `keep_waiting`, a candidate that only lacks a place keeps its mark too.
    void replay_in_order(std::uint8_t* marks, bool keep_waiting) const {
        constexpr std::size_t kNoAlert = ~std::size_t{0};
        std::vector<std::size_t> last_alert(order_.blocks(), kNoAlert), places;
        for (std::size_t period = 0; period < arrivals_.blocks(); ++period)
            places.push_back(places_in(period));
        const auto decide = [&](std::size_t row) {
            if (!marks[row]) return;
            std::size_t& left = places[budget_->period_of(row)];
            if (!left && !keep_waiting) return void(marks[row] = 0);
            std::size_t& last = last_alert[episode_of(row)];
            marks[row] = last == kNoAlert || !silences(last, row);
            if (marks[row] && left) last = row, --left;
        };
        const auto decide_in = [&](const TimeOrder& order) {
            for_each_index(targets_.size, [&](std::size_t i) { decide(order.row_at(i)); });
        };
        periods_overlap() ? decide_in(TimeOrder(episodes_.times, targets_.size))
                          : decide_in(arrivals_);
    }

    // Returns whether taking the periods one after another would put an episode out of order.
    bool periods_overlap() const {
        Moment latest;
        for (std::size_t period = 0; spans_periods() && period < arrivals_.blocks(); ++period) {
            if (!rows_in(period)) continue;
            const std::size_t first = arrivals_.row_at(arrivals_.start(period)),
                              last = arrivals_.row_at(arrivals_.start(period + 1) - 1);
            if (moment_of(first) < latest) return true;
            latest = moment_of(last);
        }
        return false;
    }

    // Adds the rows of a period that could be alerts, in order of arrival. A row cannot be one if
    // enough episodes have had an earlier row that scores as high.
    template <class Score>
    void add_possible_alerts(std::size_t period, const Column scores, LeadingEpisodes& leaders,
                             std::vector<std::uint32_t>& rows) const {
        constexpr std::size_t kMostLeaders = 2048;  // more would be slow to keep in order
        const bool filters = rivals_[period] < std::min(rows_in(period), kMostLeaders);
        leaders.start_period(filters ? rivals_[period] : 1);
        double least = leaders.least();
        for_each_index(rows_in(period), [&, first = arrivals_.start(period)](std::size_t i) {
            const std::size_t row = arrivals_.row_at(first + i);
            const double score = scores.at<Score>(row);
            if (score <= least) return;
            append_with_checks(rows, static_cast<std::uint32_t>(row));
            if (!filters) return;
            leaders.add(episode_of(row), score);
            least = leaders.least();
        });
    }

    double snooze_;
    TimeOrder arrivals_;                       // by period
    std::vector<std::size_t> rivals_;          // by period; see count_rivals
    std::vector<std::uint8_t> always_alerts_;  // by row, if every row is a candidate
};

// The alerts among some rows, kept up to date as those become candidates.
//
// An episode has a chain of requests. One that is served is followed by the first candidate after
// its snooze. One that waits is followed by the first in another period, since its own is full.
// Each period serves its earliest requests. A position counts the rows by episode and then by time,
// and an arrival counts them by period and then by time.
class SnoozedQueue::Replay {
public:
    Replay(const SnoozedQueue& rule, const Column& scores, Increments& out)
        : rule_(rule),
          scores_(scores),
          out_(out),
          alerts_(*this, rule.targets_, rule.positive_.data(), rule.first_positive_.data()),
          number_of_episode_(rule.order_.blocks(), kUnseen) {}

    // Writes the increments of these rows, which are in order of arrival and hold whole episodes.
    void lower_threshold(const std::vector<std::uint32_t>& rows) {
        lay_out(rows);
        for (BitTree* set : {&candidates_, &requests_, &served_, &waiting_})
            set->reset(rows.size());
        alerts_.reset(episode_starts_.size() - 1, rows.size());
        const std::size_t count = enter_scores();
        const RunSorter::Entry* const sorted = sorter_.sorted(count);
        for_each_index(count, [&](std::size_t i) {
            constexpr std::size_t kAhead = 8;
            const std::size_t position = sorted[i].index;
            prefetch_for_read(&slots_[sorted[std::min(i + kAhead, count - 1)].index]);
            add_candidate(position);
            const double score = slots_[position].score;
            if (i + 1 < count && slots_[sorted[i + 1].index].score == score) return;
            settle();
            alerts_.write_changes(score, out_);
        });
    }

    // The layout for EpisodeAlerts.
    std::size_t row_at(std::size_t position) const { return slots_[position].row; }
    std::size_t begin_of(std::size_t episode) const { return episode_starts_[episode]; }

private:
    using Index = std::uint32_t;
    static constexpr Index kUnseen = ~Index{0};

    // A row, with the positions at which its snooze ends and its episode leaves its period.
    struct Slot {
        double score;
        Index row, episode, period, arrival, snooze_end, period_end;
    };
    struct Period {
        std::size_t first_arrival, end_arrival, places, requests;
    };
    struct Change {
        Moment moment;
        std::size_t position;
        bool operator<(const Change& other) const { return moment > other.moment; }
    };

    static Index as_index(std::size_t i) { return static_cast<Index>(i); }

    void lay_out(const std::vector<std::uint32_t>& rows) {
        episode_starts_.assign(2, 0);
        for_each_index(rows.size(), [&](std::size_t i) {
            Index& number = number_of_episode_[rule_.episode_of(rows[i])];
            if (number == kUnseen) {
                number = as_index(episode_starts_.size() - 2);
                episode_starts_.push_back(0);
            }
            ++episode_starts_[number + 2];
        });
        std::partial_sum(episode_starts_.begin(), episode_starts_.end(), episode_starts_.begin());
        slots_ = storage_.at_least(rows.size());
        periods_.clear();
        std::size_t last_period = ~std::size_t{0};
        for_each_index(rows.size(), [&](std::size_t i) {
            const std::size_t period = rule_.budget_->period_of(rows[i]);
            if (std::exchange(last_period, period) != period)
                periods_.push_back({i, i, rule_.places_in(period), 0});
            ++periods_.back().end_arrival;
            const Index episode = number_of_episode_[rule_.episode_of(rows[i])];
            slots_[episode_starts_[episode + 1]++] = {scores_.number(rows[i]),
                                                      rows[i],
                                                      episode,
                                                      as_index(periods_.size() - 1),
                                                      as_index(i),
                                                      0,
                                                      0};
        });
        episode_starts_.pop_back();
        position_of_arrival_.at_least(rows.size());
        for_each_index(episode_starts_.size() - 1, [&](std::size_t i) { link_episode(i); });
    }

    void link_episode(std::size_t episode) {
        const std::size_t first = begin_of(episode), end = begin_of(episode + 1);
        steps_.add(end - first);
        if (periods_overlap_) {
            stable_sort_with_checks(slots_ + first, slots_ + end,
                                    [&](const Slot& a, const Slot& b) {
                                        return rule_.moment_of(a.row) < rule_.moment_of(b.row);
                                    });
        }
        for (std::size_t i = first, awake = first, leaves = first; i < end; ++i) {
            Slot& slot = slots_[i];
            awake = std::max(awake, i + 1), leaves = std::max(leaves, i + 1);
            while (awake < end && rule_.silences(slot.row, slots_[awake].row)) ++awake;
            while (leaves < end && slots_[leaves].period == slot.period) ++leaves;
            slot.snooze_end = as_index(awake), slot.period_end = as_index(leaves);
            position_of_arrival_.data()[slot.arrival] = as_index(i);
        }
    }

    // Gives the sorter the rows that could be requests, and returns how many there are. Until an
    // episode's first row would stop holding the next back, only a new highest score can be one.
    std::size_t enter_scores() {
        RunSorter::Entry* const entries = sorter_.entries(episode_starts_.back());
        std::size_t count = 0;
        for_each_index(episode_starts_.size() - 1, [&](std::size_t episode) {
            const Slot& first = slots_[begin_of(episode)];
            const std::size_t free = std::min(first.snooze_end, first.period_end);
            double highest = -kInfinity;
            for (std::size_t i = begin_of(episode); i < begin_of(episode + 1); ++i) {
                entries[count].index = i;
                entries[count].key = ~rising_bits(slots_[i].score);
                count += (slots_[i].score > highest) | (i >= free);
                highest = std::max(highest, slots_[i].score);
            }
        });
        return count;
    }

    // Returns the first position at which the request after this one may be.
    std::size_t reach_of(std::size_t request) const {
        const Slot& slot = slots_[request];
        return served_.has(slot.arrival) ? slot.snooze_end : slot.period_end;
    }

    void add_candidate(std::size_t position) {
        candidates_.insert(position);
        const std::size_t last = requests_.before(position);
        if (last == BitTree::kNone || position >= reach_of(last)) add_request(position);
    }

    // Mends the chain after each request that is new, or has gained or lost its place. A change
    // affects only later rows, so taking the earliest first handles each row about once.
    void settle() {
        while (!changes_.empty()) {
            std::pop_heap(changes_.begin(), changes_.end());
            const std::size_t position = changes_.back().position;
            changes_.pop_back();
            if (!requests_.has(position)) continue;
            count_move();
            const std::size_t reach = reach_of(position);
            for (std::size_t held; (held = requests_.from(position + 1)) < reach;)
                remove_request(held);
            const std::size_t next = candidates_.from(reach);
            if (next < begin_of(slots_[position].episode + 1) && !requests_.has(next))
                add_request(next);
        }
    }

    void add_request(std::size_t position) {
        const Slot& slot = slots_[position];
        Period& period = periods_[slot.period];
        requests_.insert(position);
        note_change(position);
        if (period.requests++ >= period.places) {
            const std::size_t latest = served_.before(period.end_arrival);
            if (latest < slot.arrival) return waiting_.insert(slot.arrival);
            waiting_.insert(latest);
            note_change(serve(latest, false));
        }
        serve(slot.arrival, true);
    }

    void remove_request(std::size_t position) {
        const Slot& slot = slots_[position];
        Period& period = periods_[slot.period];
        requests_.erase(position);
        const bool others_wait = period.requests-- > period.places;
        if (!served_.has(slot.arrival)) return waiting_.erase(slot.arrival);
        serve(slot.arrival, false);
        if (!others_wait) return;
        const std::size_t earliest = waiting_.from(period.first_arrival);
        waiting_.erase(earliest);
        note_change(serve(earliest, true));
    }

    // Gives a request a place or takes its place away, and returns its position.
    std::size_t serve(std::size_t arrival, bool serves) {
        const std::size_t position = position_of_arrival_.data()[arrival];
        serves ? served_.insert(arrival) : served_.erase(arrival);
        alerts_.count(slots_[position].episode, position, serves);
        return position;
    }

    void note_change(std::size_t position) {
        changes_.push_back({rule_.moment_of(slots_[position].row), position});
        std::push_heap(changes_.begin(), changes_.end());
    }

    // Keeps the time and the memory in proportion to the rows.
    void count_move() {
        constexpr std::size_t kMovesARow = 64, kIncrementsARow = 8, kSpareIncrements = 1 << 24;
        const std::size_t rows = rule_.targets_.size;
        steps_.add();
        if (++moves_ <= kMostMoves + kMovesARow * rows &&
            out_.items().size() <= kSpareIncrements + kIncrementsARow * rows) {
            return;
        }
        throw std::domain_error(
            "Under this budget and snooze, each threshold moves alerts far into the future, and "
            "there are too many thresholds to follow them all. Round the scores to fewer values, "
            "such as 1,000, both here and in use.");
    }

    const SnoozedQueue& rule_;
    const Column scores_;
    Increments& out_;
    const bool periods_overlap_ = rule_.periods_overlap();
    EpisodeAlerts<BitTree, Replay> alerts_;

    std::vector<Index> number_of_episode_, episode_starts_;
    Buffer<Slot> storage_;
    Slot* slots_ = nullptr;  // by position
    Buffer<Index> position_of_arrival_;
    std::vector<Period> periods_;
    RunSorter sorter_;

    BitTree candidates_, requests_;  // by position
    BitTree served_, waiting_;       // the requests, by arrival
    std::vector<Change> changes_;    // a heap, with the earliest on top
    std::size_t moves_ = 0;
    StepCounter steps_;
};

Increments SnoozedQueue::increments(const Column& scores) const {
    check_finite(scores, targets_.size);
    Increments changes(targets_.costs.has_value());
    Replay replay(*this, scores, changes);
    LeadingEpisodes leaders(order_.blocks());
    std::vector<std::uint32_t> rows;
    rows.reserve(kStepsPerCheck);
    StepCounter steps;
    for (std::size_t period = 0; period < arrivals_.blocks(); ++period) {
        steps.add(rows_in(period));
        if (places_in(period)) {
            scores.type == Type::f32 ? add_possible_alerts<float>(period, scores, leaders, rows)
                                     : add_possible_alerts<double>(period, scores, leaders, rows);
        }
        // Periods that share no episode are replayed apart, which keeps each in cache.
        if (rows.empty() || (spans_periods() && period + 1 < arrivals_.blocks())) continue;
        replay.lower_threshold(rows);
        rows.clear();
    }
    return changes;
}

// Returns whether some period could have more requests than places. It has the most if every row
// is a candidate, and no snooze reaches it from another period.
template <class Time>
bool can_run_out(const Budget& budget, const TimeOrder& arrivals, const Episodes& episodes,
                 double snooze) {
    struct Request {
        std::size_t period = ~std::size_t{0};
        Time time{};
    };
    std::vector<Request> last(episodes.count);
    for (std::size_t period = 0; period < arrivals.blocks(); ++period) {
        double places = budget.alerts[period];
        for (std::size_t i = arrivals.start(period); i < arrivals.start(period + 1); ++i) {
            check_stop_at(i);
            const std::size_t row = arrivals.row_at(i);
            const auto episode = static_cast<std::size_t>(episodes.of_row[row]);
            if (episode >= last.size()) throw BadValue();
            const Time time = episodes.times.at<Time>(row);
            if (last[episode].period == period && !are_apart(last[episode].time, time, snooze))
                continue;
            if (--places < 0) return true;
            last[episode] = {period, time};
        }
    }
    return false;
}

}  // namespace

std::shared_ptr<EpisodeRule> snoozed_queue(const Targets& targets, Budget budget,
                                           const Episodes& episodes, double snooze) {
    TimeOrder arrivals(budget.period_of_row, budget.alerts.size(), episodes.times, targets.size);
    const bool is_a_limit = with_time_type(episodes.times, [&](auto zero) {
        return can_run_out<decltype(zero)>(budget, arrivals, episodes, snooze);
    });
    if (!is_a_limit) return snoozed_episodes(targets, std::move(budget), episodes, snooze);
    return std::make_shared<SnoozedQueue>(targets, std::move(budget), episodes, snooze,
                                          std::move(arrivals));
}

}  // namespace costsweep
