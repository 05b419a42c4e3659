#include "kernel/rules/episodes.hpp"

#include <algorithm>
#include <utility>

#include "kernel/rules/ranked_queue.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {

EpisodeRule::EpisodeRule(const Targets& targets, std::optional<Budget> budget,
                         const Episodes& episodes)
    : AlertRule(targets, std::move(budget)),
      episodes_(episodes),
      order_(episodes.of_row, episodes.count, episodes.times, targets.size),
      positive_(targets.size),
      first_positive_(targets.size) {
    read_tiles(targets, [&](std::size_t begin, const Tile& tile) {
        std::copy_n(tile.positive.data(), tile.size, &positive_[begin]);
    });
    StepCounter steps;
    for (std::size_t episode = 0; episode < order_.blocks(); ++episode) {
        std::size_t i = order_.start(episode);
        const std::size_t end = order_.start(episode + 1);
        if (i == end ||
            (budget_ && budget_->period_of(order_.row_at(i)) >= budget_->alerts.size())) {
            throw BadValue();
        }
        steps.add(end - i);
        while (i < end && !positive_[order_.row_at(i)]) ++i;
        if (i < end) first_positive_[order_.row_at(i)] = 1;
    }
}

Targets EpisodeRule::counted() const {
    return {targets_.size,
            {column_of(first_positive_.data(), Type::u8), 1, 0},
            targets_.weights,
            targets_.costs};
}

std::vector<EpisodeOutcome> EpisodeRule::outcomes(const Column& scores, double threshold) const {
    std::vector<std::uint8_t> alerts(targets_.size);
    write_alerts(scores, threshold, alerts.data());
    std::vector<EpisodeOutcome> by_episode(order_.blocks(), {0, 0, -1, -1, -1, -1});
    for (std::size_t episode = 0; episode < by_episode.size(); ++episode) {
        EpisodeOutcome& outcome = by_episode[episode];
        outcome.first_row = static_cast<std::int64_t>(order_.row_at(order_.start(episode)));
        for (std::size_t i = order_.start(episode); i < order_.start(episode + 1); ++i) {
            check_stop_at(i);
            const std::size_t row = order_.row_at(i);
            outcome.last_row = static_cast<std::int64_t>(row);
            outcome.alerts += alerts[row];
            if (!positive_[row]) continue;
            outcome.last_positive_row = outcome.last_row;
            if (alerts[row] && outcome.on_positives++ == 0) outcome.catch_row = outcome.last_row;
        }
    }
    return by_episode;
}

namespace {

class RankedEpisodes final : public EpisodeRule {
public:
    RankedEpisodes(const Targets& targets, Budget budget, const Episodes& episodes)
        : EpisodeRule(targets, std::move(budget), episodes) {
        std::vector<std::size_t> first_rows;
        for (std::size_t i = 0; i < order_.blocks(); ++i)
            first_rows.push_back(order_.row_at(order_.start(i)));
        CompensatedSum<double> capacity;
        for (const double places : capacity_by_row(first_rows)) capacity.add(places);
        capacity_ = capacity.value();
    }

    Increments increments(const Column& scores) const override {
        const std::vector<std::size_t> rows = highest_rows(scores);
        std::vector<double> values, weights;
        std::vector<std::int64_t> periods, times;  // `times` holds the bits of int64 or float64
        for (const std::size_t row : rows) {
            check_stop_at(values.size());
            values.push_back(scores.number(row));
            weights.push_back(targets_.weight_of(row));
            periods.push_back(budget_->period_of_row[row]);
            times.push_back(episodes_.times.at<std::int64_t>(row));
        }
        const auto queue =
            ranked_queue({rows.size(), {kZeros, 1, 0}, column_of(weights.data(), Type::f64), {}},
                         {periods.data(), budget_->alerts}, ByClass{1, 1},
                         column_of(times.data(), episodes_.times.type));
        const Increments of_queue = queue->increments(column_of(values.data(), Type::f64));
        Increments served(targets_.costs.has_value());
        for (const Increments::Item& item : of_queue.items()) {
            check_stop_at(served.items().size());
            const std::size_t row = rows[item.row];
            served.add(targets_, row, item.score, item.weight / weights[item.row], positive_[row]);
        }
        return served;
    }

private:
    void write_requests(const Column& scores, double threshold, std::uint8_t* out) const override {
        std::fill_n(out, targets_.size, 0);
        for (const std::size_t row : highest_rows(scores))
            out[row] = scores.number(row) >= threshold;
    }
    bool always_requests(std::size_t row) const override {
        return row == order_.row_at(order_.start(static_cast<std::size_t>(episodes_.of_row[row])));
    }

    // Returns each episode's highest-scoring row. They come in the input's order, which settles
    // ties in time.
    std::vector<std::size_t> highest_rows(const Column& scores) const {
        check_finite(scores, targets_.size);
        std::vector<std::uint8_t> is_highest(targets_.size);
        for (std::size_t episode = 0; episode < order_.blocks(); ++episode) {
            std::size_t best = order_.row_at(order_.start(episode));
            check_stop_at(episode);
            for (std::size_t i = order_.start(episode) + 1; i < order_.start(episode + 1); ++i) {
                check_stop_at(i);
                if (scores.number(order_.row_at(i)) > scores.number(best)) best = order_.row_at(i);
            }
            is_highest[best] = 1;
        }
        std::vector<std::size_t> rows;
        for (std::size_t row = 0; row < is_highest.size(); ++row) {
            if (is_highest[row]) rows.push_back(row);
        }
        return rows;
    }
};

}  // namespace

std::shared_ptr<EpisodeRule> ranked_episodes(const Targets& targets, Budget budget,
                                             const Episodes& episodes) {
    return std::make_shared<RankedEpisodes>(targets, std::move(budget), episodes);
}

}  // namespace costsweep
