// Every compiler extension that the kernel uses. All other files are standard C++.
#pragma once

#include <cstdint>

#ifdef __x86_64__
#define COSTSWEEP_X86_64
#define COSTSWEEP_AVX2 __attribute__((target("avx2")))
// `flatten` inlines every callee, so the compiler builds a second copy of each for AVX2.
// FMA stays off: it would round differently from the plain copy.
#define COSTSWEEP_AVX2_WITH_CALLEES __attribute__((target("avx2,bmi2"), flatten))
#else
#define COSTSWEEP_AVX2_WITH_CALLEES
#endif

#define COSTSWEEP_PRAGMA(text) _Pragma(#text)
#define COSTSWEEP_UNROLL(times) COSTSWEEP_PRAGMA(GCC unroll times)
#define COSTSWEEP_BEGIN_PACKED COSTSWEEP_PRAGMA(pack(push, 4))
#define COSTSWEEP_END_PACKED COSTSWEEP_PRAGMA(pack(pop))

namespace costsweep {

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

// Holds the product of any two counts.
__extension__ typedef __int128 WideInt;

// Vectors whose operators act on each lane.
typedef double Double2 __attribute__((vector_size(16)));
typedef std::uint16_t Short8 __attribute__((vector_size(16)));
typedef std::int32_t Int8 __attribute__((vector_size(32)));
typedef std::uint64_t Unsigned4 __attribute__((vector_size(32)));

inline int bit_width(std::uint64_t value) { return value ? 64 - __builtin_clzll(value) : 0; }

inline unsigned count_ones(std::uint32_t bits) {
    return static_cast<unsigned>(__builtin_popcount(bits));
}

inline void prefetch_for_read(const void* address) { __builtin_prefetch(address); }
inline void prefetch_for_write(const void* address) { __builtin_prefetch(address, 1); }

inline bool cpu_has_avx2() {
#ifdef COSTSWEEP_X86_64
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
#else
    return false;
#endif
}

}  // namespace costsweep
