// One model's curve in any resample of its rows.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "kernel/bootstrap/cells.hpp"
#include "kernel/bootstrap/drawn_sums.hpp"
#include "kernel/bootstrap/units.hpp"
#include "kernel/metrics/confusion_curve.hpp"
#include "kernel/prune/budget.hpp"

namespace costsweep {

class ResampledCurves {
public:
    // Unless `every_threshold` is set, the curves lack the thresholds inside a run of negatives,
    // which no metric depends on. With `shares`, only that much of each row counts. Throws
    // BadValue.
    ResampledCurves(const Targets& targets, const RowOrder& order, const SamplingUnits& units,
                    bool every_threshold, const double* shares = nullptr);

    // From now on the curves are within this budget, which serves these shares of the rows. Each
    // period must lie in one unit, and the scenario must have no prevalence.
    void apply(const Budget& budget, const double* shares, const Targets& targets,
               const RowOrder& order, const SamplingUnits& units, bool every_threshold);

    // The same curves at only some thresholds, from the draws of cells that those do not divide.
    ResampledCurves(const ResampledCurves& curves, const std::vector<std::uint32_t>& thresholds,
                    const Cells& cells);

    std::size_t units() const { return units_; }
    std::size_t thresholds() const { return thresholds_.size(); }
    const DrawnSums& rows(int label) const {
        return classes_[static_cast<std::size_t>(label)].weight;
    }
    bool has_row_costs() const { return classes_[kNegative].error_cost.has_value(); }
    bool has_budget() const { return served_ != nullptr; }

    // The curve refers to this object.
    std::shared_ptr<ConfusionCurve> curve(const Draws& draws) const;

private:
    struct ClassSums {
        DrawnSums weight;
        std::optional<DrawnSums> error_cost, absolute_error_cost, base_cost;
    };

    template <class Count, class Times>
    std::shared_ptr<ConfusionCurve> curve_with(const Times* times) const;

    std::size_t units_;
    std::vector<double> thresholds_;
    std::vector<ClassSums> classes_;  // by label
    std::shared_ptr<const ResampledCurves> served_;
    std::optional<DrawnSums> capacity_;
};

}  // namespace costsweep
