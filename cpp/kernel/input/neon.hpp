// The vector operations of the hand-vectorized loops, for 64-bit Arm. avx2.hpp documents each.
#pragma once

#include "kernel/support/compiler.hpp"

#ifdef COSTSWEEP_NEON

#include <arm_neon.h>

#include <cstddef>
#include <cstdint>

#include "kernel/input/column.hpp"

namespace costsweep::by_hand {

struct Int8 {
    int32x4_t first, last;
};

// Loads four integers as bytes, which need no alignment.
inline int32x4_t load_four(const void* address) {
    return vreinterpretq_s32_u8(vld1q_u8(static_cast<const std::uint8_t*>(address)));
}

inline Int8 all(std::int32_t value) { return {vdupq_n_s32(value), vdupq_n_s32(value)}; }
inline Int8 load(const void* address) {
    return {load_four(address), load_four(static_cast<const char*>(address) + 16)};
}
inline void store(void* address, Int8 lanes) {
    vst1q_s32(static_cast<std::int32_t*>(address), lanes.first);
    vst1q_s32(static_cast<std::int32_t*>(address) + 4, lanes.last);
}

inline Int8 operator+(Int8 a, Int8 b) {
    return {vaddq_s32(a.first, b.first), vaddq_s32(a.last, b.last)};
}
inline Int8 operator-(Int8 a, Int8 b) {
    return {vsubq_s32(a.first, b.first), vsubq_s32(a.last, b.last)};
}
inline Int8 operator&(Int8 a, Int8 b) {
    return {vandq_s32(a.first, b.first), vandq_s32(a.last, b.last)};
}
inline Int8 operator^(Int8 a, Int8 b) {
    return {veorq_s32(a.first, b.first), veorq_s32(a.last, b.last)};
}
inline Int8 least(Int8 a, Int8 b) {
    return {vminq_s32(a.first, b.first), vminq_s32(a.last, b.last)};
}
inline Int8 greatest(Int8 a, Int8 b) {
    return {vmaxq_s32(a.first, b.first), vmaxq_s32(a.last, b.last)};
}
inline Int8 operator>>(Int8 a, Int8 b) {
    return {vshlq_s32(a.first, vnegq_s32(b.first)), vshlq_s32(a.last, vnegq_s32(b.last))};
}

inline Int8 negatives(Int8 lanes) {
    return {vshrq_n_s32(lanes.first, 31), vshrq_n_s32(lanes.last, 31)};
}

inline unsigned signs(Int8 lanes) {
    static constexpr std::int16_t kBits[8] = {1, 2, 4, 8, 16, 32, 64, 128};
    const int16x8_t tops =
        vuzp2q_s16(vreinterpretq_s16_s32(lanes.first), vreinterpretq_s16_s32(lanes.last));
    return static_cast<unsigned>(vaddvq_s16(vandq_s16(vshrq_n_s16(tops, 15), vld1q_s16(kBits))));
}

inline Int8 upper_halves(const char* numbers) {
    const Int8 a = load(numbers), b = load(numbers + 32);
    return {vuzp2q_s32(a.first, a.last), vuzp2q_s32(b.first, b.last)};
}

inline unsigned count_above(const float* eight, float value) {
    const auto four = [=](int i) { return vcgtq_f32(vld1q_f32(eight + i), vdupq_n_f32(value)); };
    return 0 - vaddvq_u32(vaddq_u32(four(0), four(4)));
}
inline unsigned count_above(const double* eight, double value) {
    const auto two = [=](int i) { return vcgtq_f64(vld1q_f64(eight + i), vdupq_n_f64(value)); };
    const uint64x2_t above = vaddq_u64(vaddq_u64(two(0), two(2)), vaddq_u64(two(4), two(6)));
    return static_cast<unsigned>(0 - vaddvq_u64(above));
}

inline bool read_labels(const char* labels, std::int16_t yes, std::int16_t no,
                        std::uint8_t* positive) {
    // Narrowing saturates, so no other label can pass.
    const auto four = [](const char* first) {
        const Int8 halves = load(first);
        return vqmovn_s32(vcombine_s32(vqmovn_s64(vreinterpretq_s64_s32(halves.first)),
                                       vqmovn_s64(vreinterpretq_s64_s32(halves.last))));
    };
    uint16x8_t all_valid = vdupq_n_u16(0xffff);
    for (std::size_t row = 0; row < kTileRows; row += 8) {
        const int16x8_t eight = vcombine_s16(four(labels + 8 * row), four(labels + 8 * row + 32));
        const uint16x8_t is_yes = vceqq_s16(eight, vdupq_n_s16(yes));
        all_valid = vandq_u16(all_valid, vorrq_u16(is_yes, vceqq_s16(eight, vdupq_n_s16(no))));
        vst1_u8(positive + row, vmovn_u16(vshrq_n_u16(is_yes, 15)));
    }
    return vminvq_u16(all_valid) != 0;
}

}  // namespace costsweep::by_hand

#endif
