// A cheap monotone map from scores to cells, fitted to a sample.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>
#include <vector>

#include "kernel/input/column.hpp"
#include "kernel/input/keys.hpp"

namespace costsweep {

// The ordered bits of `size` scores, one from each equal part of the input, in no order.
template <class Score>
std::vector<OrderedBits<Score>> sample_ordered_bits(const Column& scores, std::size_t rows,
                                                    std::size_t size) {
    std::vector<OrderedBits<Score>> sample(size);
    const std::size_t stride = size ? rows / size : 0;
    std::uint64_t random = 0;
    for (std::size_t i = 0; i < size; ++i) {
        random = random * 6364136223846793005u + 1442695040888963407u;
        const auto offset = static_cast<std::size_t>(WideInt{random} * stride >> 64);
        const Score score = scores.at<Score>(i * stride + offset);
        sample[i] = ordered_bits(std::isfinite(score) ? score : Score{0});
    }
    return sample;
}

using Cell = std::uint32_t;

// Equal steps in magnitude between two bounds, mirrored for the two signs.
template <class P>
struct Steps {
    P low = 0, high = 0;
    int shift = 0;

    Cell per_sign() const { return static_cast<Cell>((high - low) >> shift) + 1; }
    Cell cell(P bits) const {
        const P inside = std::min(std::max(magnitude_of(bits), low), high);
        const auto steps = static_cast<std::make_unsigned_t<P>>(inside - low) >> shift;
        return per_sign() + (static_cast<Cell>(steps) ^ static_cast<Cell>(sign_of(bits)));
    }
};

// Cells are numbered from the highest scores down, and none mixes signs. They are equally wide in
// a score's bits, which is roughly a log scale, between the least and greatest magnitude seen.
template <class Score>
class Grid {
    using P = OrderedBits<Score>;

public:
    Grid(const std::vector<P>& sample, std::size_t cells_per_sign) {
        P least = std::numeric_limits<P>::max();
        auto& [low, high, shift] = steps_;
        for (const P bits : sample) {
            if (magnitude_of(bits) > 0) least = std::min(least, magnitude_of(bits));
            high = std::max(high, magnitude_of(bits));
        }
        // The margin gives zero a cell apart from the other scores.
        if (high > 0) low = std::max<P>(0, least - (high - least) / 64 - 1);
        while (static_cast<std::size_t>((high - low) >> shift) >= cells_per_sign) ++shift;
        if (high == 0) shift = kLowBits;
        if (shift >= kLowBits) low = low >> kLowBits << kLowBits;
    }

    std::size_t size() const { return 2 * std::size_t{steps_.per_sign()}; }
    Cell cell(P bits) const { return steps_.cell(bits); }
    bool holds_negative_scores(std::size_t cell) const { return cell >= size() / 2; }

    // Two scores between which all of a cell's lie, the lesser first.
    std::pair<Score, Score> bounds(std::size_t cell) const {
        const std::size_t half = size() / 2, step = cell < half ? half - 1 - cell : cell - half;
        const auto start = [&](std::size_t at) {
            if (at == half) return std::numeric_limits<Score>::infinity();
            return bit_cast<Score>(at ? steps_.low + (static_cast<P>(at) << steps_.shift) : 0);
        };
        if (holds_negative_scores(cell)) return {-start(step + 1), -start(step)};
        return {start(step), start(step + 1)};
    }

    // Finds the cell of each row in a tile. Returns false if a score is not finite.
    bool locate(const Column& scores, std::size_t begin, std::size_t rows,
                TileOf<Cell>& cells) const {
        if (steps_.shift < kLowBits) return locate_by(steps_, scores, begin, rows, cells);
        // Unless the scores are squeezed together, their top 32 bits decide, in half the work.
        const Steps<std::int32_t> coarse{static_cast<std::int32_t>(steps_.low >> kLowBits),
                                         static_cast<std::int32_t>(steps_.high >> kLowBits),
                                         steps_.shift - kLowBits};
        return locate_by(coarse, scores, begin, rows, cells);
    }

private:
    static constexpr int kLowBits = 8 * sizeof(P) - 32;

    template <class Top>
    static bool locate_by(const Steps<Top> steps, const Column& scores, std::size_t begin,
                          std::size_t rows, TileOf<Cell>& cells) {
        const Top largest = magnitude_of(top_ordered_bits<Top>(std::numeric_limits<Score>::max()));
        Top room = 0;
        scores.scan<Score>(begin, rows, [&](std::size_t i, Score score) {
            const Top bits = top_ordered_bits<Top>(score);
            room |= largest - magnitude_of(bits);
            cells[i] = steps.cell(bits);
        });
        return room >= 0;
    }

    Steps<P> steps_;
};

}  // namespace costsweep
