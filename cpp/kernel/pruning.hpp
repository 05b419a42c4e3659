// Which cells of scores can change an answer, judging only by their class totals.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "curve.hpp"
#include "frontier.hpp"
#include "hull.hpp"
#include "question.hpp"

namespace costsweep {

// The iso-cost slopes on which the answer depends, or nothing if it depends on every point.
inline std::optional<Slopes> slopes_that_matter(const Question& question) {
    const ByClass weight = question.limits.classes().weight;
    const bool one_class = weight[kPositive] == 0 || weight[kNegative] == 0;
    if (one_class || question.areas || question.partial_area || question.hull) return std::nullopt;
    if (!question.goal) return question.slopes;
    if (question.feasible_hull || question.goal->kind != Goal::counts) return std::nullopt;
    const double slope = question.goal->per_alarm * weight[kNegative] /
                         (question.goal->per_miss * weight[kPositive]);
    return Slopes{slope, slope};
}

// Cell i runs from edges[i] to edges[i + 1], which are points of the curve. None of its points is
// better than its corner, with its first FP and its last TP. So it cannot matter if at every slope
// some feasible edge clearly beats that corner, or if it can hold no feasible point.
template <class Count>
std::vector<bool> cells_that_matter(const std::vector<Point<Count>>& edges, const Limits& limits,
                                    Slopes slopes) {
    const ByClass weight = limits.classes().weight;
    const auto rates = [&](Count tp, Count fp) {
        return Rates{static_cast<double>(fp) / weight[kNegative],
                     static_cast<double>(tp) / weight[kPositive]};
    };
    UpperHull<Count> feasible_edges;
    for (const Point<Count>& edge : edges) {
        if (!limits.violated(edge.tp, edge.fp)) feasible_edges.add(edge);
    }
    std::vector<Rates> vertices;
    for (const auto& vertex : feasible_edges.vertices()) {
        vertices.push_back(rates(vertex.tp, vertex.fp));
    }
    std::optional<Frontier> to_beat;
    if (!vertices.empty()) to_beat.emplace(vertices, Polygon{});

    std::vector<bool> matters(edges.size() - 1);
    for (std::size_t i = 0; i < matters.size(); ++i) {
        const Rates corner = rates(edges[i + 1].tp, edges[i].fp);
        // The margin is wider than the tolerance within which costs are equal.
        const bool beaten = to_beat && to_beat->least_extra_cost(corner, slopes) > 4 * kSlack;
        matters[i] = !beaten && limits.coverage(edges[i], edges[i + 1]) != Coverage::none;
    }
    return matters;
}

}  // namespace costsweep
