#include "kernel/rules/alert_rule.hpp"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "kernel/support/simd.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {

void write_candidates(const Column& scores, std::size_t rows, double threshold, std::uint8_t* out) {
    TileOf<double> values;
    for (std::size_t begin = 0; begin < rows; begin += kTileRows) {
        check_stop_at(begin);
        const std::size_t size = std::min(kTileRows, rows - begin);
        read_numbers(scores, begin, size, std::numeric_limits<double>::lowest(), values.data());
        vectorized([=, from = values.data(), to = out + begin] {
            for (std::size_t i = 0; i < size; ++i) to[i] = from[i] >= threshold;
        });
    }
}

void AlertRule::write_requests(const Column& scores, double threshold, std::uint8_t* out) const {
    write_candidates(scores, targets_.size, threshold, out);
}

void AlertRule::write_alerts(const Column& scores, double threshold, std::uint8_t* out) const {
    increments(scores).write_alerts(threshold, targets_.size, out);
}

std::vector<double> AlertRule::capacity_by_row(const std::vector<std::size_t>& rows) const {
    std::unordered_map<std::size_t, double> places_left;
    std::vector<double> places;
    places.reserve(rows.size());
    for (const std::size_t row : rows) {
        check_stop_at(places.size());
        double unlimited = kInfinity, *left = &unlimited;
        if (budget_) {
            const std::size_t period = budget_->period_of(row);
            left = &places_left.try_emplace(period, budget_->alerts[period]).first->second;
        }
        places.push_back(*left > 0 && always_requests(row) ? std::min(*left, places_for(row)) : 0);
        *left -= places.back();
    }
    return places;
}

std::vector<std::uint8_t> AlertRule::over_budget(const Column& scores, double threshold) const {
    if (!budget_) return {};
    std::vector<std::uint8_t> requests(targets_.size), over;
    write_requests(scores, threshold, requests.data());
    std::vector<CompensatedSum<double>> asked(budget_->alerts.size());
    for (std::size_t row = 0; row < requests.size(); ++row) {
        check_stop_at(row);
        if (requests[row]) asked[budget_->period_of(row)].add(places_for(row));
    }
    for (const auto& sum : asked) {
        over.push_back(sum.value() > budget_->alerts[over.size()] * (1 + kTolerance));
    }
    return over;
}

}  // namespace costsweep
