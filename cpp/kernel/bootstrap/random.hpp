// Seeded random numbers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernel/support/numbers.hpp"

namespace costsweep {

// Steele, Lea and Flood's SplitMix64 generator. The standard library is not used, since its
// distributions differ between systems.
class Random {
public:
    explicit Random(std::uint64_t seed) : state_(seed) {}

    std::uint64_t bits() {
        std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
        mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
        mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
        return mixed ^ mixed >> 31;
    }
    double fraction() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
    std::size_t below(std::uint32_t end) {
        return static_cast<std::size_t>(high_product(bits(), end));
    }

private:
    std::uint64_t state_;
};

// Draws the number of successes in some trials, which number at most 2^53.
std::int64_t draw_binomial(Random& random, std::int64_t trials, double chance);

// Draws from the items that some groups hold, with replacement. Writes each group's count.
void draw_multinomial(Random& random, const std::vector<std::int64_t>& sizes, std::int64_t draws,
                      std::int64_t* counts);

}  // namespace costsweep
