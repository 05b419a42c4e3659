// Distributions of costs, and means over them.
#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "kernel/geometry/cost_curve.hpp"
#include "kernel/geometry/quantile_table.hpp"

namespace costsweep {

// The ways to state the trade-off between false alarms and misses.
enum class RatioForm { fp_to_fn, fn_to_fp, weight, t };

inline double greatest_value(RatioForm form) {
    return form == RatioForm::weight || form == RatioForm::t ? 1 : kInfinity;
}

// A distribution over one form of the ratio, from `low` to `high`.
struct CostRange {
    RatioForm form;
    double low, high;
    std::shared_ptr<const QuantileTable> table;  // null if it is uniform
};

// The distribution of the iso-cost slope, t / (1 - t). Means are integrals over its quantiles, so
// unbounded supports and spiky densities need no care.
class CostDistribution {
public:
    // Makes a point mass, from the cost of misclassifying every row of each class.
    explicit CostDistribution(ByClass error_cost);

    // Makes the distribution of a range, on rows whose N / P is `odds`. A range over t was stated
    // for rows whose N / P is `stated_odds`. With odds of 1, the slope is the ratio C_FP / C_FN.
    CostDistribution(const CostRange& range, double odds, double stated_odds);

    Slopes support() const;

    double slope_at(double quantile) const;

    // Returns the mean of function(slope). The function must lie within [0, 1] and be smooth
    // between the breakpoints.
    template <class Function>
    double mean(const Function& function, const std::vector<double>& breakpoints) const {
        if (!table_ && is_point()) return function(uniform_slope(0));
        return integral(on_panels(function), 0, 1, breakpoints);
    }

    // Returns what the slopes between two ends contribute to the mean of function(slope). The
    // distribution must not be a point mass.
    template <class Function>
    double partial_mean(const Function& function, Slopes ends) const {
        const double first = place_of(ends.low), last = place_of(ends.high);
        return integral(on_panels(function), std::min(first, last), std::max(first, last), {});
    }

private:
    template <class Function>
    Integrand on_panels(const Function& function) const {
        return [this, &function](PanelValues& values) {
            to_slopes(values);
            for (double& value : values) value = function(value);
        };
    }

    // Integrates between two places. A place is the QuantileTable's coordinate if there is a table,
    // and otherwise a quantile.
    double integral(const Integrand& function, double first_place, double last_place,
                    const std::vector<double>& breakpoints) const;
    void to_slopes(PanelValues& places) const;
    double place_of(double slope) const;

    bool is_point() const;
    double uniform_slope(double quantile) const;

    // Numbers in the proportion of C_FP·N to C_FN·P at each end. Both are linear in the ratio.
    ByClass first_, last_;
    std::shared_ptr<const QuantileTable> table_;
    RatioForm form_ = RatioForm::t;
    double factor_ = 1;  // N / P or, for t, the factor by which that has changed
};

}  // namespace costsweep
