// Runs a loop with the widest instructions that this CPU has.
#pragma once

#include <atomic>

namespace costsweep {

#ifdef __x86_64__

inline bool cpu_has_avx2() {
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}

// `flatten` inlines the whole loop, so the compiler builds a second copy of it for AVX2.
// FMA stays off: it would round differently from the plain copy.
template <class Loop>
__attribute__((target("avx2,bmi2"), flatten)) auto run_with_avx2(const Loop& loop) {
    return loop();
}

#else

inline bool cpu_has_avx2() { return false; }

template <class Loop>
auto run_with_avx2(const Loop& loop) {
    return loop();
}

#endif

// Tests switch this off to reach the plain copies.
inline std::atomic<bool> avx2_enabled{cpu_has_avx2()};

template <class Loop>
auto vectorized(const Loop& loop) {
    return avx2_enabled.load(std::memory_order_relaxed) ? run_with_avx2(loop) : loop();
}

}  // namespace costsweep
