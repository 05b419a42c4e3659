// A cheap monotone map from scores to cells, fitted to a sample.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "input.hpp"
#include "keys.hpp"

namespace costsweep {

// The places of `size` rows, one from each equal stretch of the input, in no order.
template <class Score>
std::vector<Place<Score>> sample_places(const Column& scores, std::size_t rows, std::size_t size) {
    std::vector<Place<Score>> sample(size);
    const std::size_t stride = size ? rows / size : 0;
    std::uint64_t random = 0;
    for (std::size_t i = 0; i < size; ++i) {
        random = random * 6364136223846793005u + 1442695040888963407u;
        const auto offset = static_cast<std::size_t>(WideInt{random} * stride >> 64);
        const Score score = scores.at<Score>(i * stride + offset);
        sample[i] = place_of(std::isfinite(score) ? score : Score{0});
    }
    return sample;
}

// Cells are numbered from the highest scores down, and none mixes signs. They are equally wide in
// a score's bits, which is roughly a log scale, between the least and greatest magnitude seen.
template <class Score>
class Grid {
    using P = Place<Score>;

public:
    using Cell = Key<Score>;

    Grid(const std::vector<P>& places, std::size_t cells_per_sign) {
        P least = std::numeric_limits<P>::max();
        for (const P place : places) {
            if (magnitude(place) > 0) least = std::min(least, magnitude(place));
            high_ = std::max(high_, magnitude(place));
        }
        // The margin gives zero a cell apart from the other scores.
        if (high_ > 0) low_ = std::max<P>(0, least - (high_ - least) / 64 - 1);
        while (static_cast<std::size_t>((high_ - low_) >> shift_) >= cells_per_sign) ++shift_;
        middle_ = ((high_ - low_) >> shift_) + 1;
    }

    std::size_t size() const { return 2 * static_cast<std::size_t>(middle_); }

    Cell cell(P place) const {
        const P inside = std::min(std::max(magnitude(place), low_), high_);
        const Cell steps = static_cast<Cell>(inside - low_) >> shift_;
        return static_cast<Cell>(middle_) + (steps ^ static_cast<Cell>(sign(place)));
    }

    // Finds the place and cell of each row in a tile. Returns false if a score is not finite.
    bool locate(const Column& scores, std::size_t begin, std::size_t rows, TileOf<P>& places,
                TileOf<Cell>& cells) const {
        const Grid grid = *this;  // a local copy, which the stores cannot alias
        const P largest = magnitude(place_of(std::numeric_limits<Score>::max()));
        P room = 0;
        scores.scan<Score>(begin, rows, [&](std::size_t i, Score score) {
            const P place = place_of(score);
            room |= largest - magnitude(place);
            places[i] = place;
            cells[i] = grid.cell(place);
        });
        return room >= 0;
    }

private:
    static P sign(P place) { return place >> (8 * sizeof(P) - 1); }
    static P magnitude(P place) { return place ^ sign(place); }

    P low_ = 0, high_ = 0, middle_ = 0;
    int shift_ = 0;
};

}  // namespace costsweep
