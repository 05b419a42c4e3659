#include "ranges.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "numbers.hpp"

namespace costsweep {
namespace {

// A binary search with no branches, a step at a time for a whole tile, so that loads overlap.
// The cuts are padded to a power of two with at least one NaN, which no score is below or equal to.
void search(const TileOf<double>& scores, const std::vector<double>& padded,
            TileOf<std::int64_t>& ranges) {
    const double* const cuts = padded.data();
    for (auto step = static_cast<std::int64_t>(padded.size() / 2); step > 0; step /= 2) {
        for (std::size_t i = 0; i < kTileRows; ++i) {
            ranges[i] += step * (scores[i] < cuts[ranges[i] + step - 1]);
        }
    }
    for (std::size_t i = 0; i < kTileRows; ++i) {
        ranges[i] = 2 * ranges[i] + (scores[i] == cuts[ranges[i]]);
    }
}

template <std::size_t Bytes>
void copy_rows(const Column column, const Buffer<std::uint32_t>& pile_of_row,
               const std::vector<std::size_t>& sizes, char** arrays) {
    for (std::size_t pile = 0; pile < sizes.size(); ++pile) {
        prefault(arrays[pile], sizes[pile] * Bytes);
    }
    const std::uint32_t* const piles = pile_of_row.data();
    for (std::size_t row = 0, rows = pile_of_row.size(); row < rows; ++row) {
        char* const next = arrays[piles[row]];
        arrays[piles[row]] = next + Bytes;
        std::memcpy(next, column.address(row), Bytes);
    }
}

}  // namespace

Ranges::Ranges(const Labels& labels, const Column& scores, std::size_t rows,
               std::vector<double> cuts)
    : pile_of_row_(rows), sizes_(4 * cuts.size() + 2) {
    if (std::adjacent_find(cuts.begin(), cuts.end(), [](double a, double b) { return !(a > b); }) !=
        cuts.end()) {
        throw std::invalid_argument("the cuts must fall");
    }

    cuts.resize(std::size_t{1} << bit_width(cuts.size()), std::numeric_limits<double>::quiet_NaN());
    TileOf<double> values{};
    TileOf<std::uint8_t> positive;
    for (std::size_t begin = 0; begin < rows; begin += kTileRows) {
        const std::size_t size = std::min(kTileRows, rows - begin);
        read_labels(labels, begin, size, positive.data());
        read_numbers(scores, begin, size, std::numeric_limits<double>::lowest(), values.data());
        TileOf<std::int64_t> ranges{};
        search(values, cuts, ranges);
        for (std::size_t i = 0; i < size; ++i) {
            const auto pile = static_cast<std::uint32_t>(2 * ranges[i] + positive[i]);
            pile_of_row_.data()[begin + i] = pile;
            ++sizes_[pile];
        }
    }
}

void Ranges::deal(const Column& column, std::vector<char*> arrays) const {
    switch (column.type) {
        case Type::u8:
        case Type::i8: return copy_rows<1>(column, pile_of_row_, sizes_, arrays.data());
        case Type::u16:
        case Type::i16: return copy_rows<2>(column, pile_of_row_, sizes_, arrays.data());
        case Type::u32:
        case Type::i32:
        case Type::f32: return copy_rows<4>(column, pile_of_row_, sizes_, arrays.data());
        default: return copy_rows<8>(column, pile_of_row_, sizes_, arrays.data());
    }
}

}  // namespace costsweep
