// The choice of a model and a threshold, made again on each fold's training rows.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "kernel/forecast/dealt_rows.hpp"
#include "kernel/forecast/outcome_sums.hpp"
#include "kernel/forecast/training_curves.hpp"
#include "kernel/metrics/metric.hpp"

namespace costsweep {

// The threshold that a fold's training rows choose, with its outcome on them and on the fold.
struct FoldOutcome {
    std::size_t fold;
    double threshold;
    SumsByClass training;
    Moments held;
};

// A cross-fit of any models on the same rows. Threads may share it. Its methods throw BadValue.
class CrossFit {
public:
    // `model` is any one of the models. With a `tail`, limits must hold with confidence, as in
    // confident_thresholds. Windows are tried from `fewest_to_prune` rows on.
    CrossFit(std::shared_ptr<const Folds> folds, const ScoredRows& model,
             const ResolvedScenario& scenario, std::optional<double> tail,
             std::size_t fewest_to_prune);
    CrossFit(const CrossFit&) = delete;

    const DealtRows& rows() const { return rows_; }
    const OutcomeSums& sums() const { return sums_; }

    // Returns what a model achieves in each fold, if the measure can be pruned.
    std::unique_ptr<Rival> as_rival(const ScoredRows& model, const Measure& measure) const;

    // Returns a model's measure on each of these folds' training rows. It is NaN where no threshold
    // is feasible, and may be where a `rival` for the same measure does better. Under an alerting
    // rule, the measure must obey the limits.
    std::vector<double> measure(const ScoredRows& model, const std::vector<std::size_t>& folds,
                                const Measure& measure, const Rival* rival) const;

    // Returns the outcome for each of these folds whose training rows have a feasible threshold.
    std::vector<FoldOutcome> choose(const ScoredRows& model, const std::vector<std::size_t>& folds,
                                    Criterion criterion) const;

private:
    template <class Visit>
    void for_each_curve(const ScoredRows& model, std::vector<std::size_t> folds, bool can_prune,
                        std::optional<Criterion> criterion, const Rival* rival, Visit visit) const;
    CurvePointer trusted_curve(const TrainingCurves& curves, const ScoredRows& model,
                               std::size_t fold) const;

    DealtRows rows_;
    OutcomeSums sums_;
    std::optional<double> tail_;
    std::size_t fewest_to_prune_;
};

}  // namespace costsweep
