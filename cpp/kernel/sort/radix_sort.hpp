// The radix sort of one band's rows. It is stable, and ignores the label bit of a key.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>

#include "kernel/support/buffer.hpp"
#include "kernel/support/numbers.hpp"
#include "kernel/support/simd.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {
namespace radix {

inline constexpr int kMaxDigitBits = 12;
inline constexpr std::size_t kInsertionRows = 24;

template <class Row>
bool before(const Row& a, const Row& b) {
    return (a.key | 1) < b.key;
}

template <class Row>
void insertion_sort(Row* rows, std::size_t size) {
    for (std::size_t i = 1; i < size; ++i) {
        const Row row = rows[i];
        std::size_t slot = i;
        for (; slot > 0 && before(row, rows[slot - 1]); --slot) rows[slot] = rows[slot - 1];
        rows[slot] = row;
    }
}

// The two leading digits of a key's distance from the band's least key.
template <class K>
struct Prefix {
    K least;
    int shift, digit_bits;

    std::size_t operator()(K key) const { return (key - least) >> shift; }
};

// Sorts rows by their prefix in two counting passes, low digit first.
template <class Row, class K>
void sort_by_prefix(Row* rows, Row* scratch, std::size_t size, const Prefix<K> prefix) {
    const std::size_t digits = std::size_t{1} << prefix.digit_bits, mask = digits - 1;
    std::uint32_t low[1 << kMaxDigitBits], high[1 << kMaxDigitBits];
    std::fill_n(low, digits, 0);
    std::fill_n(high, digits, 0);
    for_each_index(size, [&](std::size_t i) {
        const std::size_t both = prefix(rows[i].key);
        ++low[both & mask];
        ++high[both >> prefix.digit_bits];
    });
    std::uint32_t low_start = 0, high_start = 0;
    for (std::size_t digit = 0; digit < digits; ++digit) {
        low_start += std::exchange(low[digit], low_start);
        high_start += std::exchange(high[digit], high_start);
    }
    for_each_index(size,
                   [&](std::size_t i) { scratch[low[prefix(rows[i].key) & mask]++] = rows[i]; });
    for_each_index(size, [&](std::size_t i) {
        rows[high[prefix(scratch[i].key) >> prefix.digit_bits]++] = scratch[i];
    });
}

}  // namespace radix

// Returns the least and the greatest key of some items.
template <class Item, class KeyOf>
auto range_of_keys(const Item* items, std::size_t size, KeyOf key_of_item) {
    using K = decltype(key_of_item(*items));
    return vectorized([=] {
        K low = std::numeric_limits<K>::max(), high = std::numeric_limits<K>::min();
        for (std::size_t i = 0; i < size; ++i) {
            const K key = key_of_item(items[i]);
            low = std::min(low, key);
            high = std::max(high, key);
        }
        return std::pair<K, K>(low, high);
    });
}

// Sorts rows by key. Keys in a narrow band are close to uniform, so a prefix with a few more bits
// than the row count separates nearly all of them. Runs that share a prefix and are out of order
// are sorted in turn.
template <class Row>
void radix_sort(Row* rows, std::size_t size, Buffer<Row>& scratch) {
    using K = decltype(Row::key);
    if (size <= radix::kInsertionRows) return radix::insertion_sort(rows, size);
    if (size > std::numeric_limits<std::uint32_t>::max()) {
        return stable_sort_with_checks(rows, rows + size, radix::before<Row>);
    }

    const auto [least, greatest] =
        range_of_keys(rows, size, [](const Row& row) -> K { return row.key & ~K{1}; });
    if (least == greatest) return;

    const int score_bits = bit_width(greatest - least) - 1;
    const int digit_bits =
        std::min({(bit_width(size) + 6) / 2, (score_bits + 1) / 2, radix::kMaxDigitBits});
    const int unsorted_bits = std::max(0, score_bits - 2 * digit_bits);
    const radix::Prefix<K> prefix{least, unsorted_bits + 1, digit_bits};
    Row* const spare = scratch.at_least(size);
    vectorized([=] { radix::sort_by_prefix(rows, spare, size, prefix); });
    if (unsorted_bits == 0) return;

    StepCounter steps;
    for (std::size_t i = 1; i < size; ++i) {
        if (!radix::before(rows[i], rows[i - 1])) continue;
        const std::size_t shared = prefix(rows[i].key);
        std::size_t begin = i - 1, end = i + 1;
        while (begin > 0 && prefix(rows[begin - 1].key) == shared) --begin;
        while (end < size && prefix(rows[end].key) == shared) ++end;
        radix_sort(rows + begin, end - begin, scratch);
        steps.add(end - begin);
        i = end;
    }
}

}  // namespace costsweep
