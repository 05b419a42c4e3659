// Limits with confidence, for rows that come in clusters or carry sampling weights.
#pragma once

#include <cstdint>

#include "kernel/metrics/restricted_curve.hpp"
#include "kernel/metrics/scenario.hpp"
#include "kernel/rules/scored_rows.hpp"

namespace costsweep {

// Returns the thresholds that confident_thresholds would, but with each share's trials cut to the
// effective number that its cluster-robust standard error implies. `clusters` is null, or holds a
// number of 0 or more for each row. The rows that `left_out` marks, if it is not null, are ignored.
// Throws BadValue.
PerLimit<ThresholdRanges> robustly_confident_thresholds(const ScoredRows& model,
                                                        const std::int64_t* clusters,
                                                        const ResolvedScenario& scenario,
                                                        double tail,
                                                        const std::uint8_t* left_out = nullptr);

}  // namespace costsweep
