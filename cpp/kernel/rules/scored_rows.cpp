#include "kernel/rules/scored_rows.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <unordered_set>
#include <utility>

#include "kernel/metrics/ruled_curve.hpp"
#include "kernel/prune/placed_rows.hpp"
#include "kernel/sort/sort_rows.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {

Totals totals_under(const AlertRule& rule, std::size_t threads) {
    Totals totals = count_totals(rule.counted(), threads);
    totals.capacity = rule.capacity();
    return totals;
}

ScoredRows ScoredRows::under(std::shared_ptr<const AlertRule> rule, const Totals& totals) const {
    ScoredRows rows = *this;
    rows.ruled = std::make_shared<RuledRows>(
        RuledRows{rule, {}, rule->counted().labels, totals, rule->increments(scores)});
    return rows;
}

ScoredRows ScoredRows::frozen_at(double threshold) const {
    const auto binary_scores = std::make_shared<Buffer<float>>(targets.size);
    const Buffer<std::uint8_t> flags(targets.size);
    write_candidates(scores, targets.size, threshold, flags.data());
    std::copy_n(flags.data(), targets.size, binary_scores->data());
    ScoredRows rows{targets, column_of(binary_scores->data(), Type::f32), threads, nullptr,
                    binary_scores};
    if (!ruled) return rows;
    Increments increments(targets.costs.has_value());
    for (Increments::Item item : ruled->increments.items()) {
        item.score = item.score >= threshold;
        increments.add(item);
        check_stop_at(increments.items().size());
    }
    rows.ruled = std::make_shared<RuledRows>(
        RuledRows{ruled->rule, ruled->rows, ruled->counted, ruled->totals, std::move(increments)});
    return rows;
}

bool ScoredRows::alerts_may_fall() const {
    if (!ruled || !ruled->increments.may_fall() || !ruled->rule->budget()) return false;
    return ruled->rule->spans_periods() || !ruled->rows.empty();
}

CurvePointer ScoredRows::curve() const {
    if (!ruled) return sort_rows(targets, scores, threads);
    const auto plain = [rows = without_rule()] {
        return place_or_sort_rows(rows.targets, rows.scores, rows.threads);
    };
    const AnyCurve points = ruled->increments.points(ruled->rule->has_whole_alerts(), threads);
    const Totals totals =
        alerts_may_fall() ? with_peak_alerts(ruled->totals, points) : ruled->totals;
    return ruled_curve(points, totals, plain, threads);
}

CurvePointer ScoredRows::curve_at(std::vector<double> thresholds) const {
    const auto is_an_end = [](double threshold) { return !std::isfinite(threshold); };
    thresholds.erase(std::remove_if(thresholds.begin(), thresholds.end(), is_an_end),
                     thresholds.end());
    if (ruled) return curve();
    std::sort(thresholds.begin(), thresholds.end(), std::greater<>());
    if (thresholds.empty()) thresholds.push_back(0);
    const std::vector<ConfusionCounts> counts = count_at(targets, scores, thresholds, threads);
    const Totals& totals = counts[0].totals;
    const auto as_curve = [&](auto zero) {
        using Count = decltype(zero);
        const auto table =
            std::make_shared<TableStorage<Count>>(counts.size() + 2, targets.costs.has_value());
        const auto set = [columns = table->columns()](std::size_t i, const Point<double>& point) {
            columns.set(i, point_cast<Count>(point));
        };
        set(0, {});
        for (std::size_t i = 0; i < counts.size(); ++i) set(i + 1, counts[i].flagged);
        set(counts.size() + 1, {-kInfinity, totals.weight[kPositive], totals.weight[kNegative],
                                totals.error_cost[kPositive], totals.error_cost[kNegative]});
        return curve_of(points_of(table), totals, 1);
    };
    return totals.weighted ? as_curve(double{}) : as_curve(std::int64_t{});
}

RowOrder ScoredRows::order() const {
    return ruled ? ruled->increments.order(threads) : order_rows(targets, scores, threads);
}

void ScoredRows::write_alerts(double threshold, std::uint8_t* out) const {
    if (!ruled) return write_candidates(scores, targets.size, threshold, out);
    ruled->increments.write_alerts(threshold, targets.size, out);
}

Targets ScoredRows::counted() const {
    return {targets.size, ruled ? ruled->counted : targets.labels, targets.weights, targets.costs};
}

std::vector<double> ScoredRows::capacity_by_row() const {
    if (ruled->rule->spans_periods()) return ruled->increments.served(-kInfinity, targets.size);
    if (!ruled->rows.empty()) return ruled->rule->capacity_by_row(ruled->rows);
    auto all = zeros_with_checks<std::size_t>(targets.size);
    std::iota(all.begin(), all.end(), 0);
    return ruled->rule->capacity_by_row(all);
}

std::vector<std::int64_t> ScoredRows::periods() const {
    const auto& budget = ruled->rule->budget();
    std::unordered_set<std::int64_t> seen;
    std::int64_t last = -1;
    for (std::size_t i = 0; budget && i < targets.size; ++i) {
        check_stop_at(i);
        const std::int64_t period = budget->period_of_row[ruled->rows.empty() ? i : ruled->rows[i]];
        if (period != last && targets.weight_of(i) > 0) seen.insert(last = period);
    }
    return {seen.begin(), seen.end()};
}

}  // namespace costsweep
