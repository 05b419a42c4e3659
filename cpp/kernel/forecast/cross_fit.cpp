#include "kernel/forecast/cross_fit.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "kernel/bootstrap/robust_confidence.hpp"
#include "kernel/metrics/confidence.hpp"
#include "kernel/metrics/measures.hpp"
#include "kernel/prune/goal.hpp"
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

// Calls visit(fold, scenario, curve, curves) for each of the folds whose training rows have a
// scenario, unless the rival is sure to do better there.
template <class Visit>
void CrossFit::for_each_curve(const ScoredRows& model, std::vector<std::size_t> folds,
                              bool can_prune, std::optional<Criterion> criterion,
                              const Rival* rival, Visit visit) const {
    using Thresholds = TrainingCurves::Thresholds;
    rows_.check_suits(model);
    const auto lacks_scenario = [&](std::size_t fold) { return !rows_.training.at(fold); };
    folds.erase(std::remove_if(folds.begin(), folds.end(), lacks_scenario), folds.end());
    // Along a run of negatives a limit only gets harder to meet, so its ends say where one fails.
    const Thresholds kept = can_prune && !tail_ ? Thresholds::gains : Thresholds::corners;
    std::optional<Window> window;
    if (kept == Thresholds::gains && model.targets.size >= fewest_to_prune_)
        window = find_window(rows_, model, folds, criterion, rival);
    if (window) folds = window->folds;
    if (folds.empty()) return;
    const TrainingCurves curves(rows_, model, kept, std::move(window));
    for (const std::size_t fold : folds) {
        check_stop();
        visit(fold, *rows_.training[fold], trusted_curve(curves, model, fold), curves);
    }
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

std::unique_ptr<Rival> CrossFit::as_rival(const ScoredRows& model, const Measure& measure) const {
    if (!measure.can_prune || tail_ || model.ruled) return nullptr;
    std::vector<std::size_t> folds(rows_.folds->count());
    std::iota(folds.begin(), folds.end(), 0);
    std::vector<std::optional<CurveQuery>> queries(folds.size());
    std::vector<Hull> points(folds.size());
    const auto answer = [&](std::size_t fold, const auto& scenario, const auto& curve,
                            const auto&) {
        const CurveAnswer found =
            curve->answer(queries[fold].emplace(query_for(scenario, measure.criterion)));
        points[fold] = found.best ? Hull{*found.best} : found.feasible_hull;
    };
    for_each_curve(model, folds, true, measure.criterion, nullptr, answer);
    auto rival = std::make_unique<Rival>();
    for (const std::size_t fold : folds) rival->add(queries[fold], points[fold]);
    return rival;
}

std::vector<double> CrossFit::measure(const ScoredRows& model,
                                      const std::vector<std::size_t>& folds, const Measure& measure,
                                      const Rival* rival) const {
    if (model.ruled && !measure.can_prune)
        throw std::invalid_argument("this measure needs the rows without their rule");
    std::vector<double> by_fold(rows_.folds->count(), kNaN), values;
    const auto find = [&](std::size_t fold, const auto& scenario, const auto& curve, const auto&) {
        if (!scenario.limits().violated(0.0, 0.0) ||
            best_point(*curve, scenario, Criterion::recall))
            by_fold[fold] = measure.value(curve, scenario);
    };
    for_each_curve(model, folds, measure.can_prune, measure.criterion, rival, find);
    for (const std::size_t fold : folds) values.push_back(by_fold[fold]);
    return values;
}

std::vector<FoldOutcome> CrossFit::choose(const ScoredRows& model,
                                          const std::vector<std::size_t>& folds,
                                          Criterion criterion) const {
    std::vector<FoldOutcome> outcomes;
    const auto pay = [&](std::size_t fold, const auto& scenario, const auto& curve,
                         const TrainingCurves& curves) {
        const auto best = best_point(*curve, scenario, criterion);
        if (!best) return;
        Point<double> held{best->threshold};
        if (rows_.are_alike()) {
            const ByClass all = curves.rows_reaching(best->threshold);
            held.tp = all[kPositive] - best->tp;
            held.fp = all[kNegative] - best->fp;
        }
        outcomes.push_back({fold, best->threshold, sums_.sums_of(scenario.totals(), *best),
                            sums_.moments(model, fold, held)});
    };
    for_each_curve(model, folds, true, criterion, nullptr, pay);
    return outcomes;
}

}  // namespace costsweep
