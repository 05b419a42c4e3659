// A guess, from a few trial resamples (pilots), at which thresholds a resample's answer will need.
#pragma once

#include <optional>
#include <vector>

#include "kernel/bootstrap/resampled_curves.hpp"
#include "kernel/metrics/scenario.hpp"

namespace costsweep {

std::vector<Draws> draw_pilots(const SamplingUnits& units);

// Returns the positions of the thresholds to keep. These are all the thresholds near those that the
// best point by `criterion`, or else Partial VOROS, can depend on, and elsewhere just enough to
// show that the others cannot matter. The curves must have no alerting rule. A wrong guess costs
// only time.
Indices likely_thresholds(const ResampledCurves& curves, const std::vector<Draws>& pilots,
                          const ResolvedScenario& scenario, std::optional<Criterion> criterion);

// Returns the point at a position in a resample's curve.
Point<double> point_of(const AnyCurve& points, std::size_t position);

}  // namespace costsweep
