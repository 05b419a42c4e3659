#include "kernel/geometry/region.hpp"

#include <cmath>

namespace costsweep {
namespace {

bool same(Rates a, Rates b) { return a.fpr == b.fpr && a.tpr == b.tpr; }

}  // namespace

Polygon Polygon::unit_square() {
    Polygon square;
    for (const Rates corner : {Rates{0, 0}, Rates{1, 0}, Rates{1, 1}, Rates{0, 1}}) {
        square.append(corner);
    }
    return square;
}

double Polygon::area() const {
    double twice = 0;
    for (std::size_t i = 2; i < size_; ++i) {
        const Rates &a = corners_[0], &b = corners_[i - 1], &c = corners_[i];
        twice += (b.fpr - a.fpr) * (c.tpr - a.tpr) - (b.tpr - a.tpr) * (c.fpr - a.fpr);
    }
    return twice > 0 ? twice / 2 : 0;
}

// Returns the point of an edge at which the depth is 0. A weighted mean of the ends has no
// cancellation, so tiny regions keep their precision.
Rates Polygon::crossing(Rates a, double a_depth, Rates b, double b_depth) {
    const double of_a = b_depth / (b_depth - a_depth), of_b = a_depth / (a_depth - b_depth);
    const auto between = [&](double x, double y) { return x == y ? x : of_a * x + of_b * y; };
    return {between(a.fpr, b.fpr), between(a.tpr, b.tpr)};
}

void Polygon::append(Rates corner) {
    if (size_ > 0 && (same(corner, corners_[size_ - 1]) || same(corner, corners_[0]))) return;
    corners_.at(size_++) = corner;
}

Polygon feasible_region(const Limits& limits) {
    const ByClass weight = limits.classes().weight;
    Polygon region = Polygon::unit_square();
    const auto cut_by = [&](const HalfPlane& limit) {
        if (std::isinf(limit.bound)) return;
        // A corner within the tolerance of a limit is on it, so limits that meet leave no sliver.
        region = region.cut([&](Rates corner) {
            const double by_tp = limit.per_tp * weight[kPositive] * corner.tpr;
            const double by_fp = limit.per_fp * weight[kNegative] * corner.fpr;
            const double depth = limit.bound - by_tp - by_fp;
            return std::abs(depth) <= kTolerance * (std::abs(by_tp) + std::abs(by_fp)) ? 0 : depth;
        });
    };
    const AtEnds<HalfPlanes> planes = limits.exact();
    for (std::size_t end = 0; end < limits.ends(); ++end) {
        for (const HalfPlane& limit : planes[end]) cut_by(limit);
    }
    return region;
}

}  // namespace costsweep
