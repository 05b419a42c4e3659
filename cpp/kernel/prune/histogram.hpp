// Each class's weight in each cell of a grid, from one pass over the rows.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "kernel/curve/walk.hpp"
#include "kernel/input/chunks.hpp"
#include "kernel/input/tile_bits.hpp"
#include "kernel/sort/grid.hpp"
#include "kernel/support/buffer.hpp"
#include "kernel/support/simd.hpp"
#include "kernel/support/threads.hpp"

namespace costsweep {

// A grid for counting these scores. There is none if nearly all of them fall in a handful of cells,
// which could rule out few rows.
template <class Score>
std::optional<Grid<Score>> grid_worth_counting(const Column& scores, std::size_t rows) {
    constexpr std::size_t kSampleRows = 256, kRowsPerCell = 128, kFewestCells = 64,
                          kMostCells = 4096, kHandful = 5;
    const auto sample = sample_ordered_bits<Score>(scores, rows, std::min(rows, kSampleRows));
    const Grid<Score> grid(sample, std::clamp(rows / kRowsPerCell, kFewestCells, kMostCells));
    Cell seen[kHandful];
    std::size_t count = 0;
    for (const auto bits : sample) {
        const Cell cell = grid.cell(bits);
        if (std::find(seen, seen + count, cell) != seen + count) continue;
        if (count == kHandful) return grid;
        seen[count++] = cell;
    }
    return std::nullopt;
}

// Rows are counted in parts, whose number depends on the rows alone and not on the threads.
template <class Score, bool Weighted>
class Histogram {
public:
    using Totals = RunningTotals<Weighted, false>;

    // Throws BadValue.
    Histogram(const Grid<Score>& cells, const Targets& targets, const Column& scores,
              std::size_t threads)
        : grid(cells),
          rows_(targets.size),
          parts_(count_parts(rows_)),
          labels_(rows_ / kTileRows + 1) {
        parallel_for(parts(), threads, [&](std::size_t part, std::size_t) {
            vectorized([&] { count(targets, scores, part); });
        });
    }

    std::size_t parts() const { return parts_.size(); }
    const TileBits& labels(std::size_t begin) const { return labels_.data()[begin / kTileRows]; }

    std::size_t rows_in(std::size_t part, std::size_t cell) const {
        return parts_[part].counts[2 * cell + kNegative] +
               parts_[part].counts[2 * cell + kPositive];
    }

    // Calls visit(cell, rows, totals) for each cell that has rows, with the totals down to its end.
    template <class Visit>
    void accumulate(Visit visit) const {
        Totals totals;
        constexpr std::size_t kBlock = 64;
        for (std::size_t first = 0; first < grid.size(); first += kBlock) {
            const std::size_t cells = std::min(kBlock, grid.size() - first);
            std::int64_t counts[2 * kBlock] = {};
            for (const Part& part : parts_) {
                for (std::size_t i = 0; i < 2 * cells; ++i) counts[i] += part.counts[2 * first + i];
            }
            for (std::size_t i = 0; i < cells; ++i) {
                const std::int64_t negatives = counts[2 * i + kNegative],
                                   positives = counts[2 * i + kPositive];
                if (negatives + positives == 0) continue;
                totals.add_counts(negatives, positives);
                if constexpr (Weighted) {
                    for (const Part& part : parts_) totals.add_weights(part.weights[first + i]);
                }
                visit(first + i, static_cast<std::size_t>(negatives + positives), totals);
            }
        }
    }

    // Calls visit(begin, size) for each tile of one part.
    template <class Visit>
    void for_each_tile_of(std::size_t part, Visit visit) const {
        const std::size_t chunks = count_chunks(rows_);
        for (std::size_t chunk = chunks * part / parts(); chunk < chunks * (part + 1) / parts();
             ++chunk) {
            for_each_tile(chunk, rows_, visit);
        }
    }

    const Grid<Score> grid;

private:
    static constexpr std::size_t kRowsPerPart = 4 * kChunkRows, kMostParts = 32;

    // A power of two divides evenly among threads. No part may overflow its 32-bit counts.
    static std::size_t count_parts(std::size_t rows) {
        return std::min(std::size_t{1} << bit_width(rows / kRowsPerPart), kMostParts) +
               (rows >> 31);
    }

    struct Part {
        std::vector<std::uint32_t> counts;  // by cell, then by label
        std::vector<CompensatedSum<ByClass>> weights;
    };

    void count(const Targets& targets, const Column scores, std::size_t index) {
        Part& part = parts_[index];
        part.counts.resize(2 * grid.size());
        part.weights.resize(Weighted ? grid.size() : 0);
        std::uint32_t* const counts = part.counts.data();
        const Column labels = targets.labels.column;
        Tile tile;
        TileOf<Cell> slots;
        for_each_tile_of(index, [&](std::size_t begin, std::size_t size) {
            tile.read(targets, begin, size);
            if (!grid.locate(scores, begin, size, slots)) throw BadValue();
            const Cell first = slots[0];
            Cell differences = 0, positives = 0;
            for (std::size_t i = 0; i < size; ++i) {
                differences |= slots[i] ^ first;
                positives += tile.positive[i];
                slots[i] = 2 * slots[i] + tile.positive[i];
            }
            if (differences == 0) {
                // Sorted or tied scores would queue on one counter.
                counts[2 * first + kNegative] += static_cast<Cell>(size) - positives;
                counts[2 * first + kPositive] += positives;
                if constexpr (Weighted) {
                    CompensatedSum<ByClass> sum = part.weights[first];
                    for (std::size_t i = 0; i < size; ++i)
                        sum.add(for_class(tile.positive[i], tile.weight[i]));
                    part.weights[first] = sum;
                }
            } else {
                for_each_row_fetching(begin, size, rows_, labels, scores, [&](std::size_t i) {
                    ++counts[slots[i]];
                    if constexpr (Weighted) {
                        part.weights[slots[i] / 2].add(for_class(tile.positive[i], tile.weight[i]));
                    }
                });
            }
            labels_.data()[begin / kTileRows] = TileBits::pack(tile.positive, size);
        });
    }

    std::size_t rows_;
    std::vector<Part> parts_;
    Buffer<TileBits> labels_;  // so that a second pass need not read them again
};

}  // namespace costsweep
