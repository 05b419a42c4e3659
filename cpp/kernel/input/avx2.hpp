// The loops that compilers vectorize poorly, by hand. Each takes one whole tile, and has a plain
// twin for everything else.
#pragma once

#include "kernel/support/compiler.hpp"

#ifdef COSTSWEEP_X86_64

#include <immintrin.h>

#include <cstddef>
#include <cstdint>

#include "kernel/input/column.hpp"
#include "kernel/support/simd.hpp"

namespace costsweep::avx2 {

inline bool suits(std::size_t size) {
    return size == kTileRows && avx2_enabled.load(std::memory_order_relaxed);
}

COSTSWEEP_AVX2 inline __m256i load(const void* address) {
    return _mm256_loadu_si256(static_cast<const __m256i_u*>(address));
}

// For contiguous 8-byte labels, of which `yes` and `no` are at most 126 in size. Writes 1 for `yes`
// and 0 for `no`. Returns false if it meets anything else.
COSTSWEEP_AVX2 inline bool read_labels(const char* labels, std::int16_t yes, std::int16_t no,
                                       std::uint8_t* positive) {
    const __m256i yeses = _mm256_set1_epi16(yes), noes = _mm256_set1_epi16(no);
    // These undo the interleaving that the packs leave.
    const __m256i pairs = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15));
    __m256i known = _mm256_set1_epi16(-1);
    for (std::size_t row = 0; row < kTileRows; row += 32) {
        __m256i is_yes[2];
        for (std::size_t i = 0; i < 2; ++i) {
            // Each half of a label becomes a byte. Packs saturate, so no other label can pass.
            const char* const first = labels + 8 * (row + 16 * i);
            const __m256i sixteen =
                _mm256_packs_epi16(_mm256_packs_epi32(load(first), load(first + 32)),
                                   _mm256_packs_epi32(load(first + 64), load(first + 96)));
            is_yes[i] = _mm256_cmpeq_epi16(sixteen, yeses);
            known &= is_yes[i] | _mm256_cmpeq_epi16(sixteen, noes);
        }
        const __m256i flags =
            _mm256_permute4x64_epi64(_mm256_packs_epi16(is_yes[0], is_yes[1]), 0xd8);
        _mm256_storeu_si256(reinterpret_cast<__m256i_u*>(positive + row),
                            _mm256_abs_epi8(_mm256_shuffle_epi8(flags, pairs)));
    }
    return _mm256_movemask_epi8(known) == -1;
}

// The leading 32 bits of eight contiguous scores.
template <class Score>
COSTSWEEP_AVX2 Int8 top_bits(const char* scores) {
    if constexpr (sizeof(Score) == 4) return Int8(load(scores));
    const __m256 halves = _mm256_shuffle_ps(__m256(load(scores)), __m256(load(scores + 32)), 0xdd);
    return Int8(_mm256_permute4x64_epi64(__m256i(halves), 0xd8));
}

// A bit for the sign of each lane.
COSTSWEEP_AVX2 inline unsigned signs(Int8 lanes) {
    return static_cast<unsigned>(_mm256_movemask_ps(__m256(lanes)));
}

COSTSWEEP_AVX2 inline Int8 least(Int8 a, Int8 b) { return a < b ? a : b; }
COSTSWEEP_AVX2 inline Int8 greatest(Int8 a, Int8 b) { return a > b ? a : b; }
COSTSWEEP_AVX2 inline Int8 shifted_down(Int8 lanes, Int8 bits) {
    return Int8(_mm256_srav_epi32(__m256i(lanes), __m256i(bits)));
}

}  // namespace costsweep::avx2

#endif
