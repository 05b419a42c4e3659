// One model's curve in any resample of its rows.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "kernel/bootstrap/drawn_sums.hpp"
#include "kernel/bootstrap/units.hpp"
#include "kernel/metrics/confusion_curve.hpp"

namespace costsweep {

class ResampledCurves {
public:
    // Unless `every_threshold` is set, the curves lack the thresholds inside a run of negatives,
    // which no metric depends on. Throws BadValue.
    ResampledCurves(const Targets& targets, const RowOrder& order, const SamplingUnits& units,
                    bool every_threshold);

    std::size_t units() const { return units_; }

    // The curve refers to this object.
    std::shared_ptr<ConfusionCurve> curve(Draws draws) const;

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
};

}  // namespace costsweep
