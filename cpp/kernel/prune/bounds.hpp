// Bounds that tell, from its ends alone, whether a stretch of a curve can change an answer. The
// curve's counts must only rise, so no curve under an alerting rule is pruned.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include "kernel/curve/curve.hpp"
#include "kernel/geometry/cost_curve.hpp"
#include "kernel/geometry/hull.hpp"
#include "kernel/metrics/curve_query.hpp"

namespace costsweep {

// Returns whether the query's answer depends on only some of the points.
inline bool can_prune(const CurveQuery& query) {
    const ByClass weight = query.limits.classes().weight;
    if (weight[kPositive] == 0 || weight[kNegative] == 0) return false;
    return !query.has_areas() && !query.partial_area && !query.hull &&
           (!query.feasible_hull || query.slopes);
}

// Returns a stretch's corner, which has its first FP and its last TP. No point of the stretch is
// better. `refunds` is the sum of the stretch's negative error costs, as a positive amount, and the
// corner assumes that every one of them is gained.
template <class Count>
Point<Count> corner_of(const Point<Count>& first, const Point<Count>& last,
                       ByClass refunds = ByClass{}) {
    return {first.threshold, last.tp, first.fp, last.fn_cost_avoided + refunds[kPositive],
            first.fp_cost_incurred - refunds[kNegative]};
}

// The costs that some feasible points already achieve, for a query that can be pruned. It keeps a
// reference to the query.
class PruningBound {
public:
    // `points` are by falling threshold. Those that break a limit are ignored.
    template <class Count>
    PruningBound(const CurveQuery& query, const std::vector<Point<Count>>& points) : query_(query) {
        UpperHull<Count> hull;
        for (const Point<Count>& point : points) {
            if (query.limits.violated(point.tp, point.fp)) continue;
            if (query.feasible_hull) hull.add(point);
            if (query.objective) least_loss_ = std::min(least_loss_, query.objective->loss(point));
        }
        const Hull vertices = hull.vertices();
        if (vertices.empty()) return;
        const ByClass weight = query.limits.classes().weight;
        const CostCurve costs(vertices, weight);
        const std::vector<double> slopes = costs.corners(*query.slopes);
        lines_.reserve(slopes.size());
        for (const double slope : slopes) {
            const auto [of_negatives, of_positives] = CostShares::at_slope(slope);
            lines_.push_back({-of_positives / weight[kPositive], of_negatives / weight[kNegative],
                              costs.least_cost(slope) - of_positives + 4 * kTolerance});
        }
    }

    // Returns whether the feasible points beat this one, by a margin wider than the tolerance for
    // ties.
    template <class Count>
    bool beats(const Point<Count>& point) const {
        const auto& objective = query_.objective;
        if (objective && !(objective->loss(point) > least_loss_ + 4 * objective->tolerance)) {
            return false;
        }
        if (!query_.feasible_hull) return true;
        bool is_near = lines_.empty();
        for (const HalfPlane& line : lines_)
            is_near |= line.holds(static_cast<double>(point.tp), static_cast<double>(point.fp));
        return !is_near;
    }

    // Returns whether a point after `first`, up to `last`, could be feasible and not beaten.
    template <class Count>
    bool admits(const Point<Count>& first, const Point<Count>& last,
                ByClass refunds = ByClass{}) const {
        return !beats(corner_of(first, last, refunds)) &&
               query_.limits.coverage(Box::between(first, last)) != Coverage::none;
    }

private:
    const CurveQuery& query_;
    double least_loss_ = kInfinity;
    std::vector<HalfPlane> lines_;  // a point that is in none of them is dearer at every slope
};

// Calls keep(i), in order, for each step i in [begin, end) for which admits(i, i + 1) holds. Whole
// stretches are tested first, since most can be ruled out at once.
template <class Admits, class Keep>
void for_each_admitted(std::size_t begin, std::size_t end, const Admits& admits, const Keep& keep) {
    constexpr std::size_t kBranches = 8;
    if (begin == end || !admits(begin, end)) return;
    if (end - begin == 1) return keep(begin);
    const std::size_t each = (end - begin + kBranches - 1) / kBranches;
    for (std::size_t i = begin; i < end; i += each) {
        for_each_admitted(i, std::min(end, i + each), admits, keep);
    }
}

// Returns, in order, the steps between `edges` that can change the answer to a query that can be
// pruned. With per-row costs, `refunds` holds the refunds of the rows above each edge. Otherwise it
// is empty.
template <class Count>
std::vector<std::size_t> steps_that_matter(const CurveQuery& query,
                                           const std::vector<Point<Count>>& edges,
                                           const std::vector<ByClass>& refunds) {
    const PruningBound bound(query, edges);
    const auto admits = [&](std::size_t from, std::size_t to) {
        return bound.admits(edges[from], edges[to],
                            refunds.empty() ? ByClass{} : refunds[to] - refunds[from]);
    };
    std::vector<std::size_t> steps;
    for_each_admitted(0, edges.size() - 1, admits, [&](std::size_t i) { steps.push_back(i); });
    return steps;
}

}  // namespace costsweep
