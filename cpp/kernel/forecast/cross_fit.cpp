#include "kernel/forecast/cross_fit.hpp"

#include <cstdint>
#include <stdexcept>
#include <utility>

#include "kernel/bootstrap/robust_confidence.hpp"
#include "kernel/metrics/confidence.hpp"
#include "kernel/metrics/measures.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

std::vector<double> weights_if_counts(const Targets& targets) {
    std::vector<double> weights;
    if (targets.weights) weights = read_weights(targets);
    return are_counts(weights) ? weights : std::vector<double>{};
}

}  // namespace

CrossFit::CrossFit(std::shared_ptr<const Folds> folds, const ScoredRows& model,
                   const ResolvedScenario& scenario, std::optional<double> tail,
                   std::size_t fewest_to_prune)
    : rows_(std::move(folds), model, scenario),
      sums_(rows_, weights_if_counts(model.targets)),
      tail_(tail),
      fewest_to_prune_(fewest_to_prune) {}

TrainingCurves CrossFit::curves_for(const ScoredRows& model, const std::vector<std::size_t>& folds,
                                    bool can_prune, std::optional<Criterion> criterion) const {
    using Thresholds = TrainingCurves::Thresholds;
    rows_.check_suits(model);
    for (const std::size_t fold : folds) {
        if (fold >= rows_.folds->count()) throw std::invalid_argument("there is no such fold");
    }
    // Along a run of negatives a limit only gets harder to meet, so its ends say where one fails.
    if (!can_prune || tail_) return {rows_, model, Thresholds::corners};
    if (model.targets.size < fewest_to_prune_) return {rows_, model, Thresholds::gains};
    return {rows_, model, Thresholds::gains, find_window(rows_, model, folds, criterion)};
}

CurvePointer CrossFit::trusted_curve(const TrainingCurves& curves, const ScoredRows& model,
                                     std::size_t fold) const {
    const CurvePointer curve = curves.curve(fold);
    if (!tail_) return curve;
    const Folds& folds = *rows_.folds;
    const ResolvedScenario& scenario = *rows_.training[fold];
    if (folds.clusters().empty() && (!model.targets.weights || sums_.has_copies()))
        return restrict_to(curve, confident_thresholds(*curve, scenario, *tail_));
    auto is_held = zeros_with_checks<std::uint8_t>(folds.rows());
    folds.with_counts(fold, [&](auto held, auto) {
        for_each_index(is_held.size(), [&](std::size_t row) { is_held[row] = held(row) != 0; });
    });
    const std::int64_t* const clusters =
        folds.clusters().empty() ? nullptr : folds.clusters().data();
    return restrict_to(
        curve, robustly_confident_thresholds(model, clusters, scenario, *tail_, is_held.data()));
}

std::vector<double> CrossFit::measure(const ScoredRows& model,
                                      const std::vector<std::size_t>& folds,
                                      const Measure& measure) const {
    if (model.ruled && !measure.can_prune)
        throw std::invalid_argument("this measure needs the rows without their rule");
    const TrainingCurves curves = curves_for(model, folds, measure.can_prune, measure.criterion);
    std::vector<double> values;
    for (const std::size_t fold : folds) {
        check_stop();
        values.push_back(kNaN);
        const auto& scenario = rows_.training[fold];
        if (!scenario) continue;
        const CurvePointer curve = trusted_curve(curves, model, fold);
        if (!scenario->limits().violated(0.0, 0.0) ||
            best_point(*curve, *scenario, Criterion::recall))
            values.back() = measure.value(curve, *scenario);
    }
    return values;
}

std::vector<FoldOutcome> CrossFit::choose(const ScoredRows& model,
                                          const std::vector<std::size_t>& folds,
                                          Criterion criterion) const {
    const TrainingCurves curves = curves_for(model, folds, true, criterion);
    std::vector<FoldOutcome> outcomes;
    for (const std::size_t fold : folds) {
        check_stop();
        const auto& scenario = rows_.training[fold];
        if (!scenario) continue;
        const auto best = best_point(*trusted_curve(curves, model, fold), *scenario, criterion);
        if (!best) continue;
        Point<double> held{best->threshold};
        if (rows_.are_alike()) {
            const ByClass all = curves.rows_reaching(best->threshold);
            held.tp = all[kPositive] - best->tp;
            held.fp = all[kNegative] - best->fp;
        }
        outcomes.push_back({fold, best->threshold, sums_.sums_of(scenario->totals(), *best),
                            sums_.moments(model, fold, held)});
    }
    return outcomes;
}

}  // namespace costsweep
