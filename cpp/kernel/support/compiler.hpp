// Every compiler extension that the kernel uses, each with a form for compilers that lack it.
// COSTSWEEP_STANDARD asks for those forms on any compiler.
#pragma once

#include <bitset>
#include <cstdint>

#include "kernel/support/standard_forms.hpp"

#ifndef COSTSWEEP_STANDARD
#if defined(__GNUC__)  // Clang too
#define COSTSWEEP_GNU
#elif defined(_MSC_VER) && !defined(__clang__)
#define COSTSWEEP_MSVC
#include <intrin.h>
#endif
#endif

// Choose the instruction set of the hand-vectorized loops, if there is one.
#if defined(COSTSWEEP_GNU) || defined(COSTSWEEP_MSVC)
#if (defined(__x86_64__) || defined(_M_X64)) && !defined(_M_ARM64EC)
#define COSTSWEEP_AVX2
#define COSTSWEEP_BY_HAND
#elif defined(__aarch64__) || defined(_M_ARM64)
#define COSTSWEEP_NEON
#define COSTSWEEP_BY_HAND
#endif
#endif

#if defined(COSTSWEEP_GNU) && defined(COSTSWEEP_AVX2)
#define COSTSWEEP_VECTOR_CODE __attribute__((target("avx2")))
// `flatten` inlines every callee, so the compiler builds a second copy of each for AVX2.
// FMA stays off: it would round differently from the plain copy.
#define COSTSWEEP_VECTOR_CODE_WITH_CALLEES __attribute__((target("avx2,bmi2"), flatten))
#else
#define COSTSWEEP_VECTOR_CODE
#define COSTSWEEP_VECTOR_CODE_WITH_CALLEES
#endif

#ifdef COSTSWEEP_MSVC
#define COSTSWEEP_PRAGMA(text) __pragma(text)
#else
#define COSTSWEEP_PRAGMA(text) _Pragma(#text)
#endif

#ifdef COSTSWEEP_GNU
#define COSTSWEEP_UNROLL(times) COSTSWEEP_PRAGMA(GCC unroll times)
#define COSTSWEEP_OUT_OF_LINE __attribute__((noinline))
#else
#define COSTSWEEP_UNROLL(times)
#define COSTSWEEP_OUT_OF_LINE
#endif

#define COSTSWEEP_BEGIN_PACKED COSTSWEEP_PRAGMA(pack(push, 4))
#define COSTSWEEP_END_PACKED COSTSWEEP_PRAGMA(pack(pop))

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "costsweep needs a little-endian CPU."
#endif

namespace costsweep {

#ifdef COSTSWEEP_GNU

// An integer wide enough for the product of any two counts.
__extension__ typedef __int128 WideInt;

// Vectors whose operators act on each lane.
typedef double Double2 __attribute__((vector_size(16)));
typedef std::uint16_t Short8 __attribute__((vector_size(16)));
typedef std::uint64_t Unsigned4 __attribute__((vector_size(32)));

inline std::uint64_t high_product(std::uint64_t a, std::uint64_t b) {
    __extension__ typedef unsigned __int128 Product;
    return static_cast<std::uint64_t>(Product{a} * b >> 64);
}

inline int bit_width(std::uint64_t value) { return value ? 64 - __builtin_clzll(value) : 0; }

inline unsigned count_ones(std::uint32_t bits) {
    return static_cast<unsigned>(__builtin_popcount(bits));
}

inline void prefetch_for_read(const void* address) { __builtin_prefetch(address); }
inline void prefetch_for_write(const void* address) { __builtin_prefetch(address, 1); }

#else

using standard::bit_width;
using standard::high_product;
using standard::WideInt;
using Double2 = standard::Lanes<double, 2>;
using Short8 = standard::Lanes<std::uint16_t, 8>;
using Unsigned4 = standard::Lanes<std::uint64_t, 4>;

inline unsigned count_ones(std::uint32_t bits) {
    return static_cast<unsigned>(std::bitset<32>(bits).count());
}

inline void prefetch_for_read([[maybe_unused]] const void* address) {
#ifdef COSTSWEEP_AVX2
    _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T0);
#endif
}
inline void prefetch_for_write(const void* address) { prefetch_for_read(address); }

#endif

inline bool cpu_runs_vector_code() {
#if defined(COSTSWEEP_AVX2) && defined(COSTSWEEP_GNU)
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
#elif defined(COSTSWEEP_AVX2)
    int highest[4], basic[4], extended[4];
    __cpuid(highest, 0);
    __cpuid(basic, 1);
    __cpuidex(extended, 7, 0);
    const bool system_saves_registers = (basic[2] >> 27 & 1) && (_xgetbv(0) & 6) == 6;
    return system_saves_registers && highest[0] >= 7 && (extended[1] >> 5 & 1);
#elif defined(COSTSWEEP_NEON)
    return true;
#else
    return false;
#endif
}

}  // namespace costsweep
