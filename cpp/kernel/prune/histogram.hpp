// Each class's count, weight and error costs in each cell of a grid, from one pass over the rows.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernel/curve/confusion_counts.hpp"
#include "kernel/curve/walk.hpp"
#include "kernel/input/chunks.hpp"
#include "kernel/prune/bounds.hpp"
#include "kernel/prune/located_tile.hpp"

namespace costsweep {

// The histogram of one part of the rows. A part must have fewer than 2^32 rows.
template <bool Weighted, bool Costed>
struct Histogram {
    std::vector<std::uint32_t> counts;  // these three are by cell, then by label
    std::vector<CompensatedSum<double>> weights, error_costs;
    std::vector<ByClass> refunds;  // see corner_of
    CostSums cost_sums;

    Histogram() = default;
    explicit Histogram(std::size_t cells)
        : counts(2 * cells),
          weights(Weighted ? 2 * cells : 0),
          error_costs(Costed ? 2 * cells : 0),
          refunds(Costed ? cells : 0) {}

    std::size_t rows_in(std::size_t cell) const {
        return std::size_t{counts[2 * cell + kNegative]} + counts[2 * cell + kPositive];
    }

    // Adds a tile, and writes where each row is counted: twice its cell, plus its label. Meanwhile
    // it prefetches the tile at row `next`, unless that is past the end.
    void add(const TileInCells& tile, const Targets& targets, const Column& scores,
             std::size_t next, TileOf<Cell>& slots) {
        vectorized([&] { count(tile, targets, scores, next, slots); });
    }

private:
    void count(const TileInCells& tile, const Targets& targets, const Column& scores,
               std::size_t next, TileOf<Cell>& slots) {
        const std::size_t size = tile.size;
        if constexpr (Costed) {
            cost_sums.add(tile);
            for (std::size_t i = 0; tile.has_refunds && i < size; ++i) {
                refunds[tile.cells[i]] += tile.refund(i);
            }
        }
        for (std::size_t i = 0; i < size; ++i) slots[i] = 2 * tile.cells[i] + tile.positive[i];
        if (!Weighted && !Costed && is_one_cell(tile)) return count_one_cell(tile);

        const auto add_row = [&, count = counts.data(), weight = weights.data(),
                              cost = error_costs.data()](std::size_t i) {
            ++count[slots[i]];
            if constexpr (Weighted) weight[slots[i]].add(tile.weight[i]);
            if constexpr (Costed) cost[slots[i]].add(tile.error_cost[i]);
        };
        for_each_row_fetching(next, size, targets.size, targets.labels.column, scores, add_row);
    }

    static bool is_one_cell(const TileInCells& tile) {
        const Cell first = tile.cells[0];
        if (first != tile.cells[tile.size - 1]) return false;
        Cell differences = 0;
        for (std::size_t i = 0; i < tile.size; ++i) differences |= tile.cells[i] ^ first;
        return differences == 0;
    }

    // Counts a tile that lies in one cell. Sorted or tied scores would otherwise all wait to
    // increment one counter.
    void count_one_cell(const TileInCells& tile) {
        const Cell cell = tile.cells[0];
        Cell positives = 0;
        for (std::size_t i = 0; i < tile.size; ++i) positives += tile.positive[i];
        counts[2 * cell + kNegative] += static_cast<Cell>(tile.size) - positives;
        counts[2 * cell + kPositive] += positives;
    }
};

// The curve at the edges of the cells that have rows, or of blocks of cells.
template <bool Weighted, bool Costed>
struct CellCurve {
    using Sums = RunningTotals<Weighted, Costed>;
    using Parts = std::vector<Histogram<Weighted, Costed>>;
    struct FilledCell {
        Cell index;  // of the cell, or of the block's first
        std::size_t rows;
        Sums above;
    };

    std::vector<FilledCell> cells;
    std::vector<Point<CountOf<Weighted>>> edges;  // before each cell, and after the last
    std::vector<ByClass> refunds;                 // above each edge, with per-row costs

    // Makes the curve from cell `begin` up to `end`, with `width` cells in each block. `sums` are
    // those of the rows above it.
    COSTSWEEP_OUT_OF_LINE CellCurve(const Parts& parts, std::size_t begin, std::size_t end,
                                    std::size_t width, Sums sums = {})
        : edges{sums.point(0)}, refunds(Costed) {
        cells.reserve((end - begin) / width + 1);
        edges.reserve((end - begin) / width + 2);
        for (std::size_t first = begin; first < end; first += width) {
            const std::size_t stop = std::min(first + width, end);
            std::int64_t negatives = 0, positives = 0;
            for (const auto& part : parts) {
                // No part has 2^32 rows, so one sum can hold both classes' counts.
                const Contiguous<std::uint64_t> pairs{
                    reinterpret_cast<const char*>(part.counts.data())};
                std::uint64_t both = 0;
                for (std::size_t i = first; i < stop; ++i) both += pairs[i];
                negatives += static_cast<std::uint32_t>(both);
                positives += static_cast<std::uint32_t>(both >> 32);
            }
            if (negatives + positives == 0) continue;
            FilledCell& cell = cells.emplace_back();
            cell.index = static_cast<Cell>(first);
            cell.rows = static_cast<std::size_t>(negatives + positives);
            cell.above = sums;
            sums.add_counts(negatives, positives);
            if constexpr (Costed) refunds.push_back(refunds.back());
            for (std::size_t i = first; (Weighted || Costed) && i < stop; ++i)
                add_sums(parts, i, sums);
            edges.emplace_back() = sums.point(0);
        }
    }

    // Returns the totals of all the rows. The curve must span the grid.
    Totals totals(const Parts& parts) const {
        CostSums cost_sums;
        for (const auto& part : parts) cost_sums.add(part.cost_sums);
        return cost_sums.complete_totals(totals_at(edges.back()));
    }

    // Returns, in order, the indices in `cells` of the cells that can change the answer.
    std::vector<std::size_t> cells_that_matter(const CurveQuery& query) const {
        return steps_that_matter(query, edges, refunds);
    }

private:
    void add_sums(const std::vector<Histogram<Weighted, Costed>>& parts, std::size_t cell,
                  Sums& sums) {
        constexpr double kRoundedUp = 1 + 1e-6;  // covers a plain sum of 2^32 terms
        for (const auto& part : parts) {
            if constexpr (Weighted)
                sums.add_weights({part.weights[2 * cell], part.weights[2 * cell + 1]});
            if constexpr (Costed) {
                sums.add_error_costs({part.error_costs[2 * cell], part.error_costs[2 * cell + 1]});
                refunds.back() += kRoundedUp * part.refunds[cell];
            }
        }
    }
};

}  // namespace costsweep
