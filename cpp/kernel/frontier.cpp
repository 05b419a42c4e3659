#include "frontier.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace costsweep {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

double slope_between(Rates a, Rates b) {
    return a.fpr == b.fpr ? kInfinity : (b.tpr - a.tpr) / (b.fpr - a.fpr);
}

// t and 1 - t, each to full precision.
std::pair<double, double> shares(double slope) {
    if (std::isinf(slope)) return {1, 0};
    return {slope / (1 + slope), 1 / (1 + slope)};
}

// How much more a point costs than `best`, as a function.
auto extra_cost_over(Rates best, double slope) {
    return [best, per = shares(slope)](Rates point) {
        return per.first * (point.fpr - best.fpr) - per.second * (point.tpr - best.tpr);
    };
}

}  // namespace

Frontier::Frontier(std::vector<Rates> hull, const Polygon& region)
    : hull_(std::move(hull)), region_(region) {
    for (std::size_t i = 1; i < hull_.size(); ++i) {
        edge_slopes_.push_back(slope_between(hull_[i - 1], hull_[i]));
    }
}

Rates Frontier::cheapest(double slope) const {
    const auto worth_taking = [=](double edge) { return edge > slope; };
    const auto stop = std::partition_point(edge_slopes_.begin(), edge_slopes_.end(), worth_taking);
    return hull_[static_cast<std::size_t>(stop - edge_slopes_.begin())];
}

double Frontier::least_cost(double slope) const {
    const Rates best = cheapest(slope);
    const auto [per_fpr, per_fnr] = shares(slope);
    return per_fpr * best.fpr + per_fnr * (1 - best.tpr);
}

Polygon Frontier::lesser_region(double slope) const {
    return region_.cut(extra_cost_over(cheapest(slope), slope));
}

// A point comes closest to the hull at the slope of the edge straight above it.
double Frontier::least_extra_cost(Rates point, Slopes slopes) const {
    const auto on_its_left = [=](Rates vertex) { return vertex.fpr <= point.fpr; };
    const auto next = static_cast<std::size_t>(
        std::partition_point(hull_.begin(), hull_.end(), on_its_left) - hull_.begin());
    const double above = next == 0 ? kInfinity : next == hull_.size() ? 0 : edge_slopes_[next - 1];
    const double slope = std::min(std::max(above, slopes.low), slopes.high);
    return extra_cost_over(cheapest(slope), slope)(point);
}

std::vector<double> Frontier::kinks() const {
    std::vector<double> kinks = edge_slopes_;
    for (std::size_t i = 0; i < hull_.size(); ++i) {
        const double steepest = i > 0 ? edge_slopes_[i - 1] : kInfinity;
        const double flattest = i < edge_slopes_.size() ? edge_slopes_[i] : 0;
        for (const Rates& corner : region_) {
            const double slope = slope_between(hull_[i], corner);
            if (flattest < slope && slope < steepest) kinks.push_back(slope);
        }
    }
    return kinks;
}

}  // namespace costsweep
