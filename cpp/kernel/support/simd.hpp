// Runs a loop with the widest instructions that this CPU has.
#pragma once

#include <atomic>

#include "kernel/support/compiler.hpp"

namespace costsweep {

template <class Loop>
COSTSWEEP_VECTOR_CODE_WITH_CALLEES auto run_as_vector_code(const Loop& loop) {
    return loop();
}

// Runs the plain copy of a loop. It is not inlined, since a copy in every caller would only
// lengthen the build.
template <class Loop>
COSTSWEEP_OUT_OF_LINE auto run_as_plain_code(const Loop& loop) {
    return loop();
}

// Whether vector code is used. Tests switch it off to reach the plain copies of the loops.
inline std::atomic<bool> vector_code_enabled{cpu_runs_vector_code()};

// Runs a loop as vector code if that is enabled, and otherwise as plain code.
template <class Loop>
auto vectorized(const Loop& loop) {
    return vector_code_enabled.load(std::memory_order_relaxed) ? run_as_vector_code(loop)
                                                               : run_as_plain_code(loop);
}

}  // namespace costsweep
