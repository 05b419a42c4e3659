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

    // Adds a tile, and meanwhile prefetches the tile at row `next`, unless that is past the end.
    void add(const TileInCells& tile, const Targets& targets, const Column& scores,
             std::size_t next) {
        vectorized([&] { count(tile, targets, scores, next); });
    }

private:
    void count(const TileInCells& tile, const Targets& targets, const Column& scores,
               std::size_t next) {
        const std::size_t size = tile.size;
        if constexpr (Costed) {
            cost_sums.add(tile);
            for (std::size_t i = 0; tile.has_refunds && i < size; ++i) {
                refunds[tile.cells[i]] += tile.refund(i);
            }
        }
        if (!Weighted && !Costed && is_one_cell(tile)) return count_one_cell(tile);

        TileOf<Cell> slots;
        for (std::size_t i = 0; i < size; ++i) slots[i] = 2 * tile.cells[i] + tile.positive[i];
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

// The curve at the edges of the cells that have rows.
template <bool Weighted, bool Costed>
struct CellCurve {
    using Sums = RunningTotals<Weighted, Costed>;
    struct FilledCell {
        Cell index;
        std::size_t rows;
        Sums above;
    };

    std::vector<FilledCell> cells;
    std::vector<Point<CountOf<Weighted>>> edges;  // before each cell, and after the last
    std::vector<ByClass> refunds;                 // above each edge, with per-row costs
    Totals totals;

    COSTSWEEP_OUT_OF_LINE explicit CellCurve(const std::vector<Histogram<Weighted, Costed>>& parts)
        : edges(1), refunds(Costed) {
        const std::size_t size = parts[0].counts.size() / 2;
        cells.reserve(size);
        edges.reserve(size + 1);
        Sums sums;
        constexpr std::size_t kBlock = 64;
        for (std::size_t first = 0; first < size; first += kBlock) {
            const std::size_t block = std::min(kBlock, size - first);
            std::int64_t counts[2 * kBlock] = {};
            for (const auto& part : parts) {
                for (std::size_t i = 0; i < 2 * block; ++i) counts[i] += part.counts[2 * first + i];
            }
            for (std::size_t i = 0; i < block; ++i) {
                const std::int64_t negatives = counts[2 * i + kNegative],
                                   positives = counts[2 * i + kPositive];
                if (negatives + positives == 0) continue;
                const auto rows = static_cast<std::size_t>(negatives + positives);
                cells.push_back({static_cast<Cell>(first + i), rows, sums});
                sums.add_counts(negatives, positives);
                add_sums(parts, first + i, sums);
                edges.push_back(sums.point(0));
            }
        }
        CostSums cost_sums;
        for (const auto& part : parts) cost_sums.add(part.cost_sums);
        totals = cost_sums.complete_totals(totals_at(edges.back()));
    }

    // Returns, in order, the indices in `cells` of the cells that can change the answer.
    std::vector<std::size_t> cells_that_matter(const CurveQuery& query) const {
        return steps_that_matter(query, edges, refunds);
    }

private:
    void add_sums(const std::vector<Histogram<Weighted, Costed>>& parts, std::size_t cell,
                  Sums& sums) {
        constexpr double kRoundedUp = 1 + 1e-6;  // covers a plain sum of 2^32 terms
        if constexpr (Costed) refunds.push_back(refunds.back());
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
