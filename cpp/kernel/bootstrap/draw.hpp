// The random part of a bootstrap. A unit is a row or a cluster of rows.
#pragma once

#include <cstdint>

namespace costsweep {

// Draws `units` times with replacement, and writes how often each unit came up. A byte holds that:
// the chance that any of 2^32 units comes up 256 times is below 1e-490.
void draw(std::uint64_t seed, std::uint32_t units, std::uint8_t* times);

}  // namespace costsweep
