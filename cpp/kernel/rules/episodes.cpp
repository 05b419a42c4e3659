#include "kernel/rules/episodes.hpp"

#include <algorithm>
#include <utility>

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
        if (i == end) throw BadValue();
        steps.add(end - i);
        while (i < end && !positive_[order_.row_at(i)]) ++i;
        if (i < end) first_positive_[order_.row_at(i)] = 1;
    }
    if (!budget_) return;
    auto first_period = zeros_with_checks<std::size_t>(order_.blocks());
    for_each_index(order_.blocks(), [&](std::size_t episode) {
        first_period[episode] = budget_->period_of(order_.row_at(order_.start(episode)));
    });
    for_each_index(targets.size, [&](std::size_t row) {
        if (budget_->period_of(row) >= budget_->alerts.size()) throw BadValue();
        spans_periods_ |= budget_->period_of(row) != first_period[episode_of(row)];
    });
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
    std::vector<EpisodeOutcome> by_episode(order_.blocks(), {0, 0, -1, -1, -1, -1, -1});
    for (std::size_t episode = 0; episode < by_episode.size(); ++episode) {
        EpisodeOutcome& outcome = by_episode[episode];
        outcome.first_row = static_cast<std::int64_t>(order_.row_at(order_.start(episode)));
        for (std::size_t i = order_.start(episode); i < order_.start(episode + 1); ++i) {
            check_stop_at(i);
            const std::size_t row = order_.row_at(i);
            outcome.last_row = static_cast<std::int64_t>(row);
            outcome.alerts += alerts[row];
            if (!positive_[row]) continue;
            if (first_positive_[row]) outcome.first_positive_row = outcome.last_row;
            outcome.last_positive_row = outcome.last_row;
            if (alerts[row] && outcome.on_positives++ == 0) outcome.catch_row = outcome.last_row;
        }
    }
    return by_episode;
}

double EpisodeRule::usual_gap() const {
    std::vector<double> gaps;
    gaps.reserve(targets_.size - order_.blocks());
    with_time_type(episodes_.times, [&](auto zero) {
        using Time = decltype(zero);
        for (std::size_t episode = 0; episode < order_.blocks(); ++episode) {
            for (std::size_t i = order_.start(episode) + 1; i < order_.start(episode + 1); ++i) {
                check_stop_at(i);
                const double gap = time_between(episodes_.times.at<Time>(order_.row_at(i - 1)),
                                                episodes_.times.at<Time>(order_.row_at(i)));
                if (gap > 0) gaps.push_back(gap);
            }
        }
    });
    if (gaps.empty()) return 0;
    const auto middle = gaps.begin() + static_cast<std::ptrdiff_t>((gaps.size() - 1) / 2);
    std::nth_element(gaps.begin(), middle, gaps.end());
    return *middle;
}

}  // namespace costsweep
