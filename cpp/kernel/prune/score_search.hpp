// A quick search for the places of many scores among some sorted ones.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "kernel/input/by_hand.hpp"
#include "kernel/input/chunks.hpp"
#include "kernel/input/tile_rows.hpp"
#include "kernel/sort/grid.hpp"
#include "kernel/support/buffer.hpp"
#include "kernel/support/simd.hpp"

namespace costsweep {

// Distinct scores, called marks, by falling value. They cut all scores into slots: slot 2j lies
// strictly between marks j - 1 and j, and slot 2j + 1 ties with mark j.
//
// A table gives the slot at which each cell of a grid starts, and that settles a cell with no mark.
// In the others, one comparison with the next eight marks usually does. Where the marks are too
// crowded for that, a tree of them is searched.
template <class Score>
class ScoreSearch {
public:
    static constexpr std::size_t kWidth = 8;

    // `marks` must be finite, and outlive the search. They are followed by room for kWidth more.
    // The more `searches` there will be, the larger a table they repay.
    ScoreSearch(Score* marks, std::size_t size, std::size_t searches)
        : grid_(extremes(marks, size),
                std::clamp(std::min(searches / 4, kCellsInCache), 2 * size + 1, 64 * size + 1)),
          table_(grid_.size()),
          upper_levels_(size / (kWidth - 1) + kMostLevels * (kWidth + 1)) {
        std::fill_n(marks + size, kWidth, kLowest);
        vectorized([&] { fill_table(marks, size); });
        levels_[0] = marks;
        // Each level lists the last mark of every whole block of the level below.
        for (Score* level = upper_levels_.data(); size >= kWidth; level += size + kWidth) {
            const Score* const below = levels_[top_];
            size /= kWidth;
            for (std::size_t i = 0; i < size; ++i) level[i] = below[kWidth * i + kWidth - 1];
            std::fill_n(level + size, kWidth, kLowest);
            levels_[++top_] = level;
        }
    }

    // Writes the slot of each score in a tile of contiguous ones. Meanwhile it prefetches the rows
    // of `source` that start at `next`, if they end before `rows`. Throws BadValue.
    void find(Contiguous<Score> scores, std::size_t size, TileOf<std::uint32_t>& slots,
              const Column& source, std::size_t next, std::size_t rows) const {
        const auto run = [&](auto count_above) {
            find_with(count_above, scores, size, slots, source, next, rows);
        };
#ifdef COSTSWEEP_BY_HAND
        if (by_hand::is_enabled()) {
            return run_as_vector_code([&] {
                run([](const Score* eight, Score score) {
                    return by_hand::count_above(eight, score);
                });
            });
        }
#endif
        run([](const Score* eight, Score score) {
            unsigned above = 0;
            for (std::size_t i = 0; i < kWidth; ++i) above += eight[i] > score;
            return above;
        });
    }

private:
    static constexpr std::size_t kCellsInCache = 1 << 18, kMostLevels = 11;
    static constexpr std::uint32_t kHasMarks = 1 << 30;
    static constexpr Score kLowest = -std::numeric_limits<Score>::infinity();

    // Returns the marks of the least and the greatest magnitude, among a few others.
    static std::vector<OrderedBits<Score>> extremes(const Score* marks, std::size_t size) {
        if (size == 0) return {};
        const auto is_positive = [](Score mark) { return mark > 0; };
        const auto zero = static_cast<std::size_t>(
            std::partition_point(marks, marks + size, is_positive) - marks);
        const auto at = [&](std::size_t i) { return ordered_bits(marks[std::min(i, size - 1)]); };
        return {at(0), at(zero - (zero > 0)), at(zero), at(zero + 1), at(size)};
    }

    void fill_table(const Score* marks, std::size_t size) {
        std::uint32_t* const table = table_.data();
        const Cell end = size ? grid_.cell(ordered_bits(marks[size - 1])) + 1 : 0;
        std::fill(table, table + end, 0);
        TileOf<Cell> cells;
        for (std::size_t begin = 0; begin < size; begin += kTileRows) {
            const std::size_t rows = std::min(kTileRows, size - begin);
            grid_.locate(score_column(marks), begin, rows, cells);
            for (std::size_t i = 0; i < rows; ++i)
                table[cells[i]] = static_cast<std::uint32_t>(2 * (begin + i + 1));
        }
        // So far, a cell with marks holds the slot at which it ends.
        std::uint32_t start = 0;
        for (Cell cell = size ? grid_.cell(ordered_bits(marks[0])) : 0; cell < end; ++cell) {
            const std::uint32_t last = table[cell];
            table[cell] = start + ((0 - last) & kHasMarks);
            start = std::max(start, last);
        }
        std::fill(table + end, table + table_.size(), start);
    }

    template <class CountAbove>
    void find_with(CountAbove count_above, Contiguous<Score> scores, std::size_t size,
                   TileOf<std::uint32_t>& slots, const Column& source, std::size_t next,
                   std::size_t rows) const {
        TileOf<Cell> cells;
        if (!grid_.locate({scores.data, sizeof(Score), source.type}, 0, size, cells))
            throw BadValue();
        const Score* const marks = levels_[0];
        for_each_row_fetching(
            next, size, rows, source, source,
            [&, table = table_.data()](std::size_t i) { slots[i] = table[cells[i]]; });
        const auto slot = [=](std::uint32_t above, Score score) {
            return 2 * above + (marks[above] >= score);
        };
        TileOf<std::uint32_t> crowded;
        std::size_t left = 0;
        for (const std::uint32_t i : TileRows(slots, size, kHasMarks, 2 * kHasMarks - 2)) {
            const Score score = scores[i];
            const std::uint32_t start = (slots[i] - kHasMarks) / 2,
                                above = count_above(marks + start, score);
            slots[i] = slot(start + above, score);
            if (above == kWidth) crowded[left++] = i;
        }
        // One level for all the rows at a time, so that no row waits for another.
        TileOf<std::uint32_t> blocks;
        std::fill_n(blocks.begin(), left, 0);
        for (std::size_t level = top_ + 1; left && level-- > 0;) {
            const Score* const listed = levels_[level];
            for (std::size_t i = 0; i < left; ++i) {
                const std::uint32_t start = blocks[i] * std::uint32_t{kWidth};
                blocks[i] = start + count_above(listed + start, scores[crowded[i]]);
            }
        }
        for (std::size_t i = 0; i < left; ++i)
            slots[crowded[i]] = slot(blocks[i], scores[crowded[i]]);
    }

    Grid<Score> grid_;
    Buffer<std::uint32_t> table_;  // each cell's first slot, plus kHasMarks if it has any
    Buffer<Score> upper_levels_;
    std::array<const Score*, kMostLevels> levels_{};
    std::size_t top_ = 0;
};

}  // namespace costsweep
