// The area of the feasible region that lies under the ROC curve.
#pragma once

#include <algorithm>
#include <cstddef>

#include "kernel/curve/curve.hpp"
#include "kernel/curve/index_list.hpp"
#include "kernel/geometry/limits.hpp"
#include "kernel/geometry/region.hpp"
#include "kernel/support/numbers.hpp"

namespace costsweep {

// The running sum of the partial area. Under the curve means to its right, and no limit bounds the
// region on the left. So a run of feasible steps covers the region's strip between its ends, less
// the trapezoids on its left. Only a step that may cross the region's edge needs a polygon. Both
// classes must be present.
class PartialArea {
public:
    template <class Count>
    void add(const Batch<Count>& batch, const IndexList& gains, const Limits& limits) {
        const Coverage coverage = limits.coverage(batch.box(0, batch.size));
        const ByClass weight = limits.classes().weight;
        const auto rates = [&](std::size_t i) {
            return rates_of(batch.tp[i], batch.fp[i], weight);
        };
        if (coverage == Coverage::all) {
            for (const std::size_t i : gains) take_trapezoid(rates(i - 1), rates(i));
        }
        if (coverage != Coverage::some) return;

        const Polygon region = feasible_region(limits);
        unsigned before = limits.violated(batch.tp[0], batch.fp[0]);
        for (std::size_t i = 1; i <= batch.size; ++i) {
            const unsigned after = limits.violated(batch.tp[i], batch.fp[i]);
            if (!before && !after) {
                take_trapezoid(rates(i - 1), rates(i));
            } else if (!(before & after)) {
                if (!before) area_.add(below(region, rates(i - 1).tpr).area());
                if (!after) area_.add(-below(region, rates(i).tpr).area());
                area_.add(right_of_step(region, rates(i - 1), rates(i)));
            }
            before = after;
        }
    }
    void add(const PartialArea& later) { area_.add(later.area_); }

    // Returns the share of the feasible region that lies under the curve, or NaN if the region has
    // no area.
    double share(const Limits& limits) const {
        const double whole = feasible_region(limits).area();
        if (whole == 0) return kNaN;
        const ByClass last = limits.classes().weight;
        CompensatedSum<double> area = area_;
        if (!limits.violated(last[kPositive], last[kNegative])) area.add(whole);
        return std::clamp(area.value() / whole, 0.0, 1.0);
    }

private:
    void take_trapezoid(Rates from, Rates to) {
        area_.add((from.tpr - to.tpr) * (from.fpr + to.fpr) / 2);
    }
    static Polygon below(const Polygon& region, double tpr) {
        return region.cut([=](Rates point) { return tpr - point.tpr; });
    }
    static double right_of_step(const Polygon& region, Rates from, Rates to) {
        if (to.tpr == from.tpr) return 0;
        const auto above = [=](Rates point) { return point.tpr - from.tpr; };
        const auto right = [=](Rates point) {
            return (to.tpr - from.tpr) * (point.fpr - from.fpr) -
                   (to.fpr - from.fpr) * (point.tpr - from.tpr);
        };
        return below(region, to.tpr).cut(above).cut(right).area();
    }

    CompensatedSum<double> area_;
};

}  // namespace costsweep
