#include "ranges.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "numbers.hpp"

namespace costsweep {
namespace {

// A binary search with no branches, a step at a time for a whole tile, so that loads overlap.
// `cuts` is padded to a power of two with at least one NaN, which no score is below or equal to.
template <class Score>
void locate(const Column& scores, std::size_t begin, std::size_t size,
            const std::vector<double>& padded, std::uint32_t* ranges) {
    const double* const cuts = padded.data();
    TileOf<double> values;
    scores.scan<Score>(begin, size, [&](std::size_t i, Score score) { values[i] = score; });
    std::fill_n(ranges, size, 0);
    for (auto step = static_cast<std::uint32_t>(padded.size() / 2); step > 0; step /= 2) {
        for (std::size_t i = 0; i < size; ++i) {
            ranges[i] += step * (values[i] < cuts[ranges[i] + step - 1]);
        }
    }
    for (std::size_t i = 0; i < size; ++i) {
        ranges[i] = 2 * ranges[i] + (values[i] == cuts[ranges[i]]);
    }
}

template <std::size_t Bytes>
void copy_rows(const Column column, const Buffer<std::uint32_t>& range_of_row, char** arrays) {
    const std::uint32_t* const ranges = range_of_row.data();
    for (std::size_t row = 0, rows = range_of_row.size(); row < rows; ++row) {
        char* const next = arrays[ranges[row]];
        arrays[ranges[row]] = next + Bytes;
        std::memcpy(next, column.address(row), Bytes);
    }
}

}  // namespace

Ranges::Ranges(const Column& scores, std::size_t rows, std::vector<double> cuts)
    : range_of_row_(rows), sizes_(2 * cuts.size() + 1) {
    if (std::adjacent_find(cuts.begin(), cuts.end(), [](double a, double b) { return !(a > b); }) !=
        cuts.end()) {
        throw std::invalid_argument("the cuts must fall");
    }
    cuts.resize(std::size_t{1} << bit_width(cuts.size()), std::numeric_limits<double>::quiet_NaN());
    const auto locate_tile = scores.type == Type::f32 ? locate<float> : locate<double>;
    for (std::size_t begin = 0; begin < rows; begin += kTileRows) {
        const std::size_t size = std::min(kTileRows, rows - begin);
        std::uint32_t* const ranges = range_of_row_.data() + begin;
        locate_tile(scores, begin, size, cuts, ranges);
        for (std::size_t i = 0; i < size; ++i) ++sizes_[ranges[i]];
    }
}

void Ranges::deal(const Column& column, std::vector<char*> arrays) const {
    switch (column.type) {
        case Type::u8:
        case Type::i8: return copy_rows<1>(column, range_of_row_, arrays.data());
        case Type::u16:
        case Type::i16: return copy_rows<2>(column, range_of_row_, arrays.data());
        case Type::u32:
        case Type::i32:
        case Type::f32: return copy_rows<4>(column, range_of_row_, arrays.data());
        default: return copy_rows<8>(column, range_of_row_, arrays.data());
    }
}

}  // namespace costsweep
