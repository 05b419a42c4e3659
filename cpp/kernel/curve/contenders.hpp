// The points of a curve that could be the cheapest under some limits and prevalence.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "kernel/curve/curve.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {

// Returns the points that could be the cheapest, with about `spread` others to draw the curve from,
// and the last point. Stops early once it has more than `most`.
//
// A point with no more TP than an earlier one, and no fewer alerts, has no fewer FP. So it can be
// cheaper only by its per-row costs.
template <class Count>
std::vector<Point<double>> contenders(const Curve<Count>& curve, std::size_t spread,
                                      std::size_t most) {
    std::vector<Point<double>> kept(1);
    Point<Count> last_contender, last;
    const std::size_t stride = curve.size() / std::max<std::size_t>(spread, 1) + 1;
    std::size_t skipped = 0;
    for (std::size_t segment = 0; segment < curve.segments() && kept.size() <= most; ++segment) {
        check_stop();
        curve.walk(segment, [&](const Batch<Count>& batch) {
            for (std::size_t i = 1; i <= batch.size; ++i) {
                const bool may_win =
                    batch.tp[i] > last_contender.tp ||
                    batch.tp[i] + batch.fp[i] < last_contender.tp + last_contender.fp ||
                    (batch.fn_cost_avoided &&
                     (batch.fn_cost_avoided[i] > last_contender.fn_cost_avoided ||
                      batch.fp_cost_incurred[i] < last_contender.fp_cost_incurred));
                if (!may_win && ++skipped < stride) continue;
                if (may_win) last_contender = batch[i];
                kept.push_back(point_cast<double>(batch[i]));
                skipped = 0;
            }
            last = batch[batch.size];
        });
    }
    if (skipped > 0) kept.push_back(point_cast<double>(last));
    return kept;
}

}  // namespace costsweep
