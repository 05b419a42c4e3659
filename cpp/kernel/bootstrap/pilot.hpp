// Which thresholds a resample's answer will need, guessed from a few rough resamples.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "kernel/bootstrap/resampled_curves.hpp"
#include "kernel/metrics/scenario.hpp"

namespace costsweep {

// The places of every threshold near those that the best point by `rule`, or else Partial VOROS,
// can depend on, and elsewhere of just enough to show that the others cannot matter. The units must
// be plain rows. A wrong guess costs only time.
std::vector<std::uint32_t> likely_thresholds(const ResampledCurves& curves,
                                             const ResolvedScenario& scenario,
                                             std::optional<Rule> rule);

}  // namespace costsweep
