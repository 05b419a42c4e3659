// What intervals need in order to hold for every pair of models at once.
#pragma once

#include <cstddef>
#include <vector>

namespace costsweep {

// Returns for each resample the greatest error in the gap between any two models, in standard
// deviations of that gap. `errors` has a row for each model, with its centred value in each
// resample, on a scale of about 1. Pairs whose gap varies only by rounding are left out.
std::vector<float> widest_gaps(const float* errors, std::size_t models, std::size_t resamples);

}  // namespace costsweep
