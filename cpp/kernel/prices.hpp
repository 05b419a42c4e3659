// What a point costs.
#pragma once

#include "curve.hpp"
#include "limits.hpp"
#include "numbers.hpp"

namespace costsweep {

// Fixed costs set tp, fp, fn and tn. Per-row costs set `per_row`, `floor` and `positive_stakes`.
// A range of costs sets only t.
struct Prices {
    Classes classes;
    double t;
    double tp, fp, fn, tn;
    bool per_row;
    double floor, positive_stakes;

    template <class Count>
    double total_cost(const Point<Count>& point) const {
        const ByClass weight = classes.weight, scale = classes.scale;
        if (per_row) {
            return floor + scale[kPositive] * (positive_stakes - point.saved) +
                   scale[kNegative] * point.spent;
        }
        const auto hits = static_cast<double>(point.tp), alarms = static_cast<double>(point.fp);
        return scale[kPositive] * (tp * hits + fn * (weight[kPositive] - hits)) +
               scale[kNegative] * (fp * alarms + tn * (weight[kNegative] - alarms));
    }

    template <class Count>
    double cost(const Point<Count>& point) const {
        return total_cost(point) / (classes.weight[kPositive] + classes.weight[kNegative]);
    }

    // An absent class makes no mistakes.
    template <class Count>
    double normalized_cost(const Point<Count>& point) const {
        const double p = classes.weight[kPositive], n = classes.weight[kNegative];
        const double fnr = p > 0 ? (p - static_cast<double>(point.tp)) / p : 0;
        const double fpr = n > 0 ? static_cast<double>(point.fp) / n : 0;
        return t * fpr + (1 - t) * fnr;
    }
};

}  // namespace costsweep
