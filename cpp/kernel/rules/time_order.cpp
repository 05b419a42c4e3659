#include "kernel/rules/time_order.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <stdexcept>

#include "kernel/sort/sort_rows.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {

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

TimeOrder::TimeOrder(const std::int64_t* block_of_row, std::size_t blocks, const Column& times,
                     std::size_t rows)
    : starts_(blocks + 1) {
    if (rows > std::numeric_limits<std::uint32_t>::max()) {
        throw std::invalid_argument("At most 4,294,967,295 rows can be put in order of time.");
    }
    // Counting a whole run of one block at once keeps its rows from waiting in turn on one counter.
    bool grouped = true;
    StepCounter steps;
    for (std::size_t row = 0, end; row < rows; row = end) {
        const std::int64_t block = block_of_row[row];
        if (static_cast<std::size_t>(block) >= blocks) throw BadValue();
        for (end = row + 1; end < rows && block_of_row[end] == block;) ++end;
        grouped &= end == rows || block_of_row[end] > block;
        starts_[static_cast<std::size_t>(block) + 1] += end - row;
        steps.add(end - row);
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    if (!grouped) {
        rows_ = Buffer<std::uint32_t>(rows);
        std::vector<std::size_t> next = starts_;
        for (std::uint32_t row = 0; row < rows; ++row) {
            check_stop_at(row);
            const auto block = static_cast<std::size_t>(block_of_row[row]);
            if (block >= blocks || next[block] == starts_[block + 1]) throw BadValue();
            rows_.data()[next[block]++] = row;
        }
    }
    with_time_type(times, [&](auto zero) { sort_blocks<decltype(zero)>(times); });
}

template <class Time>
void TimeOrder::sort_blocks(const Column& times) {
    const std::size_t rows = starts_.back();
    const auto rises = [&](std::size_t first, std::size_t end, auto row) {
        bool falls = false;
        for_each_index(end - std::min(first + 1, end), [&](std::size_t i) {
            falls |= times.at<Time>(row(first + i + 1)) < times.at<Time>(row(first + i));
        });
        return !falls;
    };
    const auto itself = [](std::size_t i) { return i; };
    if (rises(0, std::min(rows, kTileRows), itself) && rises(0, rows, itself)) return;
    RunSorter sorter;
    StepCounter steps;
    for (std::size_t block = 0; block < blocks(); ++block) {
        const std::size_t first = starts_[block], size = starts_[block + 1] - first;
        steps.add(size);
        if (rises(first, first + size, [&](std::size_t i) { return row_at(i); })) continue;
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
