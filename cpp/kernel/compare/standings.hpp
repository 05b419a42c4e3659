// How several models fare on the same rows.
#pragma once

#include <optional>
#include <vector>

#include "kernel/geometry/envelope.hpp"
#include "kernel/metrics/confusion_curve.hpp"
#include "kernel/metrics/scenario.hpp"

namespace costsweep {

class Standings {
public:
    struct Entry {
        double value, auc;
        std::optional<OperatingPoint> best;
        double next_lower;   // the greatest score below the best threshold
        Hull feasible_hull;  // scaled
    };

    explicit Standings(const ResolvedScenario& scenario) : scenario_(scenario) {}

    // Adds a model. `value` is its metric. The curve is that of these f32 or f64 scores.
    void add(double value, const ConfusionCurve& curve, const Column& scores, std::size_t rows);

    const ResolvedScenario& scenario() const { return scenario_; }
    const std::vector<Entry>& entries() const { return entries_; }

    // Returns the most normalized cost by which each model trails the cheapest. A regret is NaN
    // with one class, and infinity with no feasible threshold. Per-row costs are taken row by row.
    std::vector<double> regrets() const;

    // Returns the cheapest models at every ratio of the classes' costs. The result is empty with
    // one class, or if nothing is feasible.
    std::vector<CheapestModels> cheapest() const;

private:
    std::optional<Envelope> envelope() const;
    std::vector<double> regrets_at_row_costs() const;

    ResolvedScenario scenario_;
    std::vector<Entry> entries_;
};

}  // namespace costsweep
