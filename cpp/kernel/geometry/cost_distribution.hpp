// Distributions of costs, and means over them.
#pragma once

#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "kernel/geometry/cost_curve.hpp"
#include "kernel/geometry/quadrature.hpp"

namespace costsweep {

// The ways to state the trade-off between false alarms and misses.
enum class RatioForm { fp_to_fn, fn_to_fp, weight, t };

// A continuous distribution. Each method replaces every number with its result.
class QuantileFunction {
public:
    virtual ~QuantileFunction() = default;
    virtual void to_values(std::vector<double>& quantiles) const = 0;
    virtual void to_quantiles(std::vector<double>& values) const = 0;
};

// A distribution over one form of the ratio, from `low` to `high`.
struct CostRange {
    RatioForm form;
    double low, high;
    std::shared_ptr<const QuantileFunction> distribution;  // null if it is uniform
};

// The distribution of the iso-cost slope, t / (1 - t). Means are integrals over its quantiles, so
// unbounded supports and spiky densities need no care.
class CostDistribution {
public:
    // A point mass, given what being wrong about every row of each class costs.
    explicit CostDistribution(ByClass error_cost);

    // On rows whose N / P is `odds`. A range over t was stated for rows with `stated_odds`.
    // With odds of 1, the slope is the ratio C_FP / C_FN.
    CostDistribution(const CostRange& range, double odds, double stated_odds);

    Slopes support() const;

    // Replaces each quantile with its slope.
    void to_slopes(std::vector<double>& quantiles) const;

    // The mean of function(slope), which lies within [0, 1] and is smooth between the breakpoints.
    template <class Function>
    double mean(const Function& function, std::vector<double> breakpoints) const {
        if (distribution_) {
            breakpoints.insert(breakpoints.end(), {support().low, support().high});
            return partial_mean(function, std::move(breakpoints));
        }
        if (is_point()) return function(uniform_slope(0));
        return integrate(uniform_edges(breakpoints), integrand(function));
    }

    // What the slopes from the least edge to the greatest add to that mean. Not for a point mass.
    template <class Function>
    double partial_mean(const Function& function, std::vector<double> edges) const {
        return converged(integrate(quantiles_of(std::move(edges)), integrand(function)));
    }

private:
    template <class Function>
    Integrand integrand(const Function& function) const {
        return [this, &function](std::vector<double>& values) {
            to_slopes(values);
            for (double& value : values) value = function(value);
        };
    }

    bool is_point() const;
    double uniform_slope(double quantile) const;
    double uniform_quantile(double slope) const;
    std::vector<double> uniform_edges(const std::vector<double>& breakpoints) const;
    std::vector<double> quantiles_of(std::vector<double> slopes) const;
    static double converged(double integral);

    // Numbers in the proportion of C_FP·N to C_FN·P at each end. Both are linear in the ratio.
    ByClass first_, last_;
    std::shared_ptr<const QuantileFunction> distribution_;
    RatioForm form_ = RatioForm::t;
    double factor_ = 1;  // N / P or, for t, the factor by which that has changed
};

}  // namespace costsweep
