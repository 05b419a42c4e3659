// Rows in order of time, within each period or episode.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernel/input/column.hpp"
#include "kernel/input/keys.hpp"
#include "kernel/support/buffer.hpp"

namespace costsweep {

// Returns an integer that rises with the number, and is the same for -0.0 and 0.0.
inline std::uint64_t rising_bits(double number) {
    return ~static_cast<std::uint64_t>(ordered_bits(number)) ^ std::uint64_t{1} << 63;
}
inline std::uint64_t rising_bits(std::int64_t number) {
    return static_cast<std::uint64_t>(number) ^ std::uint64_t{1} << 63;
}

// Returns the time from one time to another that is no earlier.
inline double time_between(double first, double second) { return second - first; }
inline double time_between(std::int64_t first, std::int64_t second) {
    return static_cast<double>(static_cast<std::uint64_t>(second) -
                               static_cast<std::uint64_t>(first));
}

// Calls visit with a zero of the times' type, which is i64 or f64.
template <class Visit>
auto with_time_type(const Column& times, Visit visit) {
    return times.type == Type::i64 ? visit(std::int64_t{}) : visit(double{});
}

// A stable sorter of short runs of rows, whose keys may use all 64 bits.
class RunSorter {
public:
    using Entry = IndexedRow<double>;

    // Returns room for `size` entries. Any earlier entries are lost.
    Entry* entries(std::size_t size) { return entries_.at_least(size); }

    // Sorts the first `size` entries and returns them. Their keys are overwritten.
    const Entry* sorted(std::size_t size);

private:
    Buffer<Entry> entries_, scratch_;
};

// The order of the rows by block, and by time within each block. A block is a period or an episode.
// Rows of equal time keep their order, and no index is stored if the rows are already in order.
class TimeOrder {
public:
    // Throws BadValue unless each row's block is a number below `blocks`.
    TimeOrder(const std::int64_t* block_of_row, std::size_t blocks, const Column& times,
              std::size_t rows);
    // Makes all the rows one block.
    TimeOrder(const Column& times, std::size_t rows);

    std::size_t blocks() const { return starts_.size() - 1; }

    // Returns a block's first position. Its positions run up to the next block's start.
    std::size_t start(std::size_t block) const { return starts_[block]; }
    std::size_t row_at(std::size_t position) const {
        return rows_.data() ? rows_.data()[position] : position;
    }

private:
    void group_rows(const std::int64_t* block_of_row, std::size_t rows);
    template <class Time>
    void sort_blocks(const Column& times);

    std::vector<std::size_t> starts_;
    Buffer<std::uint32_t> rows_;
};

}  // namespace costsweep
