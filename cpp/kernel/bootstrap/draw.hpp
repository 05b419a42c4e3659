// The random part of a bootstrap. A unit is a row or a cluster of rows.
#pragma once

#include <cstdint>

#include "kernel/bootstrap/random.hpp"

namespace costsweep {

// Draws with replacement, about as many times as there are units, and writes how often each came
// up. A byte holds that: the chance that any of 2^32 units comes up 256 times is below 1e-400.
void draw(Random& random, std::uint32_t units, std::uint64_t draws, std::uint8_t* times);

}  // namespace costsweep
