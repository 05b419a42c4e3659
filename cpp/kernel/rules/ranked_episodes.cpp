#include "kernel/rules/ranked_episodes.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "kernel/rules/ranked_queue.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

class RankedEpisodes final : public EpisodeRule {
public:
    RankedEpisodes(const Targets& targets, Budget budget, const Episodes& episodes)
        : EpisodeRule(targets, std::move(budget), episodes),
          is_first_in_period_(mark_highest([](std::size_t) { return 0.0; })) {
        CompensatedSum<double> capacity;
        for (const double places : capacity_by_row(marked_rows(is_first_in_period_)))
            capacity.add(places);
        capacity_ = capacity.value();
    }

    Increments increments(const Column& scores) const override {
        std::vector<Alert> alerts = serve(scores);
        if (spans_periods()) {
            const auto key = [&](const Alert& x) { return std::pair(episode_of(x.row), -x.score); };
            stable_sort_with_checks(
                alerts.begin(), alerts.end(),
                [&](const Alert& a, const Alert& b) { return key(a) < key(b); });
        }
        Increments changes(targets_.costs.has_value());
        std::vector<Catch> catches;
        for_each_index(alerts.size(), [&](std::size_t i) {
            const Alert& alert = alerts[i];
            if (i && episode_of(alerts[i - 1].row) != episode_of(alert.row)) catches.clear();
            if (positive_[alert.row]) return add_on_positive(alert, catches, changes);
            changes.add(targets_, alert.row, alert.score, alert.share, false);
        });
        return changes;
    }

private:
    // A row that is served from its score on. Only under weights can its share be less than 1.
    struct Alert {
        std::size_t row;
        double score, share;
    };
    // An alert on a positive row, which catches as much of its episode as no earlier one does.
    struct Catch {
        std::size_t row;
        double share, caught;
    };

    std::vector<Alert> serve(const Column& scores) const {
        const std::vector<std::size_t> rows = marked_rows(mark_highest_scores(scores));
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
        std::vector<Alert> alerts;
        for (const Increments::Item& item : of_queue.items()) {
            check_stop_at(alerts.size());
            alerts.push_back({rows[item.row], item.score, item.weight / weights[item.row]});
        }
        return alerts;
    }

    // Adds an alert to its episode's catches, which are in order of time. Later ones may become
    // repeats.
    void add_on_positive(const Alert& alert, std::vector<Catch>& catches, Increments& out) const {
        const auto is_earlier = [&](const Catch& x) {
            return moment_of(x.row) < moment_of(alert.row);
        };
        catches.insert(std::partition_point(catches.begin(), catches.end(), is_earlier),
                       {alert.row, alert.share, 0});
        double covered = 0;
        for (Catch& each : catches) {
            const double caught = std::max(each.share - covered, 0.0);
            const double tp = caught - std::exchange(each.caught, caught);
            const double fp = (each.row == alert.row ? alert.share : 0) - tp;
            covered = std::max(covered, each.share);
            if (tp != 0) out.add(targets_, each.row, alert.score, tp, true);
            if (fp != 0) out.add(targets_, each.row, alert.score, fp, false);
        }
        const auto is_repeat = [](const Catch& x) { return x.caught == 0; };
        catches.erase(std::remove_if(catches.begin(), catches.end(), is_repeat), catches.end());
    }

    void write_requests(const Column& scores, double threshold, std::uint8_t* out) const override {
        const std::vector<std::uint8_t> is_highest = mark_highest_scores(scores);
        write_candidates(scores, targets_.size, threshold, out);
        for_each_index(targets_.size, [&](std::size_t row) { out[row] &= is_highest[row]; });
    }
    bool always_requests(std::size_t row) const override { return is_first_in_period_[row]; }

    std::vector<std::uint8_t> mark_highest_scores(const Column& scores) const {
        check_finite(scores, targets_.size);
        return mark_highest([&](std::size_t row) { return scores.number(row); });
    }

    // Marks each episode's highest row in each period.
    template <class ScoreOf>
    std::vector<std::uint8_t> mark_highest(ScoreOf score_of) const {
        struct Highest {
            std::size_t episode = ~std::size_t{0}, row = 0;
            double score = 0;
        };
        std::vector<Highest> of_period(budget_->alerts.size());
        std::vector<std::uint8_t> marks(targets_.size);
        for (std::size_t episode = 0; episode < order_.blocks(); ++episode) {
            for (std::size_t i = order_.start(episode); i < order_.start(episode + 1); ++i) {
                check_stop_at(i);
                const std::size_t row = order_.row_at(i);
                const double score = score_of(row);
                Highest& highest = of_period[budget_->period_of(row)];
                if (highest.episode == episode) {
                    if (score <= highest.score) continue;
                    marks[highest.row] = 0;
                }
                highest = {episode, row, score};
                marks[row] = 1;
            }
        }
        return marks;
    }

    // Returns the rows in the input's order, which settles ties in time.
    static std::vector<std::size_t> marked_rows(const std::vector<std::uint8_t>& marks) {
        std::vector<std::size_t> rows;
        for_each_index(marks.size(), [&](std::size_t row) {
            if (marks[row]) rows.push_back(row);
        });
        return rows;
    }

    std::vector<std::uint8_t> is_first_in_period_;  // by row: whether its episode's first there
};

}  // namespace

std::shared_ptr<EpisodeRule> ranked_episodes(const Targets& targets, Budget budget,
                                             const Episodes& episodes) {
    return std::make_shared<RankedEpisodes>(targets, std::move(budget), episodes);
}

}  // namespace costsweep
