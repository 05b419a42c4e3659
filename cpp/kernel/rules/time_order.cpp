#include "kernel/rules/time_order.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <stdexcept>

#include "kernel/sort/sort_rows.hpp"
#include "kernel/support/simd.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

// Returns whether a column's numbers never fall.
template <class T>
bool rises(const Column numbers, std::size_t size) {
    for (std::size_t begin = 0; begin + 1 < size; begin += kTileRows) {
        check_stop_at(begin);
        const std::size_t pairs = std::min(kTileRows, size - 1 - begin);
        numbers.prefetch(std::min(begin + 2 * kTileRows, size),
                         std::min(begin + 3 * kTileRows, size));
        const std::size_t falls = vectorized([=] {
            std::size_t count = 0;
            const Contiguous<T> dense{numbers.address(begin)};
            for (std::size_t i = 0; numbers.stride == sizeof(T) && i < pairs; ++i)
                count += dense[i + 1] < dense[i];
            for (std::size_t i = begin; numbers.stride != sizeof(T) && i < begin + pairs; ++i)
                count += numbers.at<T>(i + 1) < numbers.at<T>(i);
            return count;
        });
        if (falls) return false;
    }
    return true;
}

// Returns the first of some rising numbers that reaches `least`. It is quickest if that is near.
const std::int64_t* first_reaching(const std::int64_t* first, const std::int64_t* end,
                                   std::int64_t least) {
    std::ptrdiff_t step = 1;
    for (; step < end - first && first[step] < least; step *= 2) first += step;
    return std::lower_bound(first, first + std::min(step, end - first), least);
}

std::size_t checked_count(std::size_t rows) {
    if (rows <= std::numeric_limits<std::uint32_t>::max()) return rows;
    throw std::invalid_argument("At most 4,294,967,295 rows can be put in order of time.");
}

}  // namespace

const RunSorter::Entry* RunSorter::sorted(std::size_t size) {
    Entry* const first = entries_.data();
    std::uint64_t least = ~std::uint64_t{0}, greatest = 0, low_bits = 0;
    for_each_index(size, [&](std::size_t i) {
        least = std::min(least, std::uint64_t{first[i].key});
        greatest = std::max(greatest, std::uint64_t{first[i].key});
        low_bits |= first[i].key ^ first->key;
    });
    // The radix sort takes 63 bits. Keys that need all 64 are sorted by their lowest bit first.
    const bool wide = (greatest - least) >> 63 != 0;
    if (wide && (low_bits & 1)) {
        Entry* const odd = scratch_.at_least(size);
        std::size_t evens = 0, odds = 0;
        for_each_index(size, [&](std::size_t i) {
            const Entry entry = first[i];
            (entry.key & 1 ? odd[odds++] : first[evens++]) = entry;
        });
        for_each_index(odds, [&](std::size_t i) { first[evens + i] = odd[i]; });
    }
    for_each_index(size, [=](std::size_t i) {
        first[i].key = wide ? first[i].key & ~std::uint64_t{1} : (first[i].key - least) << 1;
    });
    sort_by_key(first, size, scratch_);
    return first;
}

void TimeOrder::group_rows(const std::int64_t* block_of_row, std::size_t rows) {
    const auto block_at = [block_of_row, count = blocks()](std::size_t row) {
        const auto block = static_cast<std::size_t>(block_of_row[row]);
        if (block >= count) throw BadValue();
        return block;
    };
    for_each_index(rows,
                   [=, counts = starts_.data() + 1](std::size_t row) { ++counts[block_at(row)]; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    rows_ = Buffer<std::uint32_t>(rows);
    std::vector<std::size_t> positions = starts_;
    for_each_index(rows, [=, next = positions.data(), ends = starts_.data() + 1,
                          out = rows_.data()](std::size_t row) {
        const std::size_t block = block_at(row), position = next[block]++;
        if (position == ends[block]) throw BadValue();
        prefetch_for_write(reinterpret_cast<const char*>(out + position) + 64);
        out[position] = static_cast<std::uint32_t>(row);
    });
}

TimeOrder::TimeOrder(const std::int64_t* block_of_row, std::size_t blocks, const Column& times,
                     std::size_t rows)
    : starts_(blocks + 1) {
    const Column numbers = column_of(block_of_row, Type::i64);
    if (rises<std::int64_t>(numbers, checked_count(rows))) {
        if (rows &&
            (block_of_row[0] < 0 || static_cast<std::size_t>(block_of_row[rows - 1]) >= blocks))
            throw BadValue();
        const std::int64_t* next = block_of_row;
        for (std::size_t block = 1; block <= blocks; ++block) {
            check_stop_at(block);
            next = first_reaching(next, block_of_row + rows, static_cast<std::int64_t>(block));
            starts_[block] = static_cast<std::size_t>(next - block_of_row);
        }
    } else {
        group_rows(block_of_row, rows);
    }
    with_time_type(times, [&](auto zero) { sort_blocks<decltype(zero)>(times); });
}

TimeOrder::TimeOrder(const Column& times, std::size_t rows) : starts_{0, checked_count(rows)} {
    with_time_type(times, [&](auto zero) { sort_blocks<decltype(zero)>(times); });
}

template <class Time>
void TimeOrder::sort_blocks(const Column& times) {
    const std::size_t rows = starts_.back();
    if (rises<Time>(times, rows)) return;
    RunSorter sorter;
    StepCounter steps;
    for (std::size_t block = 0; block < blocks(); ++block) {
        const std::size_t first = starts_[block], size = starts_[block + 1] - first;
        steps.add(size);
        bool falls = false;
        for_each_index(size - (size > 0), [&](std::size_t i) {
            falls |= times.at<Time>(row_at(first + i + 1)) < times.at<Time>(row_at(first + i));
        });
        if (!falls) continue;
        if (!rows_.data()) {
            rows_ = Buffer<std::uint32_t>(rows);
            std::iota(rows_.data(), rows_.data() + rows, 0);
        }
        std::uint32_t* const block_rows = rows_.data() + first;
        RunSorter::Entry* const entries = sorter.entries(size);
        for (std::size_t i = 0; i < size; ++i) {
            check_stop_at(i);
            entries[i].key = rising_bits(times.at<Time>(block_rows[i]));
            entries[i].index = block_rows[i];
        }
        const RunSorter::Entry* const sorted = sorter.sorted(size);
        for (std::size_t i = 0; i < size; ++i)
            block_rows[i] = static_cast<std::uint32_t>(sorted[i].index);
    }
}

}  // namespace costsweep
