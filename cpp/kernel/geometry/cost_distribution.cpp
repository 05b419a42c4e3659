#include "kernel/geometry/cost_distribution.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

namespace costsweep {
namespace {

ByClass error_costs_at(double value, RatioForm form, double factor) {
    // Rounding can step just outside the form's domain, and even -0.0 would flip a slope's sign.
    value = std::abs(std::clamp(value, 0.0, greatest_value(form)));
    switch (form) {
        case RatioForm::fp_to_fn: return ByClass{value * factor, 1};
        case RatioForm::fn_to_fp: return ByClass{factor, value};
        case RatioForm::weight: return ByClass{(1 - value) * factor, value};
        default: return ByClass{value * factor, 1 - value};
    }
}

double value_at(double slope, RatioForm form, double factor) {
    switch (form) {
        case RatioForm::fp_to_fn: return slope / factor;
        case RatioForm::fn_to_fp: return factor / slope;
        case RatioForm::weight: return factor / (factor + slope);
        default: return 1 / (1 + factor / slope);
    }
}

double slope_of(ByClass error_cost) {
    return error_cost[kPositive] != 0 ? error_cost[kNegative] / error_cost[kPositive] : kInfinity;
}

void check_finite(ByClass error_cost) {
    if (std::isfinite(error_cost[kNegative]) && std::isfinite(error_cost[kPositive])) return;
    throw std::domain_error(
        "The cost ratio times N / P is too large for float64. Use a smaller one.");
}

}  // namespace

CostDistribution::CostDistribution(ByClass error_cost) : first_(error_cost), last_(error_cost) {
    check_finite(error_cost);
}

CostDistribution::CostDistribution(const CostRange& range, double odds, double stated_odds)
    : table_(range.table),
      form_(range.form),
      factor_(range.form == RatioForm::t ? odds / stated_odds : odds) {
    first_ = error_costs_at(range.low, form_, factor_);
    last_ = error_costs_at(range.high, form_, factor_);
    if (table_) return;
    check_finite(first_);
    check_finite(last_);
}

Slopes CostDistribution::support() const {
    const double first = slope_of(first_), last = slope_of(last_);
    return {std::min(first, last), std::max(first, last)};
}

double CostDistribution::slope_at(double quantile) const {
    if (!table_) return uniform_slope(quantile);
    if (quantile == 0 || quantile == 1) return slope_of(quantile == 0 ? first_ : last_);
    const double value = table_->value_at(QuantileTable::place_of_quantile(quantile));
    return slope_of(error_costs_at(value, form_, factor_));
}

double CostDistribution::integral(const Integrand& function, double first_place, double last_place,
                                  const std::vector<double>& breakpoints) const {
    std::vector<double> edges;
    edges.reserve(2 + breakpoints.size() + (table_ ? table_->edges().size() : 0));
    const auto add_edge = [&](double place) {
        edges.push_back(std::clamp(place, first_place, last_place));
    };
    for (const double slope : breakpoints) add_edge(place_of(slope));
    if (!table_) {
        edges.insert(edges.end(), {first_place, last_place});
        return integrate(std::move(edges), function);
    }
    for (const double place : table_->edges()) add_edge(place);
    // Measuring from the median's value keeps the mean of a constant exact.
    PanelValues at_median;
    at_median.fill(0.5);
    function(at_median);
    const auto weighted = [&](PanelValues& values) {
        const PanelValues places = values;
        function(values);
        for (std::size_t i = 0; i < kPanelNodes; ++i) {
            values[i] = (values[i] - at_median[0]) * QuantileTable::density_at(places[i]);
        }
    };
    const double mass =
        QuantileTable::quantile_at(last_place) - QuantileTable::quantile_at(first_place);
    return std::max(at_median[0] * mass + integrate(std::move(edges), weighted), 0.0);
}

void CostDistribution::to_slopes(PanelValues& places) const {
    if (!table_) {
        for (double& value : places) value = uniform_slope(value);
        return;
    }
    table_->to_values(places);
    for (double& value : places) value = slope_of(error_costs_at(value, form_, factor_));
}

double CostDistribution::place_of(double slope) const {
    const auto [low, high] = support();
    slope = std::clamp(slope, low, high);
    if (slope == slope_of(first_)) return 0;
    if (slope == slope_of(last_)) return 1;
    if (table_) return table_->place_of_value(value_at(slope, form_, factor_));
    const ByClass change = last_ - first_;
    const double quantile = (slope * first_[kPositive] - first_[kNegative]) /
                            (change[kNegative] - slope * change[kPositive]);
    return quantile > 0 ? std::min(quantile, 1.0) : 0;
}

bool CostDistribution::is_point() const {
    return first_[kNegative] == last_[kNegative] && first_[kPositive] == last_[kPositive];
}

double CostDistribution::uniform_slope(double quantile) const {
    const ByClass error_cost = (1 - quantile) * first_ + quantile * last_;
    return error_cost[kNegative] / error_cost[kPositive];
}

}  // namespace costsweep
