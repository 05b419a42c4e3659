// The choice among the ways to make a curve that need not sort every row.
#pragma once

#include <cstddef>
#include <optional>

#include "kernel/prune/placed_rows.hpp"
#include "kernel/prune/pruning_index.hpp"

namespace costsweep {

// Returns the curve that is likely to be quickest for a query or two. It is pruned for a goal, from
// `fewest_to_prune` rows on. It may read the input again, so that must outlive it. Throws BadValue.
inline CurvePointer lazy_curve(const Targets& targets, const Column& scores, std::size_t threads,
                               const std::optional<Goal>& goal, std::size_t fewest_to_prune) {
    if (!goal || targets.size < fewest_to_prune)
        return place_or_sort_rows(targets, scores, threads);
    // A hull takes longer to bound than a best point, so it takes more rows to repay that.
    if (!goal->criterion && targets.size < 6 * fewest_to_prune) {
        constexpr double kBeatsPruning = 0.15;  // as a share of positives
        if (CurvePointer placed = place_rows(targets, scores, kBeatsPruning, threads))
            return placed;
    }
    return index_rows(targets, scores, *goal, threads);
}

}  // namespace costsweep
