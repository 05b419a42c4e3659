// A set of small numbers, in which a number's neighbours are found in a few steps.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernel/support/compiler.hpp"

namespace costsweep {

// A set of integers, stored as a tree of bit sets. Each level has a bit for every word of the level
// below, which is set if that word is not zero.
class BitTree {
public:
    static constexpr std::size_t kNone = ~std::size_t{0};

    // Empties the set, and makes room for the numbers up to and including `most`.
    void reset(std::size_t most) {
        std::size_t words = 0;
        levels_ = 0;
        do {
            starts_[levels_++] = words;
            most /= 64;
            words += ++most;
        } while (most > 1);
        words_.assign(words, 0);
    }

    bool has(std::size_t i) const { return words_[i / 64] >> i % 64 & 1; }

    void insert(std::size_t i) {
        for (std::size_t level = 0; level < levels_; ++level, i /= 64) word(level, i) |= bit(i);
    }
    void erase(std::size_t i) {
        for (std::size_t level = 0; level < levels_ && !(word(level, i) &= ~bit(i)); ++level)
            i /= 64;
    }

    // Returns the least member that is at least i, or kNone.
    std::size_t from(std::size_t i) const {
        const auto lowest = [](std::uint64_t bits) { return highest(bits & -bits); };
        std::uint64_t bits = word(0, i) & -bit(i);
        std::size_t level = 0;
        for (; !bits; bits = word(level, i) & -bit(i) << 1) {
            if (++level == levels_) return kNone;
            i /= 64;
        }
        for (i += lowest(bits) - i % 64; level-- > 0;) i = 64 * i + lowest(word(level, 64 * i));
        return i;
    }
    // Returns the greatest member that is less than i, or kNone.
    std::size_t before(std::size_t i) const {
        std::uint64_t bits;
        std::size_t level = 0;
        for (; !(bits = word(level, i) & (bit(i) - 1)); i /= 64) {
            if (++level == levels_) return kNone;
        }
        for (i += highest(bits) - i % 64; level-- > 0;) i = 64 * i + highest(word(level, 64 * i));
        return i;
    }

private:
    static std::uint64_t bit(std::size_t i) { return std::uint64_t{1} << i % 64; }
    static std::size_t highest(std::uint64_t bits) {
        return static_cast<std::size_t>(bit_width(bits) - 1);
    }
    std::uint64_t& word(std::size_t level, std::size_t i) {
        return words_[starts_[level] + i / 64];
    }
    std::uint64_t word(std::size_t level, std::size_t i) const {
        return words_[starts_[level] + i / 64];
    }

    std::vector<std::uint64_t> words_;
    std::size_t starts_[11] = {}, levels_ = 0;
};

// A set with BitTree's interface, for numbers below 64. It fits in one word and needs no branch.
class BitWord {
public:
    static constexpr std::size_t kNone = BitTree::kNone, kNumbers = 64;

    void reset(std::size_t) { bits_ = 0; }
    bool has(std::size_t i) const { return bits_ >> i & 1; }
    void insert(std::size_t i) { bits_ |= bit(i); }
    void erase(std::size_t i) { bits_ &= ~bit(i); }
    std::size_t from(std::size_t i) const {
        const std::uint64_t bits = bits_ & -bit(i);
        return highest(bits & -bits);
    }
    std::size_t before(std::size_t i) const { return highest(bits_ & (bit(i) - 1)); }

private:
    static std::uint64_t bit(std::size_t i) { return std::uint64_t{1} << i; }
    static std::size_t highest(std::uint64_t bits) {
        return static_cast<std::size_t>(bit_width(bits | 1) - 1) - (bits == 0);
    }

    std::uint64_t bits_ = 0;
};

}  // namespace costsweep
