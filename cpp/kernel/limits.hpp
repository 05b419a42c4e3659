// Which thresholds the limits allow.
#pragma once

#include <array>
#include <cstddef>
#include <limits>

#include "numbers.hpp"

namespace costsweep {

// A limit as a half-plane: it holds where per_tp·TP + per_fp·FP <= bound.
struct HalfPlane {
    double per_tp, per_fp, bound;

    bool holds(double tp, double fp) const { return per_tp * tp + per_fp * fp <= bound; }
};

// The rows' classes. Counts are multiplied by `scale` to reach a target prevalence.
struct Classes {
    ByClass weight, scale;
};

// The values that limit nothing are the defaults.
struct LimitValues {
    double min_precision = 0;
    double max_alerts = std::numeric_limits<double>::infinity();
    double max_alert_rate = 1, min_recall = 0, max_fpr = 1;
};

using HalfPlanes = std::array<HalfPlane, 5>;

// The limits over unscaled counts, in the order of LimitValues, each loosened by `slack`.
inline HalfPlanes half_planes(const LimitValues& limits, const Classes& classes, double slack) {
    const double p = classes.weight[kPositive], n = classes.weight[kNegative];
    const double per_tp = classes.scale[kPositive], per_fp = classes.scale[kNegative];
    const double precision = limits.min_precision * (1 - slack);
    return {{{(precision - 1) * per_tp, precision * per_fp, 0},
             {per_tp, per_fp, limits.max_alerts * (1 + slack)},
             {per_tp, per_fp, limits.max_alert_rate * (p + n) * (1 + slack)},
             {-1, 0, -limits.min_recall * p * (1 - slack)},
             {0, 1, limits.max_fpr * n * (1 + slack)}}};
}

enum class Coverage { none, some, all };

class Limits {
public:
    Limits(const LimitValues& values, const Classes& classes)
        : values_(values), classes_(classes), planes_(half_planes(values, classes, kSlack)) {}

    const Classes& classes() const { return classes_; }
    HalfPlanes without_slack() const { return half_planes(values_, classes_, 0); }

    // Bit i is set if limit i is broken.
    template <class Count>
    unsigned violated(Count tp, Count fp) const {
        unsigned broken = 0;
        for (std::size_t i = 0; i < planes_.size(); ++i) {
            broken |= unsigned{!planes_[i].holds(static_cast<double>(tp), static_cast<double>(fp))}
                      << i;
        }
        return broken;
    }

    // How many of the points between two on a curve are feasible; `some` means "test each".
    // Each limit is monotone in each count, rounding included, so the box's corners decide.
    template <class Point>
    Coverage coverage(const Point& first, const Point& last) const {
        const unsigned corners[] = {violated(first.tp, first.fp), violated(first.tp, last.fp),
                                    violated(last.tp, first.fp), violated(last.tp, last.fp)};
        if (corners[0] & corners[1] & corners[2] & corners[3]) return Coverage::none;
        return corners[0] | corners[1] | corners[2] | corners[3] ? Coverage::some : Coverage::all;
    }

private:
    LimitValues values_;
    Classes classes_;
    HalfPlanes planes_;
};

}  // namespace costsweep
