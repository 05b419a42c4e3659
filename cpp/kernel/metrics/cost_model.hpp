// The cost of a point on the curve.
#pragma once

#include <optional>

#include "kernel/curve/curve.hpp"
#include "kernel/geometry/cost_curve.hpp"
#include "kernel/geometry/limits.hpp"
#include "kernel/support/numbers.hpp"

namespace costsweep {

struct FixedCosts {
    double tp, fp, fn, tn;

    // Returns what each kind of mistake adds: C_FP and C_FN.
    ByClass error_cost() const { return ByClass{fp - tn, fn - tp}; }
};

// The formulas for a point's costs. Without `fixed` costs, total costs come from the points' own
// sums of per-row costs.
struct CostModel {
    Classes classes;
    double t;
    std::optional<FixedCosts> fixed;
    double base_cost;      // the total with every row right
    double total_fn_cost;  // the error costs of all the positives, unscaled

    template <class Count>
    double total_cost(const Point<Count>& point) const {
        const ByClass weight = classes.weight, scale = classes.scale;
        if (!fixed) {
            return base_cost + scale[kPositive] * (total_fn_cost - point.fn_cost_avoided) +
                   scale[kNegative] * point.fp_cost_incurred;
        }
        const auto tp = static_cast<double>(point.tp), fp = static_cast<double>(point.fp);
        return scale[kPositive] * (fixed->tp * tp + fixed->fn * (weight[kPositive] - tp)) +
               scale[kNegative] * (fixed->fp * fp + fixed->tn * (weight[kNegative] - fp));
    }

    // Returns the total saving against flagging nobody.
    double total_saving(const Point<double>& point) const {
        const ByClass sums =
            classes.scale * (fixed ? fixed->error_cost() * ByClass{point.fp, point.tp}
                                   : ByClass{point.fp_cost_incurred, point.fn_cost_avoided});
        return sums[kPositive] - sums[kNegative];
    }

    template <class Count>
    double cost(const Point<Count>& point) const {
        return total_cost(point) / sum_of(classes.weight);
    }

    // Returns t·FPR + (1 - t)·FNR. An absent class has an error rate of 0.
    template <class Count>
    double normalized_cost(const Point<Count>& point) const {
        const double p = classes.weight[kPositive], n = classes.weight[kNegative];
        const double fnr = p > 0 ? (p - static_cast<double>(point.tp)) / p : 0;
        const double fpr = n > 0 ? static_cast<double>(point.fp) / n : 0;
        return CostShares::at_t(t).normalized_cost(fpr, fnr);
    }
};

}  // namespace costsweep
