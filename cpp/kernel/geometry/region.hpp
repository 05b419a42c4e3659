// Convex polygons in ROC space.
#pragma once

#include <array>
#include <cstddef>

#include "kernel/geometry/limits.hpp"

namespace costsweep {

struct Rates {
    double fpr, tpr;
};

// Converts counts to rates. `weight` holds the totals of the classes.
template <class Count>
Rates rates_of(Count tp, Count fp, ByClass weight) {
    return {static_cast<double>(fp) / weight[kNegative],
            static_cast<double>(tp) / weight[kPositive]};
}

// A convex polygon, whose corners run anticlockwise. It may shrink to a segment, a point or
// nothing.
class Polygon {
public:
    static Polygon unit_square();

    void append(Rates corner);

    const Rates* begin() const { return corners_.data(); }
    const Rates* end() const { return corners_.data() + size_; }
    std::size_t size() const { return size_; }
    double area() const;

    // Returns the part where inside(corner) >= 0, for a linear function `inside`.
    template <class Inside>
    Polygon cut(Inside inside) const {
        Polygon part;
        if (size_ == 0) return part;
        Rates from = corners_[size_ - 1];
        double from_depth = inside(from);
        for (const Rates& to : *this) {
            const double to_depth = inside(to);
            if ((from_depth < 0 && to_depth > 0) || (from_depth > 0 && to_depth < 0)) {
                part.append(crossing(from, from_depth, to, to_depth));
            }
            if (to_depth >= 0) part.append(to);
            from = to;
            from_depth = to_depth;
        }
        return part;
    }

private:
    static Rates crossing(Rates a, double a_depth, Rates b, double b_depth);

    std::array<Rates, 20> corners_;  // a cut adds at most one to the square's four
    std::size_t size_ = 0;
};

// Returns the unit square cut by the limits. Both classes must be present.
Polygon feasible_region(const Limits& limits);

}  // namespace costsweep
