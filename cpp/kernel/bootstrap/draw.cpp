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
#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

// The unit interval is cut into 2^16 slots, numbered from -2^15 since SIMD compares signed numbers.
using Slot = std::int16_t;
constexpr double kSlots = 0x1p16;

// Four of Doty-Humphrey's SFC64 generators side by side. They need no multiplication, so they
// vectorize.
class RandomSlots {
public:
    explicit RandomSlots(Random& seeds) {
        for (Lanes* word : {&a_, &b_, &c_, &counter_}) {
            *word = Lanes{seeds.bits(), seeds.bits(), seeds.bits(), seeds.bits()};
        }
    }

    void fill(TileOf<Slot>& slots) {
        for (std::size_t i = 0; i < slots.size(); i += sizeof(Lanes) / sizeof(Slot)) {
            const Lanes bits = a_ + b_ + counter_;
            counter_ += 1;
            a_ = b_ ^ b_ >> 11;
            b_ = c_ + (c_ << 3);
            c_ = (c_ << 24 | c_ >> 40) + bits;
            std::memcpy(&slots[i], &bits, sizeof bits);
        }
    }

private:
    using Lanes = Unsigned4;
    Lanes a_, b_, c_, counter_;
};

// A generator of Poisson counts with a mean of 1 or less, by inversion. A random slot nearly always
// settles one.
class Poisson {
public:
    explicit Poisson(double mean) {
        double term = 1, sum = 0;
        for (std::size_t count = 0; count < steps_.size(); ++count) {
            steps_[count] = sum += term;
            term *= mean / static_cast<double>(count + 1);
        }
        for (double& step : steps_) step = (step / sum - 0.5) * kSlots;
        for (std::size_t i = 0; i < first_steps_.size(); ++i) {
            first_steps_[i] = static_cast<Slot>(std::min(std::floor(steps_[i]), kSlots / 2 - 1));
        }
    }

    // Writes `size` counts, and returns their sum.
    std::uint64_t fill(Random& random, std::uint8_t* out, std::size_t size) const {
        RandomSlots source(random);
        TileOf<Slot> slots;
        TileOf<std::uint8_t> counts;
        std::uint64_t sum = 0;
        for (std::size_t begin = 0; begin < size; begin += kTileRows) {
            source.fill(slots);
            std::transform(slots.begin(), slots.end(), counts.begin(),
                           [this](Slot slot) { return count_in(slot); });
            while (void* unsettled_count = std::memchr(counts.data(), kUnsettled, kTileRows)) {
                std::uint8_t* const count = static_cast<std::uint8_t*>(unsettled_count);
                *count = count_at(slots.data()[count - counts.data()] + random.fraction());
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

    std::uint8_t count_in(Slot slot) const {
        Slot count = 0, unsettled = slot > first_steps_.back() ? -1 : 0;
        for (const Slot step : first_steps_) {
            count = static_cast<Slot>(count + (slot > step));
            unsettled |= slot == step ? Slot{-1} : Slot{0};
        }
        return static_cast<std::uint8_t>(count | unsettled);
    }
    std::uint8_t count_at(double position) const {
        return static_cast<std::uint8_t>(std::upper_bound(steps_.begin(), steps_.end(), position) -
                                         steps_.begin());
    }

    std::array<double, 20> steps_;     // in slots; the chance of any higher count is below 1e-18
    std::array<Slot, 6> first_steps_;  // the slots that hold them
};

// Sums the counts eight at a time, so it reads up to eight bytes beyond them. Each byte of the sum
// takes at most twenty counts, which never add up to 256.
std::uint64_t sum_of_counts(const std::uint8_t* counts, std::size_t size) {
    static constexpr std::uint8_t kMasks[16] = {255, 255, 255, 255, 255, 255, 255, 255};
    const auto word = [](const std::uint8_t* bytes) {
        std::uint64_t value;
        std::memcpy(&value, bytes, sizeof value);
        return value;
    };
    std::uint64_t sums = word(counts + size / 8 * 8) & word(kMasks + 8 - size % 8);
    for (std::size_t i = 0; i + 8 <= size; i += 8) sums += word(counts + i);
    constexpr std::uint64_t kEven = 0x00ff00ff00ff00ff;
    return ((sums & kEven) + (sums >> 8 & kEven)) * 0x0001000100010001 >> 48;
}

}  // namespace

// Given their sum, independent Poisson counts are multinomial. So they can stand for nearly all the
// draws, and are written in order. Only the few that are left jump about in memory.
void draw(Random& random, std::uint32_t units, std::uint64_t draws, std::uint8_t* draw_counts) {
    constexpr std::uint32_t kFewUnits = 256;
    std::uint64_t drawn = 0;
    if (units < kFewUnits) {
        std::fill_n(draw_counts, units, 0);
    } else {
        const auto wanted = static_cast<double>(draws);
        const Poisson poisson(std::clamp((wanted - 2.5 * std::sqrt(wanted)) / units, 0.0, 1.0));
        do {
            drawn = vectorized([&] { return poisson.fill(random, draw_counts, units); });
        } while (drawn > draws);
    }
    for (; drawn < draws; ++drawn) ++draw_counts[random.below(units)];
}

Multinomial::Multinomial(std::uint32_t singles, const std::vector<std::int64_t>& groups)
    : singles_(singles), positions_(singles), sizes_{singles} {
    // From kLarge items on, one binomial draw is quicker than a draw for each item.
    constexpr std::int64_t kLarge = 160, kMostItems = std::int64_t{1} << 31;
    for (const std::int64_t size : groups) {
        if (size < kLarge && sizes_[0] < kMostItems) {
            small_.push_back({positions_++, static_cast<std::uint32_t>(size)});
            sizes_[0] += size;
        } else {
            large_.push_back(positions_++);
            sizes_.push_back(size);
        }
        fits_16_bits_ &= size <= kMostFor16Bits;
    }
    // Sorting the small groups by size makes their loops predictable. With no single items the
    // groups keep their order, so that a seed draws the copies of some rows as it would draw those
    // rows written out.
    if (singles == 0) return;
    stable_sort_with_checks(small_.begin(), small_.end(),
                            [](SmallGroup a, SmallGroup b) { return a.size < b.size; });
}

Draws Multinomial::draw(Random& random) const {
    if (positions_ > singles_) {
        return fits_16_bits_ ? Draws(draw_as<std::uint16_t>(random))
                             : draw_as<std::int64_t>(random);
    }
    Buffer<std::uint8_t> draw_counts(singles_);
    costsweep::draw(random, singles_, singles_, draw_counts.data());
    return draw_counts;
}

template <class DrawCount>
Buffer<DrawCount> Multinomial::draw_as(Random& random) const {
    std::vector<std::int64_t> counts(sizes_.size());
    draw_multinomial(random, sizes_, std::accumulate(sizes_.begin(), sizes_.end(), std::int64_t{0}),
                     counts.data());
    const auto items = static_cast<std::uint32_t>(sizes_[0]);
    const Buffer<std::uint8_t> each(std::size_t{items} + 8);
    std::fill_n(each.data() + items, 8, 0);
    costsweep::draw(random, items, static_cast<std::uint64_t>(counts[0]), each.data());
    Buffer<DrawCount> draw_counts(positions_);
    DrawCount* const out = draw_counts.data();
    vectorized([=, from = each.data(), size = singles_] { std::copy_n(from, size, out); });
    const std::uint8_t* next = each.data() + singles_;
    for (const SmallGroup group : small_) {
        out[group.position] = static_cast<DrawCount>(sum_of_counts(next, group.size));
        next += group.size;
    }
    for (std::size_t i = 0; i < large_.size(); ++i)
        out[large_[i]] = static_cast<DrawCount>(counts[i + 1]);
    return draw_counts;
}

}  // namespace costsweep
