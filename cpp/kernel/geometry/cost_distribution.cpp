#include "kernel/geometry/cost_distribution.hpp"

#include <algorithm>
#include <stdexcept>

namespace costsweep {
namespace {

ByClass error_costs_at(double value, RatioForm form, double factor) {
    // Rounding can step just outside the form's domain, and even -0.0 would flip a slope's sign.
    const bool is_share = form == RatioForm::weight || form == RatioForm::t;
    value = std::abs(std::clamp(value, 0.0, is_share ? 1 : kInfinity));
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
    : distribution_(range.distribution),
      form_(range.form),
      factor_(range.form == RatioForm::t ? odds / stated_odds : odds) {
    first_ = error_costs_at(range.low, form_, factor_);
    last_ = error_costs_at(range.high, form_, factor_);
    if (distribution_) return;
    check_finite(first_);
    check_finite(last_);
}

Slopes CostDistribution::support() const {
    const double first = slope_of(first_), last = slope_of(last_);
    return {std::min(first, last), std::max(first, last)};
}

void CostDistribution::to_slopes(std::vector<double>& quantiles) const {
    if (!distribution_) {
        for (double& value : quantiles) value = uniform_slope(value);
        return;
    }
    distribution_->to_values(quantiles);
    for (double& value : quantiles) value = slope_of(error_costs_at(value, form_, factor_));
}

bool CostDistribution::is_point() const {
    return first_[kNegative] == last_[kNegative] && first_[kPositive] == last_[kPositive];
}

double CostDistribution::uniform_slope(double quantile) const {
    const ByClass error_cost = (1 - quantile) * first_ + quantile * last_;
    return error_cost[kNegative] / error_cost[kPositive];
}

// Outside 0 to 1, or NaN, for a slope that the costs do not reach.
double CostDistribution::uniform_quantile(double slope) const {
    const ByClass change = last_ - first_;
    return (slope * first_[kPositive] - first_[kNegative]) /
           (change[kNegative] - slope * change[kPositive]);
}

std::vector<double> CostDistribution::uniform_edges(const std::vector<double>& breakpoints) const {
    std::vector<double> edges{0, 1};
    for (const double slope : breakpoints) {
        const double quantile = uniform_quantile(slope);
        if (quantile > 0 && quantile < 1) edges.push_back(quantile);
    }
    return edges;
}

std::vector<double> CostDistribution::quantiles_of(std::vector<double> slopes) const {
    const auto [low, high] = support();
    for (double& value : slopes) {
        const double slope = std::clamp(value, low, high);
        if (distribution_) {
            value = value_at(slope, form_, factor_);
        } else {  // an end may be infinite
            value = slope == slope_of(first_)  ? 0
                    : slope == slope_of(last_) ? 1
                                               : uniform_quantile(slope);
        }
    }
    if (distribution_) distribution_->to_quantiles(slopes);
    for (double& quantile : slopes) quantile = std::clamp(converged(quantile), 0.0, 1.0);
    std::sort(slopes.begin(), slopes.end());
    slopes.erase(std::unique(slopes.begin(), slopes.end()), slopes.end());
    return slopes;
}

double CostDistribution::converged(double integral) {
    if (!std::isnan(integral)) return integral;
    throw std::domain_error(
        "The mean over this cost distribution does not converge. Check that its ppf is accurate "
        "and has no NaN, or use a simpler distribution.");
}

}  // namespace costsweep
