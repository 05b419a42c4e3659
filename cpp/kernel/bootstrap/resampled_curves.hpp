// One model's curve in any resample of its rows.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "kernel/bootstrap/drawn_sums.hpp"
#include "kernel/bootstrap/units.hpp"
#include "kernel/metrics/confusion_curve.hpp"
#include "kernel/rules/scored_rows.hpp"

namespace costsweep {

class ResampledCurves {
public:
    // Which thresholds the curves keep. `corners` drops those inside a run of negatives, on which
    // no metric depends. `gains` keeps those that flag another positive, which suffice for the best
    // point and Partial VOROS.
    enum class Thresholds { all, corners, gains };

    // Prepares a model's rows for resampling. Throws BadValue.
    //
    // Under an alerting rule, the curves have no measure that ignores limits. Each period must then
    // lie in one unit, and the scenario must have no prevalence.
    ResampledCurves(const ScoredRows& model, const RowOrder& order, const SamplingUnits& units,
                    Thresholds kept);

    // Copies the curves at only some thresholds, which must include the first and the last. With
    // `cells`, the copy takes the cells' draws, and no kept threshold may divide a cell.
    ResampledCurves(const ResampledCurves& curves, const Indices& thresholds,
                    const Grouping* cells);

    std::size_t units() const { return units_; }
    std::size_t thresholds() const { return thresholds_.size(); }
    // Returns the position of the last threshold that is at least `threshold`.
    std::uint32_t position_of(double threshold) const;
    // Returns how many rows, or increments, the threshold at a position flags.
    std::size_t flagged_at(std::size_t position) const;
    bool has_rule() const { return totals_of_unit_ != nullptr; }

    // Returns all the sums that the curves are made of.
    std::vector<DrawnSums> sums() const;

    // Returns one resample's curve, which refers to this object. If any error cost is negative,
    // `refunds` receives the refunds of the rows above each threshold.
    CurvePointer curve(const Draws& draws, std::vector<ByClass>* refunds = nullptr) const;

private:
    // One kind of cost for one class: a constant if it is the same for all the class's rows, and
    // otherwise its sums.
    struct CostColumn {
        double constant = 0;
        std::optional<DrawnSums> sums;
    };
    struct ClassSums {
        DrawnSums weight;
        CostColumn error_cost, refunds, base_cost;
    };

    void add_class(const ScoredRows& model, const RowOrder& order, const SamplingUnits& units,
                   int label);
    void keep(const Indices& thresholds, const Grouping* cells);
    Indices needed_thresholds(Thresholds kept) const;
    template <class Count, class DrawCount>
    CurvePointer curve_with(const DrawCount* draw_counts, std::vector<ByClass>* refunds) const;

    std::size_t units_;
    std::vector<double> thresholds_;
    std::vector<ClassSums> classes_;  // by label
    // Each unit's totals. They are kept only under an alerting rule, whose increments do not give
    // them.
    std::shared_ptr<const std::vector<Totals>> totals_of_unit_;
    bool has_row_costs_, may_fall_ = false, alerts_may_fall_ = false;
};

}  // namespace costsweep
