// A curve's measures under a scenario. Each takes one query.
#pragma once

#include <optional>

#include "kernel/geometry/region.hpp"
#include "kernel/metrics/confusion_curve.hpp"
#include "kernel/metrics/scenario.hpp"

namespace costsweep {

// Counts are scaled. With one class, the measures that need both are NaN and the region is empty.
struct Evaluation {
    std::optional<OperatingPoint> best;
    double partial_voros, voros, auc, average_precision, retuned_normalized_cost;
    Hull hull, feasible_hull;
    Polygon feasible_region;
};

// What `evaluate`, `best_point` and `partial_voros` ask of a curve. The last needs both classes.
CurveQuery evaluation_query(const ResolvedScenario& scenario);
CurveQuery best_point_query(const ResolvedScenario& scenario, Criterion criterion);
CurveQuery partial_voros_query(const ResolvedScenario& scenario);

// Answers a query of both kinds: the areas and the whole hull ignore any alerting rule.
CurveAnswer answer_in_full(const ConfusionCurve& curve, const ResolvedScenario& scenario,
                           CurveQuery query);

Evaluation evaluate(const ConfusionCurve& curve, const ResolvedScenario& scenario);

// Unscaled. Nothing if no threshold is feasible.
std::optional<Point<double>> best_point(const ConfusionCurve& curve,
                                        const ResolvedScenario& scenario, Criterion criterion);

// The mean cost of the best point, or infinity. Needs a currency.
double best_cost(const ConfusionCurve& curve, const ResolvedScenario& scenario);

// NaN with one class, or if the limits leave no area. The second needs a curve with no rule.
double partial_voros(const ConfusionCurve& curve, const ResolvedScenario& scenario);
double voros(const ConfusionCurve& curve, const ResolvedScenario& scenario);

}  // namespace costsweep
