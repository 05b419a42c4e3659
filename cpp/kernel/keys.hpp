// Scores as integers, which can be bucketed and radix sorted.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "numbers.hpp"

namespace costsweep {

// A score's place rises as the score falls. Scores of zero or more have negative places.
template <class Score>
using Place = std::conditional_t<sizeof(Score) == 4, std::int32_t, std::int64_t>;

// A place without its sign bit, followed by the row's label. Keys order rows of one sign.
template <class Score>
using Key = std::make_unsigned_t<Place<Score>>;

// All ones for a negative number, and otherwise 0.
template <class P>
P sign_of(P place) {
    return place >> (8 * sizeof(P) - 1);
}

// Rises with the absolute value of the score.
template <class P>
P magnitude_of(P place) {
    return place ^ sign_of(place);
}

// As many leading bits of a score's place as Top holds.
template <class Top, class Score>
Top top_of_place(Score score) {
    const auto all = bit_cast<Key<Score>>(score + Score{0});  // the sum turns -0.0 into 0.0
    const auto bits = static_cast<Top>(all >> 8 * (sizeof(Score) - sizeof(Top)));
    return (bits & std::numeric_limits<Top>::max()) ^ ~sign_of(bits);
}

template <class Score>
Place<Score> place_of(Score score) {
    return top_of_place<Place<Score>>(score);
}

template <class Score>
Key<Score> key_of(Score score, unsigned positive) {
    return static_cast<Key<Score>>(place_of(score)) << 1 | positive;
}

template <class Score>
Score score_of(Key<Score> key, bool negative) {
    constexpr Key<Score> kMagnitude = std::numeric_limits<Place<Score>>::max();
    return bit_cast<Score>((key >> 1) ^ (negative ? ~kMagnitude : kMagnitude));
}

template <class K>
unsigned label_of(K key) {
    return key & 1;
}

template <class K>
bool same_score(K a, K b) {
    return (a ^ b) < 2;
}

// A row as it is sorted. It has only the fields that the input needs, with no padding.
template <class Score, bool Weighted, bool Costed>
struct Row;

#pragma pack(push, 4)
template <class Score>
struct Row<Score, false, false> {
    Key<Score> key;
};
template <class Score>
struct Row<Score, true, false> {
    Key<Score> key;
    double weight;
};
template <class Score>
struct Row<Score, false, true> {
    Key<Score> key;
    double stake;
};
template <class Score>
struct Row<Score, true, true> {
    Key<Score> key;
    double weight, stake;
};
#pragma pack(pop)

}  // namespace costsweep
