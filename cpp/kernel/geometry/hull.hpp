// The upper convex hull of ROC points.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "kernel/curve/curve.hpp"
#include "kernel/curve/index_list.hpp"
#include "kernel/support/numbers.hpp"

namespace costsweep {

// A hull's vertices, by rising counts.
using Hull = std::vector<Point<double>>;

// Returns whether the curve turns clockwise between two steps. Exact for integer counts.
template <class Count>
bool turns_right(Count tp_in, Count fp_in, Count tp_out, Count fp_out) {
    using Product = std::conditional_t<std::is_integral_v<Count>, WideInt, double>;
    return Product{tp_in} * fp_out > Product{tp_out} * fp_in;
}

// The upper convex hull of ROC points that arrive in order of falling threshold. It runs from the
// lowest point of least FP to the furthest of greatest TP, and drops collinear points, which can
// only tie. Of equal points it keeps the first.
template <class Count>
class UpperHull {
    using P = Point<Count>;

public:
    void add(const P& point) {
        if (!vertices_.empty()) {
            if (alerts_of(point) < alerts_of(vertices_.back())) return insert(point);
            // With no fewer alerts than the last vertex, fewer TP would mean more FP.
            const P& last = vertices_.back();
            if (point.tp < last.tp || (point.tp == last.tp && point.fp <= last.fp)) return;
            while (!vertices_.empty() && vertices_.back().fp > point.fp) vertices_.pop_back();
        }
        extend(vertices_, point, [](const P& a, const P& b, const P& c) {
            return turns_right(b.tp - a.tp, b.fp - a.fp, c.tp - b.tp, c.fp - b.fp);
        });
    }
    void add(const UpperHull& later) {
        for (const P& vertex : later.vertices_) add(vertex);
    }

    // Returns the vertices. Weighted counts are rounded, so a vertex must stand out from its
    // neighbours' line by more than that rounding.
    Hull vertices() const {
        Hull hull;
        hull.reserve(vertices_.size());
        for (const P& vertex : vertices_) {
            if constexpr (std::is_integral_v<Count>) {
                hull.push_back(point_cast<double>(vertex));
            } else {
                extend(hull, vertex, stands_out);
            }
        }
        return hull;
    }

private:
    static Count alerts_of(const P& point) { return point.tp + point.fp; }

    // Adds a point as if it had come before the vertices that have more alerts.
    COSTSWEEP_OUT_OF_LINE void insert(const P& point) {
        const auto first_later = std::partition_point(
            vertices_.begin(), vertices_.end(),
            [&](const P& vertex) { return alerts_of(vertex) <= alerts_of(point); });
        const std::vector<P> later(first_later, vertices_.end());
        vertices_.erase(first_later, vertices_.end());
        add(point);
        for (const P& vertex : later) add(vertex);
    }

    template <class IsVertex>
    static void extend(std::vector<P>& hull, const P& point, IsVertex is_vertex) {
        while (hull.size() > 1 && !is_vertex(hull[hull.size() - 2], hull.back(), point)) {
            hull.pop_back();
        }
        hull.push_back(point);
    }

    // Returns whether b stays above the line from a to c when each count moves by its rounding
    // error. The tolerance for ties would be too wide: beside one huge weight, it spans whole rows.
    static bool stands_out(const P& a, const P& b, const P& c) {
        const double height = (b.tp - a.tp) * (c.fp - b.fp) - (c.tp - b.tp) * (b.fp - a.fp);
        const double error_scale = b.tp * (c.fp - a.fp) + b.fp * (c.tp - a.tp) +
                                   c.tp * (b.fp - a.fp) + c.fp * (b.tp - a.tp);
        return height > kRounding * error_scale;
    }

    std::vector<P> vertices_;
};

// Drops most of the listed points that cannot be hull vertices, and keeps the first and last. A
// round has no branches and usually halves them, which is far cheaper than UpperHull::add on each.
// The points' TP must rise, except that the last two may have the same.
template <class Count>
void prefilter_hull(const Batch<Count>& batch, IndexList& indices) {
    for (std::size_t before = kBatchPoints * 2;
         indices.size > 4 && 4 * indices.size <= 3 * before;) {
        before = indices.size;
        std::size_t kept = 1;
        std::uint16_t middle = indices.index[1];
        Count tp_in = batch.tp[middle] - batch.tp[indices.index[0]];
        Count fp_in = batch.fp[middle] - batch.fp[indices.index[0]];
        for (std::size_t i = 2; i < before; ++i) {
            const std::uint16_t next = indices.index[i];
            const Count tp_out = batch.tp[next] - batch.tp[middle];
            const Count fp_out = batch.fp[next] - batch.fp[middle];
            indices.index[kept] = middle;
            kept += turns_right(tp_in, fp_in, tp_out, fp_out);
            middle = next;
            tp_in = tp_out;
            fp_in = fp_out;
        }
        indices.index[kept] = middle;
        indices.size = kept + 1;
    }
}

}  // namespace costsweep
