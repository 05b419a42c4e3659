// Which cells of scores can change an answer, judging only by their class totals.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "kernel/curve/curve.hpp"
#include "kernel/geometry/cost_curve.hpp"
#include "kernel/geometry/hull.hpp"
#include "kernel/metrics/curve_query.hpp"

namespace costsweep {

// The iso-cost slopes on which the answer depends, or nothing if it depends on every point.
inline std::optional<Slopes> slopes_that_matter(const CurveQuery& query) {
    const ByClass weight = query.limits.classes().weight;
    const bool one_class = weight[kPositive] == 0 || weight[kNegative] == 0;
    if (one_class || query.areas || query.partial_area || query.hull) return std::nullopt;
    if (!query.objective) return query.slopes;
    if (query.feasible_hull || query.objective->kind != Objective::counts) return std::nullopt;
    const double slope =
        query.objective->per_fp * weight[kNegative] / (query.objective->per_fn * weight[kPositive]);
    return Slopes{slope, slope};
}

// Cell i runs from edges[i] to edges[i + 1], which are points of the curve. None of its points is
// better than its corner, with its first FP and its last TP. So it cannot matter if at every slope
// some feasible edge clearly beats that corner, or if it can hold no feasible point.
template <class Count>
std::vector<bool> cells_that_matter(const std::vector<Point<Count>>& edges, const Limits& limits,
                                    Slopes slopes) {
    const ByClass weight = limits.classes().weight;
    UpperHull<Count> feasible_edges;
    for (const Point<Count>& edge : edges) {
        if (!limits.violated(edge.tp, edge.fp)) feasible_edges.add(edge);
    }
    const Hull vertices = feasible_edges.vertices();
    std::optional<CostCurve> to_beat;
    if (!vertices.empty()) to_beat.emplace(vertices, weight);

    std::vector<bool> matters(edges.size() - 1);
    for (std::size_t i = 0; i < matters.size(); ++i) {
        const Rates corner = rates_of(edges[i + 1].tp, edges[i].fp, weight);
        // The margin is wider than the tolerance within which costs are equal.
        const bool beaten = to_beat && to_beat->least_extra_cost(corner, slopes) > 4 * kTolerance;
        matters[i] = !beaten && limits.coverage(edges[i], edges[i + 1]) != Coverage::none;
    }
    return matters;
}

}  // namespace costsweep
