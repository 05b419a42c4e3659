// Scores as integers, which can be bucketed and radix sorted.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "kernel/support/numbers.hpp"

namespace costsweep {

// A score's bits, as an integer that rises as the score falls. It is negative for scores of zero
// or more.
template <class Score>
using OrderedBits = std::conditional_t<sizeof(Score) == 4, std::int32_t, std::int64_t>;

// A sort key: a score's ordered bits without their sign, followed by the row's label. Keys order
// only rows whose scores have the same sign.
template <class Score>
using Key = std::make_unsigned_t<OrderedBits<Score>>;

// Returns all ones for a negative number, and otherwise 0.
template <class Bits>
Bits sign_of(Bits bits) {
    return bits >> (8 * sizeof(Bits) - 1);
}

// Returns an integer that rises with the absolute value of the score.
template <class Bits>
Bits magnitude_of(Bits bits) {
    return bits ^ sign_of(bits);
}

// Returns as many leading bits of a score's OrderedBits as Top holds.
template <class Top, class Score>
Top top_ordered_bits(Score score) {
    const auto all = bit_cast<Key<Score>>(score + Score{0});  // the sum turns -0.0 into 0.0
    const auto bits = static_cast<Top>(all >> 8 * (sizeof(Score) - sizeof(Top)));
    return (bits & std::numeric_limits<Top>::max()) ^ ~sign_of(bits);
}

template <class Score>
OrderedBits<Score> ordered_bits(Score score) {
    return top_ordered_bits<OrderedBits<Score>>(score);
}

template <class Score>
Key<Score> key_of(Score score, unsigned positive) {
    return static_cast<Key<Score>>(ordered_bits(score)) << 1 | positive;
}

template <class Score>
Score score_of(Key<Score> key, bool negative) {
    constexpr Key<Score> kMagnitude = std::numeric_limits<OrderedBits<Score>>::max();
    return bit_cast<Score>((key >> 1) ^ (negative ? ~kMagnitude : kMagnitude));
}

template <class Score>
Score score_from(OrderedBits<Score> bits) {
    return score_of<Score>(static_cast<Key<Score>>(bits) << 1, bits >= 0);
}

template <class K>
unsigned label_of(K key) {
    return key & 1;
}

template <class K>
bool same_score(K a, K b) {
    return (a ^ b) < 2;
}

template <class S, bool Weighted, bool Costed, bool Indexed = false>
struct RowTraits {
    using Score = S;
    static constexpr bool kWeighted = Weighted, kCosted = Costed, kIndexed = Indexed;
};

// A row as it is sorted. It has only the fields that the input needs, with no padding.
template <class Score, bool Weighted, bool Costed>
struct Row;

COSTSWEEP_BEGIN_PACKED
template <class Score>
struct Row<Score, false, false> : RowTraits<Score, false, false> {
    Key<Score> key;
};
template <class Score>
struct Row<Score, true, false> : RowTraits<Score, true, false> {
    Key<Score> key;
    double weight;
};
template <class Score>
struct Row<Score, false, true> : RowTraits<Score, false, true> {
    Key<Score> key;
    double error_cost;
};
template <class Score>
struct Row<Score, true, true> : RowTraits<Score, true, true> {
    Key<Score> key;
    double weight, error_cost;
};

// A sorted row that keeps its index in the input. It counts as one row whatever its weight, but is
// dropped if that weight is 0.
template <class Score>
struct IndexedRow : RowTraits<Score, false, false, true> {
    static constexpr std::size_t kAbsent = std::numeric_limits<std::size_t>::max();

    Key<Score> key;
    std::size_t index;
};
COSTSWEEP_END_PACKED

}  // namespace costsweep
