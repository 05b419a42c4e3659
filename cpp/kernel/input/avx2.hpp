// The vector operations of the hand-vectorized loops, for x86-64.
#pragma once

#include "kernel/support/compiler.hpp"

#ifdef COSTSWEEP_AVX2

#include <immintrin.h>

#include <cstddef>
#include <cstdint>

#include "kernel/input/column.hpp"

namespace costsweep::by_hand {

// Eight signed integers of 32 bits.
struct Int8 {
    __m256i bits;
};

COSTSWEEP_VECTOR_CODE inline __m256i load_bits(const void* address) {
    return _mm256_loadu_si256(static_cast<const __m256i*>(address));
}

COSTSWEEP_VECTOR_CODE inline Int8 all(std::int32_t value) { return {_mm256_set1_epi32(value)}; }
COSTSWEEP_VECTOR_CODE inline Int8 load(const void* address) { return {load_bits(address)}; }
COSTSWEEP_VECTOR_CODE inline void store(void* address, Int8 lanes) {
    _mm256_storeu_si256(static_cast<__m256i*>(address), lanes.bits);
}

COSTSWEEP_VECTOR_CODE inline Int8 operator+(Int8 a, Int8 b) {
    return {_mm256_add_epi32(a.bits, b.bits)};
}
COSTSWEEP_VECTOR_CODE inline Int8 operator-(Int8 a, Int8 b) {
    return {_mm256_sub_epi32(a.bits, b.bits)};
}
COSTSWEEP_VECTOR_CODE inline Int8 operator&(Int8 a, Int8 b) {
    return {_mm256_and_si256(a.bits, b.bits)};
}
COSTSWEEP_VECTOR_CODE inline Int8 operator^(Int8 a, Int8 b) {
    return {_mm256_xor_si256(a.bits, b.bits)};
}
COSTSWEEP_VECTOR_CODE inline Int8 least(Int8 a, Int8 b) {
    return {_mm256_min_epi32(a.bits, b.bits)};
}
COSTSWEEP_VECTOR_CODE inline Int8 greatest(Int8 a, Int8 b) {
    return {_mm256_max_epi32(a.bits, b.bits)};
}
COSTSWEEP_VECTOR_CODE inline Int8 operator>>(Int8 a, Int8 b) {
    return {_mm256_srav_epi32(a.bits, b.bits)};
}

// Returns -1 in each negative lane, and 0 in the others.
COSTSWEEP_VECTOR_CODE inline Int8 negatives(Int8 lanes) {
    return {_mm256_srai_epi32(lanes.bits, 31)};
}

// Returns a mask with the sign bit of each lane.
COSTSWEEP_VECTOR_CODE inline unsigned signs(Int8 lanes) {
    return static_cast<unsigned>(_mm256_movemask_ps(_mm256_castsi256_ps(lanes.bits)));
}

// Loads the upper halves of eight contiguous numbers of 64 bits.
COSTSWEEP_VECTOR_CODE inline Int8 upper_halves(const char* numbers) {
    const __m256 halves = _mm256_shuffle_ps(_mm256_castsi256_ps(load_bits(numbers)),
                                            _mm256_castsi256_ps(load_bits(numbers + 32)), 0xdd);
    return {_mm256_permute4x64_epi64(_mm256_castps_si256(halves), 0xd8)};
}

// Returns how many of eight contiguous numbers are greater than `value`.
COSTSWEEP_VECTOR_CODE inline unsigned count_above(const float* eight, float value) {
    const __m256 above = _mm256_cmp_ps(_mm256_set1_ps(value), _mm256_loadu_ps(eight), _CMP_LT_OQ);
    return count_ones(static_cast<unsigned>(_mm256_movemask_ps(above)));
}
COSTSWEEP_VECTOR_CODE inline unsigned count_above(const double* eight, double value) {
    const __m256d values = _mm256_set1_pd(value);
    const __m256d first = _mm256_cmp_pd(values, _mm256_loadu_pd(eight), _CMP_LT_OQ),
                  last = _mm256_cmp_pd(values, _mm256_loadu_pd(eight + 4), _CMP_LT_OQ);
    const __m256 above = _mm256_blend_ps(_mm256_castpd_ps(first), _mm256_castpd_ps(last), 0xaa);
    return count_ones(static_cast<unsigned>(_mm256_movemask_ps(above)));
}

// Reads a tile of contiguous 8-byte labels, and writes 1 for `yes` and 0 for `no`. Returns false if
// it meets any other label. `yes` and `no` must be at most 126 in magnitude.
COSTSWEEP_VECTOR_CODE inline bool read_labels(const char* labels, std::int16_t yes, std::int16_t no,
                                              std::uint8_t* positive) {
    const __m256i yeses = _mm256_set1_epi16(yes), noes = _mm256_set1_epi16(no);
    // This shuffle and the permutation below undo the interleaving that the packs leave.
    const __m256i pairs = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15));
    __m256i all_valid = _mm256_set1_epi16(-1);
    for (std::size_t row = 0; row < kTileRows; row += 32) {
        __m256i is_yes[2];
        for (std::size_t i = 0; i < 2; ++i) {
            // Each half of a label becomes a byte. Packs saturate, so no other label can pass.
            const char* const first = labels + 8 * (row + 16 * i);
            const __m256i sixteen = _mm256_packs_epi16(
                _mm256_packs_epi32(load_bits(first), load_bits(first + 32)),
                _mm256_packs_epi32(load_bits(first + 64), load_bits(first + 96)));
            is_yes[i] = _mm256_cmpeq_epi16(sixteen, yeses);
            const __m256i is_no = _mm256_cmpeq_epi16(sixteen, noes);
            all_valid = _mm256_and_si256(all_valid, _mm256_or_si256(is_yes[i], is_no));
        }
        const __m256i flags =
            _mm256_permute4x64_epi64(_mm256_packs_epi16(is_yes[0], is_yes[1]), 0xd8);
        _mm256_storeu_si256(reinterpret_cast<__m256i*>(positive + row),
                            _mm256_abs_epi8(_mm256_shuffle_epi8(flags, pairs)));
    }
    return _mm256_movemask_epi8(all_valid) == -1;
}

}  // namespace costsweep::by_hand

#endif
