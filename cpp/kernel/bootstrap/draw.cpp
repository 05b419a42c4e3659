#include "kernel/bootstrap/draw.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <functional>
#include <numeric>

#include "kernel/input/column.hpp"
#include "kernel/support/numbers.hpp"
#include "kernel/support/simd.hpp"

namespace costsweep {
namespace {

// The unit interval is cut into 2^16 cells, numbered from -2^15 since SIMD compares signed numbers.
using Cell = std::int16_t;
constexpr double kCells = 0x1p16;

// Four of Doty-Humphrey's SFC64 generators side by side. They need no multiplication, so vectorize.
class RandomCells {
public:
    explicit RandomCells(Random& seeds) {
        for (Lanes* word : {&a_, &b_, &c_, &counter_}) {
            *word = Lanes{seeds.bits(), seeds.bits(), seeds.bits(), seeds.bits()};
        }
    }

    void fill(TileOf<Cell>& cells) {
        for (std::size_t i = 0; i < cells.size(); i += sizeof(Lanes) / sizeof(Cell)) {
            const Lanes bits = a_ + b_ + counter_;
            counter_ += 1;
            a_ = b_ ^ b_ >> 11;
            b_ = c_ + (c_ << 3);
            c_ = (c_ << 24 | c_ >> 40) + bits;
            std::memcpy(&cells[i], &bits, sizeof bits);
        }
    }

private:
    using Lanes = Unsigned4;
    Lanes a_, b_, c_, counter_;
};

// Poisson counts with a mean of 1 or less, by inversion. A random cell nearly always settles one.
class Poisson {
public:
    explicit Poisson(double mean) {
        double term = 1, sum = 0;
        for (std::size_t count = 0; count < steps_.size(); ++count) {
            steps_[count] = sum += term;
            term *= mean / static_cast<double>(count + 1);
        }
        for (double& step : steps_) step = (step / sum - 0.5) * kCells;
        for (std::size_t i = 0; i < first_steps_.size(); ++i) {
            first_steps_[i] = static_cast<Cell>(std::min(std::floor(steps_[i]), kCells / 2 - 1));
        }
    }

    // Returns the sum of the counts.
    std::uint64_t fill(Random& random, std::uint8_t* out, std::size_t size) const {
        RandomCells source(random);
        TileOf<Cell> cells;
        TileOf<std::uint8_t> counts;
        std::uint64_t sum = 0;
        for (std::size_t begin = 0; begin < size; begin += kTileRows) {
            source.fill(cells);
            std::transform(cells.begin(), cells.end(), counts.begin(),
                           [this](Cell cell) { return count_in(cell); });
            while (void* found = std::memchr(counts.data(), kUnsettled, kTileRows)) {
                std::uint8_t* const count = static_cast<std::uint8_t*>(found);
                *count = count_at(cells.data()[count - counts.data()] + random.fraction());
            }
            const std::size_t used = std::min(kTileRows, size - begin);
            sum += std::accumulate(counts.data(), counts.data() + used, std::uint16_t{0},
                                   std::plus<std::uint16_t>());
            std::copy_n(counts.data(), used, out + begin);
        }
        return sum;
    }

private:
    static constexpr std::uint8_t kUnsettled = 255;

    std::uint8_t count_in(Cell cell) const {
        Cell count = 0, unsettled = cell > first_steps_.back() ? -1 : 0;
        for (const Cell step : first_steps_) {
            count = static_cast<Cell>(count + (cell > step));
            unsettled |= cell == step ? Cell{-1} : Cell{0};
        }
        return static_cast<std::uint8_t>(count | unsettled);
    }
    std::uint8_t count_at(double place) const {
        return static_cast<std::uint8_t>(std::upper_bound(steps_.begin(), steps_.end(), place) -
                                         steps_.begin());
    }

    std::array<double, 20> steps_;     // in cells; the chance of any higher count is below 1e-18
    std::array<Cell, 6> first_steps_;  // the cells that hold them
};

}  // namespace

// Given their sum, independent Poisson counts are multinomial. So they can stand for nearly all the
// draws, and are written in order. Only the few that are left jump about in memory.
void draw(Random& random, std::uint32_t units, std::uint64_t draws, std::uint8_t* times) {
    constexpr std::uint32_t kFewUnits = 256;
    std::uint64_t drawn = 0;
    if (units < kFewUnits) {
        std::fill_n(times, units, 0);
    } else {
        const auto wanted = static_cast<double>(draws);
        const Poisson poisson(std::clamp((wanted - 2.5 * std::sqrt(wanted)) / units, 0.0, 1.0));
        do {
            drawn = vectorized([&] { return poisson.fill(random, times, units); });
        } while (drawn > draws);
    }
    for (; drawn < draws; ++drawn) ++times[random.below(units)];
}

}  // namespace costsweep
