// Rows dealt into ranges of scores that many machines have agreed on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "buffer.hpp"
#include "input.hpp"

namespace costsweep {

// Falling cuts make 2·cuts + 1 ranges: the scores above the first cut, those equal to it, those
// between it and the second, and so on. A score that many rows share can thus stand alone.
// Each range has a pile for its negatives and then one for its positives, so no label is copied.
class Ranges {
public:
    // `scores` is f32 or f64. Throws BadValue.
    Ranges(const Labels& labels, const Column& scores, std::size_t rows, std::vector<double> cuts);

    const std::vector<std::size_t>& sizes() const { return sizes_; }

    // Copies each row's value, as it is, to its pile's array. Rows keep their order.
    void deal(const Column& column, std::vector<char*> arrays) const;

private:
    Buffer<std::uint32_t> pile_of_row_;
    std::vector<std::size_t> sizes_;
};

}  // namespace costsweep
