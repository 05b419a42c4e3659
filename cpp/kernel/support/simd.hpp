// Runs a loop with the widest instructions that this CPU has.
#pragma once

#include <atomic>

#include "kernel/support/compiler.hpp"

namespace costsweep {

template <class Loop>
COSTSWEEP_AVX2_WITH_CALLEES auto run_with_avx2(const Loop& loop) {
    return loop();
}

// Tests switch this off to reach the plain copies.
inline std::atomic<bool> avx2_enabled{cpu_has_avx2()};

template <class Loop>
auto vectorized(const Loop& loop) {
    return avx2_enabled.load(std::memory_order_relaxed) ? run_with_avx2(loop) : loop();
}

}  // namespace costsweep
