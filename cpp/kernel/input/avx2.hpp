// The two loops that compilers vectorize poorly, by hand. Each takes one whole, contiguous tile of
// 8-byte values, and has a plain twin for everything else.
#pragma once

#include "kernel/support/compiler.hpp"

#ifdef COSTSWEEP_X86_64

#include <immintrin.h>

#include <cstddef>
#include <cstdint>

#include "kernel/input/column.hpp"
#include "kernel/support/simd.hpp"

namespace costsweep::avx2 {

inline bool suits(const Column& column, std::size_t size) {
    return size == kTileRows && column.stride == 8 && avx2_enabled.load(std::memory_order_relaxed);
}

// Writes 1 for `yes` and 0 for `no`. Returns false if it meets anything else.
COSTSWEEP_AVX2 inline bool read_labels(const char* labels, std::int64_t yes, std::int64_t no,
                                       std::uint8_t* positive) {
    const __m256i yeses = _mm256_set1_epi64x(yes), noes = _mm256_set1_epi64x(no);
    // This undoes the interleaving that the packs and the blend leave.
    const __m128i order = _mm_setr_epi8(0, 2, 1, 3, 4, 6, 5, 7, 8, 10, 9, 11, 12, 14, 13, 15);
    __m256i known = _mm256_set1_epi64x(-1);
    for (std::size_t row = 0; row < kTileRows; row += 16) {
        __m256i is_yes[4];
        for (std::size_t i = 0; i < 4; ++i) {
            const auto* source = reinterpret_cast<const __m256i_u*>(labels + 8 * (row + 4 * i));
            const __m256i four = _mm256_loadu_si256(source);
            is_yes[i] = _mm256_cmpeq_epi64(four, yeses);
            known &= is_yes[i] | _mm256_cmpeq_epi64(four, noes);
        }
        // One 16-bit flag a row: rows 0 and 1 of each four in the low half, 2 and 3 in the high.
        const __m256i flags = _mm256_packs_epi32(_mm256_packs_epi32(is_yes[0], is_yes[1]),
                                                 _mm256_packs_epi32(is_yes[2], is_yes[3]));
        const __m128i mixed =
            _mm_blendv_epi8(_mm256_castsi256_si128(flags), _mm256_extracti128_si256(flags, 1),
                            _mm_set1_epi16(-256));
        const __m128i ones = _mm_shuffle_epi8(mixed, order) & _mm_set1_epi8(1);
        _mm_storeu_si128(reinterpret_cast<__m128i_u*>(positive + row), ones);
    }
    return _mm256_movemask_epi8(known) == -1;
}

// A bit for each of 64 scores, set if it lies from `least` to `greatest`.
COSTSWEEP_AVX2 inline std::uint64_t between(const char* scores, double least, double greatest) {
    const __m256d low = _mm256_set1_pd(least), high = _mm256_set1_pd(greatest);
    std::uint64_t bits = 0;
    for (std::size_t row = 0; row < 64; row += 4) {
        const __m256d four = _mm256_castsi256_pd(
            _mm256_loadu_si256(reinterpret_cast<const __m256i_u*>(scores + 8 * row)));
        const __m256d inside = _mm256_and_pd(_mm256_cmp_pd(four, low, _CMP_GE_OQ),
                                             _mm256_cmp_pd(four, high, _CMP_LE_OQ));
        bits |= static_cast<std::uint64_t>(_mm256_movemask_pd(inside)) << row;
    }
    return bits;
}

}  // namespace costsweep::avx2

#endif
