#include "kernel/geometry/cost_curve.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace costsweep {
namespace {

double slope_between(Rates a, Rates b) {
    return a.fpr == b.fpr ? kInfinity : (b.tpr - a.tpr) / (b.fpr - a.fpr);
}

// Returns a function that gives how much more a point costs than `best`.
auto extra_cost_over(Rates best, double slope) {
    return [best, shares = CostShares::at_slope(slope)](Rates point) {
        return shares.normalized_cost(point.fpr - best.fpr, -(point.tpr - best.tpr));
    };
}

}  // namespace

CostShares CostShares::at_slope(double slope) {
    if (std::isinf(slope)) return {1, 0};
    return {slope / (1 + slope), 1 / (1 + slope)};
}

CostCurve::CostCurve(const Hull& hull, ByClass weight, const Polygon& region) : region_(region) {
    if (hull.empty()) throw std::invalid_argument("a cost curve needs a hull with a vertex");
    hull_.reserve(hull.size());
    edge_slopes_.reserve(hull.size());
    for (const Point<double>& vertex : hull)
        hull_.push_back(rates_of(vertex.tp, vertex.fp, weight));
    for (std::size_t i = 1; i < hull_.size(); ++i) {
        edge_slopes_.push_back(slope_between(hull_[i - 1], hull_[i]));
    }
}

std::size_t CostCurve::cheapest_vertex(double slope) const {
    const auto worth_taking = [=](double edge) { return edge > slope; };
    const auto stop = std::partition_point(edge_slopes_.begin(), edge_slopes_.end(), worth_taking);
    return static_cast<std::size_t>(stop - edge_slopes_.begin());
}

std::vector<CheapestVertex> CostCurve::cheapest_vertices(Slopes slopes) const {
    std::vector<CheapestVertex> vertices;
    std::size_t vertex = cheapest_vertex(slopes.low * (1 + kTolerance));
    double low = slopes.low;
    for (; vertex > 0 && edge_slopes_[vertex - 1] < slopes.high * (1 - kTolerance); --vertex) {
        vertices.push_back({{low, edge_slopes_[vertex - 1]}, vertex});
        low = edge_slopes_[vertex - 1];
    }
    vertices.push_back({{low, slopes.high}, vertex});
    return vertices;
}

double CostCurve::least_cost(double slope) const {
    const Rates best = cheapest(slope);
    return CostShares::at_slope(slope).normalized_cost(best.fpr, 1 - best.tpr);
}

Polygon CostCurve::lesser_region(double slope) const {
    return region_.cut(extra_cost_over(cheapest(slope), slope));
}

// A point comes closest to the hull at the slope of the edge straight above it.
double CostCurve::least_extra_cost(Rates point, Slopes slopes) const {
    const auto on_its_left = [=](Rates vertex) { return vertex.fpr <= point.fpr; };
    const auto next = static_cast<std::size_t>(
        std::partition_point(hull_.begin(), hull_.end(), on_its_left) - hull_.begin());
    const double above = next == 0 ? kInfinity : next == hull_.size() ? 0 : edge_slopes_[next - 1];
    const double slope = std::min(std::max(above, slopes.low), slopes.high);
    return extra_cost_over(cheapest(slope), slope)(point);
}

std::vector<double> CostCurve::corners(Slopes slopes) const {
    const auto first =
        edge_slopes_.begin() + static_cast<std::ptrdiff_t>(cheapest_vertex(slopes.high));
    const auto last =
        edge_slopes_.begin() + static_cast<std::ptrdiff_t>(cheapest_vertex(slopes.low));
    std::vector<double> corners;
    corners.reserve(static_cast<std::size_t>(last - first) + 2);
    corners.assign(first, last);
    corners.insert(corners.end(), {slopes.low, slopes.high});
    return corners;
}

std::vector<double> CostCurve::breakpoints() const {
    std::vector<double> breakpoints = edge_slopes_;
    for (std::size_t i = 0; i < hull_.size(); ++i) {
        const double steepest = i > 0 ? edge_slopes_[i - 1] : kInfinity;
        const double flattest = i < edge_slopes_.size() ? edge_slopes_[i] : 0;
        for (const Rates& corner : region_) {
            const double slope = slope_between(hull_[i], corner);
            if (flattest < slope && slope < steepest) breakpoints.push_back(slope);
        }
    }
    return breakpoints;
}

}  // namespace costsweep
