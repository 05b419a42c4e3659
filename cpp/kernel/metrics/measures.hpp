// A curve's measures under a scenario. Each takes one query.
#pragma once

#include <optional>

#include "kernel/geometry/region.hpp"
#include "kernel/metrics/confusion_curve.hpp"
#include "kernel/metrics/scenario.hpp"

namespace costsweep {

// The result of `evaluate`. Counts are scaled to the prevalence. With one class, the measures that
// need both are NaN and the region is empty.
struct Evaluation {
    std::optional<OperatingPoint> best;
    double partial_voros, voros, auc, average_precision, retuned_normalized_cost;
    Hull hull, feasible_hull;
    Polygon feasible_region;
};

// These return the queries of `evaluate`, `best_point` and `partial_voros`. The query for Partial
// VOROS needs both classes.
CurveQuery evaluation_query(const ResolvedScenario& scenario);
CurveQuery best_point_query(const ResolvedScenario& scenario, Criterion criterion);
CurveQuery partial_voros_query(const ResolvedScenario& scenario);

// Answers any query, even under an alerting rule. The areas and the whole hull ignore the rule, so
// they come from the plain curve.
CurveAnswer answer_in_full(const ConfusionCurve& curve, const ResolvedScenario& scenario,
                           CurveQuery query);

Evaluation evaluate(const ConfusionCurve& curve, const ResolvedScenario& scenario);

// Returns the best point, in unscaled counts, or nothing if no threshold is feasible.
std::optional<Point<double>> best_point(const ConfusionCurve& curve,
                                        const ResolvedScenario& scenario, Criterion criterion);

// Returns the mean cost of the best point, or infinity if there is none. Needs costs in a currency.
double best_cost(const ConfusionCurve& curve, const ResolvedScenario& scenario);

// Returns Partial VOROS, or NaN if there is only one class or the limits leave no area.
double partial_voros(const ConfusionCurve& curve, const ResolvedScenario& scenario);
// Returns VOROS, or NaN if there is only one class. The curve must have no alerting rule.
double voros(const ConfusionCurve& curve, const ResolvedScenario& scenario);

}  // namespace costsweep
