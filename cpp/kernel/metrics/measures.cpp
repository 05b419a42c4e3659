#include "kernel/metrics/measures.hpp"

#include <algorithm>
#include <utility>

namespace costsweep {
namespace {

// Returns a model's feasible region. Models may share a scenario, and differ in their most alerts.
Polygon region_for(const ConfusionCurve& curve, const ResolvedScenario& scenario) {
    const auto capacity = curve.totals().capacity;
    return feasible_region(capacity ? scenario.limits().with_capacity(*capacity)
                                    : scenario.limits());
}

// Returns the share of a region that costs at least as much as a scaled hull, averaged over the
// cost distribution.
double mean_lesser_share(const Hull& hull, const Polygon& region,
                         const ResolvedScenario& scenario) {
    if (hull.empty()) return 0;
    const double area = region.area();
    if (area == 0) return kNaN;
    const CostCurve costs(hull, scenario.weight(), region);
    const auto share = [&](double slope) { return costs.lesser_area(slope) / area; };
    return std::min(scenario.distribution().mean(share, costs.breakpoints()), 1.0);
}

// Returns the mean normalized cost if the threshold is chosen again for each cost ratio.
double retuned_cost(const Evaluation& result, const ResolvedScenario& scenario) {
    const double frozen = result.best->normalized_cost;
    const CostDistribution distribution = scenario.distribution();
    const auto [low, high] = distribution.support();
    if (low == high && !scenario.has_row_costs()) return frozen;
    const CostCurve costs(result.feasible_hull, scenario.weight(), result.feasible_region);
    const auto least = [&](double slope) { return costs.least_cost(slope); };
    return std::min(frozen, distribution.mean(least, costs.breakpoints()));
}

}  // namespace

CurveQuery evaluation_query(const ResolvedScenario& scenario) {
    CurveQuery query(scenario.limits());
    query.objective = scenario.objective(Criterion::cost);
    query.auc = query.average_precision = query.hull = query.feasible_hull = true;
    return query;
}

CurveQuery best_point_query(const ResolvedScenario& scenario, Criterion criterion) {
    CurveQuery query(scenario.limits());
    query.objective = scenario.objective(criterion);
    return query;
}

CurveQuery partial_voros_query(const ResolvedScenario& scenario) {
    CurveQuery query(scenario.limits());
    query.feasible_hull = true;
    query.slopes = scenario.distribution().support();
    return query;
}

CurveAnswer answer_in_full(const ConfusionCurve& curve, const ResolvedScenario& scenario,
                           CurveQuery query) {
    const CurvePointer plain = curve.without_rule();
    if (!plain) return curve.answer(query);
    CurveQuery of_rows(scenario.without_rule(plain->totals()).limits());
    of_rows.auc = std::exchange(query.auc, false);
    of_rows.average_precision = std::exchange(query.average_precision, false);
    of_rows.hull = std::exchange(query.hull, false);
    CurveAnswer result = plain->answer(of_rows), within = curve.answer(query);
    result.best = within.best;
    result.feasible_hull = std::move(within.feasible_hull);
    return result;
}

Evaluation evaluate(const ConfusionCurve& curve, const ResolvedScenario& scenario) {
    CurveAnswer answer = answer_in_full(curve, scenario, evaluation_query(scenario));
    Evaluation result{};
    if (answer.best) result.best = scenario.operating_point(*answer.best);
    result.auc = answer.auc;
    result.average_precision = answer.average_precision;
    result.hull = scenario.scaled(std::move(answer.hull));
    result.feasible_hull = scenario.scaled(std::move(answer.feasible_hull));
    result.partial_voros = result.voros = kNaN;
    result.retuned_normalized_cost = result.best ? result.best->normalized_cost : kNaN;
    if (!scenario.totals().has_both_classes()) return result;

    result.feasible_region = region_for(curve, scenario);
    result.partial_voros =
        mean_lesser_share(result.feasible_hull, result.feasible_region, scenario);
    const CurvePointer plain = curve.without_rule();
    result.voros = mean_lesser_share(result.hull, Polygon::unit_square(),
                                     plain ? scenario.without_rule(plain->totals()) : scenario);
    if (result.best) result.retuned_normalized_cost = retuned_cost(result, scenario);
    return result;
}

std::optional<Point<double>> best_point(const ConfusionCurve& curve,
                                        const ResolvedScenario& scenario, Criterion criterion) {
    return curve.answer(best_point_query(scenario, criterion)).best;
}

double best_cost(const ConfusionCurve& curve, const ResolvedScenario& scenario) {
    const auto best = best_point(curve, scenario, Criterion::cost);
    return best ? scenario.cost_model().cost(*best) : kInfinity;
}

double partial_voros(const ConfusionCurve& curve, const ResolvedScenario& scenario) {
    if (!scenario.totals().has_both_classes()) return kNaN;
    const Hull hull = scenario.scaled(curve.answer(partial_voros_query(scenario)).feasible_hull);
    return mean_lesser_share(hull, region_for(curve, scenario), scenario);
}

double voros(const ConfusionCurve& curve, const ResolvedScenario& scenario) {
    if (!scenario.totals().has_both_classes()) return kNaN;
    CurveQuery query(scenario.limits());
    query.hull = true;
    return mean_lesser_share(scenario.scaled(curve.answer(query).hull), Polygon::unit_square(),
                             scenario);
}

}  // namespace costsweep
