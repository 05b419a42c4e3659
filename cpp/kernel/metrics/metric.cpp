#include "kernel/metrics/metric.hpp"

#include <utility>

#include "kernel/metrics/measures.hpp"

namespace costsweep {
namespace {

using Resolved = ResolvedScenario;

CurveAnswer answer_with(bool CurveQuery::* part, const ConfusionCurve& curve,
                        const Resolved& scenario) {
    CurveQuery query(scenario.limits());
    query.*part = true;
    return curve.answer(query);
}

double value_of(Metric metric, const ConfusionCurve& curve, const Resolved& scenario) {
    switch (metric) {
        case Metric::partial_voros: return partial_voros(curve, scenario);
        case Metric::voros: return voros(curve, scenario);
        case Metric::partial_auc:
            if (!scenario.totals().has_both_classes()) return kNaN;
            return answer_with(&CurveQuery::partial_area, curve, scenario).partial_auc;
        case Metric::auc: return answer_with(&CurveQuery::auc, curve, scenario).auc;
        case Metric::average_precision:
            return answer_with(&CurveQuery::average_precision, curve, scenario).average_precision;
        case Metric::best_cost: return best_cost(curve, scenario);
        case Metric::best_weighted_accuracy: {
            const auto best = best_point(curve, scenario, Criterion::weighted_accuracy);
            return best ? 1 - scenario.cost_model().normalized_cost(*best) : 0;
        }
        default: {
            const auto best = best_point(curve, scenario, Criterion::recall);
            return best ? scenario.operating_point(*best).recall : 0;
        }
    }
}

std::optional<Criterion> criterion_of(Metric metric) {
    switch (metric) {
        case Metric::best_cost: return Criterion::cost;
        case Metric::best_weighted_accuracy: return Criterion::weighted_accuracy;
        case Metric::best_recall: return Criterion::recall;
        default: return std::nullopt;
    }
}

Measure of_point_at(double threshold, const std::function<double(const OperatingPoint&)>& read) {
    const auto value = [=](const CurvePointer& curve, const Resolved& scenario) {
        return read(scenario.operating_point(curve->at(threshold)));
    };
    return {value, false, std::nullopt, threshold, read};
}

}  // namespace

Measure Measure::of(Metric metric) {
    const auto value = [=](const CurvePointer& curve, const Resolved& scenario) {
        return value_of(metric, *curve, scenario);
    };
    if (metric == Metric::partial_voros || criterion_of(metric))
        return {value, true, criterion_of(metric)};
    return metric == Metric::partial_auc ? Measure{value} : of_rows(value);
}

Measure Measure::of_rows(Value value) {
    return {[value = std::move(value)](const CurvePointer& curve, const Resolved& scenario) {
        const CurvePointer plain = curve->without_rule();
        return plain ? value(plain, scenario.without_rule(plain->totals()))
                     : value(curve, scenario);
    }};
}

Measure Measure::at(double threshold, PointMember member) {
    return of_point_at(threshold, [=](const OperatingPoint& point) {
        switch (member) {
            case PointMember::cost: return point.cost.value_or(kNaN);
            case PointMember::normalized_cost: return point.normalized_cost;
            case PointMember::precision: return point.precision;
            case PointMember::recall: return point.recall;
            default: return point.alert_rate;
        }
    });
}

Measure Measure::breaks(double threshold, std::size_t limit) {
    return of_point_at(threshold, [=](const OperatingPoint& point) {
        return 1.0 * (point.violated >> limit & 1);
    });
}

}  // namespace costsweep
