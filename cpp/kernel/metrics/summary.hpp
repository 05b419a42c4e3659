// Everything that one walk along a curve yields.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>
#include <vector>

#include "kernel/curve/curve.hpp"
#include "kernel/curve/index_list.hpp"
#include "kernel/geometry/hull.hpp"
#include "kernel/geometry/limits.hpp"
#include "kernel/metrics/areas.hpp"
#include "kernel/metrics/best_point.hpp"
#include "kernel/metrics/curve_query.hpp"
#include "kernel/metrics/partial_area.hpp"
#include "kernel/support/threads.hpp"

namespace costsweep {

// Sorts points by falling threshold, and removes duplicates and "flag nobody".
inline void put_in_order(std::vector<Point<double>>& points) {
    using P = Point<double>;
    const auto nobody = [](const P& point) { return point.threshold == P{}.threshold; };
    const auto higher = [](const P& a, const P& b) { return a.threshold > b.threshold; };
    const auto same = [](const P& a, const P& b) { return a.threshold == b.threshold; };
    points.erase(std::remove_if(points.begin(), points.end(), nobody), points.end());
    std::sort(points.begin(), points.end(), higher);
    points.erase(std::unique(points.begin(), points.end(), same), points.end());
}

// The areas, hulls and best point that a query asks for, accumulated batch by batch.
template <class Count>
class Summary {
public:
    explicit Summary(const CurveQuery& query)
        : areas(query.limits.classes()),
          best(query.objective.value_or(Objective{})),
          query_(query) {}

    // Adds a batch. While alerts rise, a point with no more TP than an earlier one has no fewer FP,
    // and so is no better by any measure of counts. It matters only as the end of a hull, or to
    // per-row costs.
    void add(const Batch<Count>& batch) {
        if (batch.has_falling_alerts()) return add_every_point(batch);
        const IndexList gains = gains_in(batch);
        const Limits& limits = query_.limits;
        if (query_.auc) areas.add_to_auc(batch, gains);
        if (query_.average_precision) areas.add_to_average_precision(batch, gains);
        if (query_.partial_area) partial_area.add(batch, gains, limits);
        if (!query_.hull && !query_.feasible_hull && !query_.objective) return;

        const Coverage coverage = limits.coverage(batch.box(1, batch.size));
        const bool by_row_costs =
            query_.objective && query_.objective->kind == Objective::row_costs;
        const bool shared_hull = query_.feasible_hull && coverage == Coverage::all;
        if (query_.hull || shared_hull) {
            const IndexList corners =
                hull_candidates(batch, gains, [](std::size_t) { return true; });
            if (query_.hull) extend(hull, batch, corners);
            if (shared_hull) extend(feasible_hull, batch, corners);
        }
        if (coverage == Coverage::all && query_.objective) {
            best.add(batch, by_row_costs ? every_point(batch) : gains);
        }
        if (coverage != Coverage::some) return;

        const std::array<bool, kBatchPoints + 1> flags = feasible_in(batch, limits);
        const auto is_feasible = [&](std::size_t i) { return flags[i]; };
        const IndexList feasible = IndexList::where(batch.size, is_feasible);
        if (feasible.size == 0) return;
        const IndexList feasible_gains = gains_among(batch, feasible);
        if (query_.feasible_hull) {
            extend(feasible_hull, batch, hull_candidates(batch, feasible_gains, is_feasible));
        }
        if (query_.objective) best.add(batch, by_row_costs ? feasible : feasible_gains);
    }

    void add(const Summary& later) {
        areas.add(later.areas);
        partial_area.add(later.partial_area);
        hull.add(later.hull);
        feasible_hull.add(later.feasible_hull);
        best.add(later.best);
    }

    // Adds "flag nobody", the first point of every curve.
    void add_flag_nobody() {
        const Point<Count> nobody;
        if (query_.hull) hull.add(nobody);
        if (query_.limits.violated(nobody.tp, nobody.fp)) return;
        if (query_.feasible_hull) feasible_hull.add(nobody);
        if (query_.objective) best.add_flag_nobody();
    }

    // Returns the hulls' vertices and the candidates for the best point, by falling threshold and
    // without "flag nobody". Joined to those of a curve's other parts, they make a short curve with
    // the same hulls and best point.
    std::vector<Point<double>> points_found() const {
        std::vector<Point<double>> points = best.candidates();
        for (const auto& vertices : {hull.vertices(), feasible_hull.vertices()}) {
            points.insert(points.end(), vertices.begin(), vertices.end());
        }
        put_in_order(points);
        return points;
    }

    Areas<Count> areas;
    PartialArea partial_area;
    UpperHull<Count> hull, feasible_hull;
    BestPoint<Count> best;

private:
    // Adds a batch whose points may be in any order. Such a curve has no areas.
    void add_every_point(const Batch<Count>& batch) {
        const IndexList feasible = IndexList::where(batch.size, [&](std::size_t i) {
            return !query_.limits.violated(batch.tp[i], batch.fp[i]);
        });
        if (query_.hull) extend(hull, batch, every_point(batch));
        if (query_.feasible_hull) extend(feasible_hull, batch, feasible);
        if (query_.objective) best.add(batch, feasible);
    }

    // Marks the feasible points. A limit crosses few stretches, and only those are tested in full.
    static std::array<bool, kBatchPoints + 1> feasible_in(const Batch<Count>& batch,
                                                          const Limits& limits) {
        constexpr std::size_t kStretch = 48;
        std::array<bool, kBatchPoints + 1> flags;
        for (std::size_t first = 1; first <= batch.size; first += kStretch) {
            const std::size_t last = std::min(first + kStretch - 1, batch.size);
            const Coverage coverage =
                batch.size > kStretch ? limits.coverage(batch.box(first, last)) : Coverage::some;
            std::fill(&flags[first], &flags[last] + 1, coverage == Coverage::all);
            for (std::size_t i = first; coverage == Coverage::some && i <= last; ++i)
                flags[i] = !limits.violated(batch.tp[i], batch.fp[i]);
        }
        return flags;
    }

    static IndexList every_point(const Batch<Count>& batch) {
        return IndexList::where(batch.size, [](std::size_t) { return true; });
    }

    // Returns the first listed point, and each that has more TP than all before it.
    static IndexList gains_among(const Batch<Count>& batch, const IndexList& listed) {
        return listed.where([tp = batch.tp, most = Count{-1}](std::size_t i) mutable {
            return std::exchange(most, std::max(most, tp[i])) < tp[i];
        });
    }
    static IndexList gains_in(const Batch<Count>& batch) {
        if (batch.may_fall) return gains_among(batch, every_point(batch));
        return IndexList::where(
            batch.size, [tp = batch.tp](std::size_t i) { return (i == 1) | (tp[i] != tp[i - 1]); });
    }

    // Returns the points that may be vertices of the hull. The hull ends at the last allowed point
    // that has as many TP as the last gain, or at an earlier one with the same counts.
    template <class IsAllowed>
    static IndexList hull_candidates(const Batch<Count>& batch, IndexList gains,
                                     IsAllowed is_allowed) {
        std::size_t last = batch.size;
        while (batch.tp[last] < batch.tp[gains.back()] || !is_allowed(last)) --last;
        for (std::size_t i = gains.back(); batch.may_fall && i < last; ++i) {
            if (batch.tp[i] == batch.tp[last] && batch.fp[i] == batch.fp[last]) last = i;
        }
        gains.end_with(last);
        prefilter_hull(batch, gains);
        return gains;
    }
    static void extend(UpperHull<Count>& hull, const Batch<Count>& batch,
                       const IndexList& indices) {
        for (const std::size_t i : indices) hull.add(batch[i]);
    }

    const CurveQuery& query_;
};

// Walks the curve and returns its summary, which keeps a reference to `query`.
template <class Count>
Summary<Count> summarize(const Curve<Count>& curve, const CurveQuery& query, std::size_t threads) {
    std::vector<Summary<Count>> parts(curve.segments(), Summary<Count>(query));
    threads = useful_threads(threads, curve.size());
    parallel_for(parts.size(), threads, [&](std::size_t segment, std::size_t) {
        curve.walk(segment, [&](const Batch<Count>& batch) { parts[segment].add(batch); });
    });
    Summary<Count> whole(query);
    whole.add_flag_nobody();
    for (const Summary<Count>& part : parts) whole.add(part);
    return whole;
}

}  // namespace costsweep
