#include "kernel/metrics/measures.hpp"

#include <algorithm>
#include <utility>

namespace costsweep {
namespace {

// The mean share of a region that costs at least as much as a scaled hull.
double mean_lesser_share(const Hull& hull, const Polygon& region,
                         const ResolvedScenario& scenario) {
    if (hull.empty()) return 0;
    const double area = region.area();
    if (area == 0) return kNaN;
    const CostCurve costs(hull, scenario.weight(), region);
    const auto share = [&](double slope) { return costs.lesser_area(slope) / area; };
    return std::min(scenario.distribution().mean(share, costs.breakpoints()), 1.0);
}

double retuned_cost(const Evaluation& found, const ResolvedScenario& scenario) {
    const double frozen = found.best->normalized_cost;
    const CostDistribution distribution = scenario.distribution();
    const auto [low, high] = distribution.support();
    if (low == high && !scenario.has_row_costs()) return frozen;
    const CostCurve costs(found.feasible_hull, scenario.weight(), found.feasible_region);
    const auto least = [&](double slope) { return costs.least_cost(slope); };
    return std::min(frozen, distribution.mean(least, costs.breakpoints()));
}

}  // namespace

CurveQuery evaluation_query(const ResolvedScenario& scenario) {
    CurveQuery query(scenario.limits());
    query.objective = scenario.objective(Criterion::cost);
    query.areas = query.hull = query.feasible_hull = true;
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
    of_rows.areas = std::exchange(query.areas, false);
    of_rows.hull = std::exchange(query.hull, false);
    CurveAnswer found = plain->answer(of_rows), within = curve.answer(query);
    found.best = within.best;
    found.feasible_hull = std::move(within.feasible_hull);
    return found;
}

Evaluation evaluate(const ConfusionCurve& curve, const ResolvedScenario& scenario) {
    CurveAnswer answer = answer_in_full(curve, scenario, evaluation_query(scenario));
    Evaluation found{};
    if (answer.best) found.best = scenario.operating_point(*answer.best);
    found.auc = answer.auc;
    found.average_precision = answer.average_precision;
    found.hull = scenario.scaled(std::move(answer.hull));
    found.feasible_hull = scenario.scaled(std::move(answer.feasible_hull));
    found.partial_voros = found.voros = kNaN;
    found.retuned_normalized_cost = found.best ? found.best->normalized_cost : kNaN;
    if (!scenario.totals().has_both_classes()) return found;

    found.feasible_region = feasible_region(scenario.limits());
    found.partial_voros = mean_lesser_share(found.feasible_hull, found.feasible_region, scenario);
    const CurvePointer plain = curve.without_rule();
    found.voros = mean_lesser_share(found.hull, Polygon::unit_square(),
                                    plain ? scenario.without_rule(plain->totals()) : scenario);
    if (found.best) found.retuned_normalized_cost = retuned_cost(found, scenario);
    return found;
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
    return mean_lesser_share(hull, feasible_region(scenario.limits()), scenario);
}

double voros(const ConfusionCurve& curve, const ResolvedScenario& scenario) {
    if (!scenario.totals().has_both_classes()) return kNaN;
    CurveQuery query(scenario.limits());
    query.hull = true;
    return mean_lesser_share(scenario.scaled(curve.answer(query).hull), Polygon::unit_square(),
                             scenario);
}

}  // namespace costsweep
