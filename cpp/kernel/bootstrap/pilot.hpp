// Which thresholds a resample's answer will need, guessed from a few trial resamples.
#pragma once

#include <optional>
#include <vector>

#include "kernel/bootstrap/resampled_curves.hpp"
#include "kernel/metrics/scenario.hpp"

namespace costsweep {

std::vector<Draws> draw_pilots(const SamplingUnits& units);

// The places of every threshold near those that the best point by `criterion`, or else Partial
// VOROS, can depend on, and elsewhere of just enough to show that the others cannot matter. The
// curves must have no alerting rule. A wrong guess costs only time.
Places likely_thresholds(const ResampledCurves& curves, const std::vector<Draws>& pilots,
                         const ResolvedScenario& scenario, std::optional<Criterion> criterion);

// The point at a place of a resample's curve.
Point<double> point_of(const AnyCurve& points, std::size_t place);

}  // namespace costsweep
