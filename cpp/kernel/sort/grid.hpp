// A cheap monotone map from scores to cells, fitted to a sample.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>
#include <vector>

#include "kernel/input/by_hand.hpp"
#include "kernel/input/column.hpp"
#include "kernel/input/keys.hpp"

namespace costsweep {

// Returns the ordered bits of `size` scores, one from each equal part of the input, in no order.
template <class Score>
std::vector<OrderedBits<Score>> sample_ordered_bits(const Column& scores, std::size_t rows,
                                                    std::size_t size) {
    std::vector<OrderedBits<Score>> sample(size);
    const std::size_t stride = size ? rows / size : 0;
    std::uint64_t random = 0;
    for (std::size_t i = 0; i < size; ++i) {
        random = random * 6364136223846793005u + 1442695040888963407u;
        const auto offset = static_cast<std::size_t>(high_product(random, stride));
        const Score score = scores.at<Score>(i * stride + offset);
        sample[i] = ordered_bits(std::isfinite(score) ? score : Score{0});
    }
    return sample;
}

using Cell = std::uint32_t;

// A range of cells that includes both ends.
struct CellRange {
    Cell first, last;

    bool holds(Cell cell) const { return cell - first <= last - first; }
};

// The arithmetic of a grid: equal steps in magnitude between two bounds, mirrored for the two
// signs. A range of the steps may be split into 2^split_bits parts each.
template <class Bits>
struct GridSteps {
    Bits low = 0, high = 0;
    int shift = 0, split_bits = 0;
    std::int32_t first_part = 0, last_part = 0;  // counted from zero, as if every step were split

    std::int32_t per_sign() const { return static_cast<std::int32_t>((high - low) >> shift) + 1; }

    Cell cell(Bits bits) const {
        const Bits inside = std::min(std::max(magnitude_of(bits), low), high);
        const auto parts = static_cast<std::make_unsigned_t<Bits>>(inside - low) >> part_shift();
        const auto part =
            static_cast<std::int32_t>(parts) ^ static_cast<std::int32_t>(sign_of(bits));
        return static_cast<Cell>((per_sign() - first_part) + (part >> split_bits) +
                                 std::min(std::max(part, first_part), last_part));
    }
    int part_shift() const { return shift - split_bits; }
};

// A grid over the scores. Its cells are numbered from the highest scores down, and none mixes
// signs. They are equally wide in a score's bits, which is roughly a log scale, between the least
// and greatest magnitude seen.
template <class Score>
class Grid {
    using Bits = OrderedBits<Score>;

public:
    Grid(const std::vector<Bits>& sample, std::size_t cells_per_sign) {
        Bits least = std::numeric_limits<Bits>::max();
        Bits &low = steps_.low, &high = steps_.high;
        int& shift = steps_.shift;
        for (const Bits bits : sample) {
            if (magnitude_of(bits) > 0) least = std::min(least, magnitude_of(bits));
            high = std::max(high, magnitude_of(bits));
        }
        // The margin gives zero a cell apart from the other scores.
        if (high > 0) low = std::max<Bits>(0, least - (high - least) / 64 - 1);
        while (static_cast<std::size_t>((high - low) >> shift) >= cells_per_sign) ++shift;
        if (high == 0) shift = kLowBits;
        if (shift >= kLowBits) {
            low = low >> kLowBits << kLowBits;
            high |= (Bits{1} << kLowBits) - 1;
        }
    }

    // Splits a range of cells into about `cells` finer ones, and returns their new range. It may be
    // called only once.
    CellRange split(CellRange range, std::size_t cells) {
        const Cell coarse = range.last - range.first + 1;
        steps_.split_bits = std::clamp(bit_width(cells / coarse) - 1, 0, steps_.shift);
        const std::int32_t each = 1 << steps_.split_bits;
        steps_.first_part = (static_cast<std::int32_t>(range.first) - steps_.per_sign()) * each;
        steps_.last_part = steps_.first_part + static_cast<std::int32_t>(coarse) * each - 1;
        return {range.first, range.last + added_cells()};
    }

    std::size_t size() const { return 2 * static_cast<Cell>(steps_.per_sign()) + added_cells(); }
    Cell cell(Bits bits) const { return steps_.cell(bits); }
    bool holds_negative_scores(std::size_t index) const { return index >= cell(0); }

    // Finds the cell of each row in a tile. Returns false if a score is not finite.
    bool locate(const Column& scores, std::size_t begin, std::size_t rows,
                TileOf<Cell>& cells) const {
        if (steps_.part_shift() < kLowBits) return locate_by(steps_, scores, begin, rows, cells);
        // Unless the scores are squeezed together, their top 32 bits decide, in half the work.
        const GridSteps<std::int32_t> coarse{static_cast<std::int32_t>(steps_.low >> kLowBits),
                                             static_cast<std::int32_t>(steps_.high >> kLowBits),
                                             steps_.shift - kLowBits,
                                             steps_.split_bits,
                                             steps_.first_part,
                                             steps_.last_part};
#ifdef COSTSWEEP_BY_HAND
        if (scores.stride == sizeof(Score) && by_hand::can_take(rows)) {
            const auto quick = added_cells() ? locate_tile<true> : locate_tile<false>;
            if (quick(coarse, scores.address(begin), cells)) return true;
        }
#endif
        return locate_by(coarse, scores, begin, rows, cells);
    }

private:
    static constexpr int kLowBits = 8 * sizeof(Bits) - 32;

    Cell added_cells() const { return static_cast<Cell>(steps_.last_part - steps_.first_part); }

    template <class Top>
    static Top largest_finite() {
        return magnitude_of(top_ordered_bits<Top>(std::numeric_limits<Score>::max()));
    }

    template <class Top>
    static bool locate_by(const GridSteps<Top> steps, const Column& scores, std::size_t begin,
                          std::size_t rows, TileOf<Cell>& cells) {
        const Top largest = largest_finite<Top>();
        Top headroom = 0;
        TileOf<Cell> located;  // local, or possible aliasing stops the vectorizer
        scores.scan<Score>(begin, rows, [&](std::size_t i, Score score) {
            const Top bits = top_ordered_bits<Top>(score);
            headroom |= largest - magnitude_of(bits);
            located[i] = steps.cell(bits);
        });
        std::copy_n(located.begin(), rows, cells.begin());
        return headroom >= 0;
    }

#ifdef COSTSWEEP_BY_HAND
    // Computes GridSteps::cell for a tile, eight rows at a time. Returns false if a score may be
    // -0.0 or is not finite.
    template <bool Split>
    COSTSWEEP_VECTOR_CODE static bool locate_tile(const GridSteps<std::int32_t> steps,
                                                  const char* scores, TileOf<Cell>& cells) {
        using namespace by_hand;
        const Int8 low = all(steps.low), high = all(steps.high),
                   part_shift = all(steps.part_shift()), split_bits = all(steps.split_bits),
                   first_part = all(steps.first_part), last_part = all(steps.last_part),
                   start = all(steps.per_sign() - steps.first_part - 1),
                   magnitude = all(std::numeric_limits<std::int32_t>::max());
        Int8 least_bits = all(0), greatest_size = all(0);
        COSTSWEEP_UNROLL(2)
        for (std::size_t row = 0; row < kTileRows; row += 8) {
            const char* const first = scores + row * sizeof(Score);
            const Int8 bits = sizeof(Score) == 4 ? load(first) : upper_halves(first);
            const Int8 size = bits & magnitude;
            least_bits = least(least_bits, bits);
            greatest_size = greatest(greatest_size, size);
            const Int8 parts = (least(greatest(size, low), high) - low) >> part_shift;
            const Int8 flipped = parts ^ negatives(bits);  // the complement of the part
            store(&cells[row], Split ? start - (flipped >> split_bits) +
                                           least(greatest(flipped ^ all(-1), first_part), last_part)
                                     : start - flipped);
        }
        // Only the bits of -0.0 are negative and yet positive when 1 is taken away.
        const Int8 zeros = least_bits & ((least_bits - all(1)) ^ all(-1));
        return !signs(zeros) && !signs(all(largest_finite<std::int32_t>()) - greatest_size);
    }
#endif

    GridSteps<Bits> steps_;
};

// Returns how many of a sorted sample's scores share a cell of a fine grid with the one before.
// Those that tie with it count only `with_ties`.
template <class Score>
std::size_t count_crowded(const std::vector<OrderedBits<Score>>& sample, bool with_ties) {
    const Grid<Score> grid(sample, 32 * sample.size() + 1);
    std::size_t crowded = 0;
    for (std::size_t i = 1; i < sample.size(); ++i)
        crowded += sample[i] == sample[i - 1] ? with_ties
                                              : grid.cell(sample[i]) == grid.cell(sample[i - 1]);
    return crowded;
}

}  // namespace costsweep
