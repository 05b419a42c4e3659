// The random part of a bootstrap. A unit is a row or a cluster of rows.
#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "kernel/bootstrap/random.hpp"
#include "kernel/support/buffer.hpp"

namespace costsweep {

// Draws with replacement, about as many times as there are units, and writes how often each came
// up. A byte holds each count: the probability that any of 2^32 units comes up 256 times is below
// 1e-400.
void draw(Random& random, std::uint32_t units, std::uint64_t draws, std::uint8_t* draw_counts);

// How often each unit, or each cell, came up in one resample.
using Draws = std::variant<Buffer<std::uint8_t>, Buffer<std::uint16_t>, Buffer<std::int64_t>>;

// A distribution that draws as many items as there are, with replacement. Single items come first,
// and then groups of items, for which only each group's total count is wanted.
class Multinomial {
public:
    // If no group is larger, its count fits in 16 bits.
    static constexpr std::int64_t kMostFor16Bits = 1 << 15;

    Multinomial() = default;
    Multinomial(std::uint32_t singles, const std::vector<std::int64_t>& groups);

    Draws draw(Random& random) const;

private:
    struct SmallGroup {
        std::uint32_t position, size;
    };

    template <class DrawCount>
    Buffer<DrawCount> draw_as(Random& random) const;

    std::uint32_t singles_ = 0, positions_ = 0;
    std::vector<SmallGroup> small_;  // their items are drawn one by one, after the singles
    std::vector<std::uint32_t> large_;
    // The number of items that are drawn one by one, and then the size of each large group.
    std::vector<std::int64_t> sizes_;
    bool fits_16_bits_ = true;
};

}  // namespace costsweep
