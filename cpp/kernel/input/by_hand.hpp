// The loops that compilers vectorize poorly are written by hand, on the few operations that
// avx2.hpp and neon.hpp both have. Most take one whole tile, and each has a plain version for any
// other input.
#pragma once

#include <cstddef>

#include "kernel/input/avx2.hpp"
#include "kernel/input/column.hpp"
#include "kernel/input/neon.hpp"
#include "kernel/support/simd.hpp"

namespace costsweep::by_hand {

inline bool is_enabled() { return vector_code_enabled.load(std::memory_order_relaxed); }

// Returns whether a hand-vectorized loop may take a tile of this size.
inline bool can_take(std::size_t size) { return size == kTileRows && is_enabled(); }

}  // namespace costsweep::by_hand
