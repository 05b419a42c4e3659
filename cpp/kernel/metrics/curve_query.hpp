// A query, which says what a walk along a curve must find, and its answer.
#pragma once

#include <optional>

#include "kernel/geometry/cost_curve.hpp"
#include "kernel/geometry/limits.hpp"
#include "kernel/metrics/best_point.hpp"

namespace costsweep {

struct CurveQuery {
    explicit CurveQuery(const Limits& within) : limits(within) {}

    bool has_areas() const { return auc || average_precision; }

    Limits limits;
    std::optional<Objective> objective;  // asks for the best point
    bool auc = false, average_precision = false, partial_area = false;
    bool hull = false, feasible_hull = false;
    // If set, the feasible hull needs only the vertices that are cheapest at these slopes.
    std::optional<Slopes> slopes;
};

// The answer to a query, in unscaled counts. Only the members that the query asked for are
// meaningful.
struct CurveAnswer {
    std::optional<Point<double>> best;
    double auc, average_precision, partial_auc;
    Hull hull, feasible_hull;
};

}  // namespace costsweep
