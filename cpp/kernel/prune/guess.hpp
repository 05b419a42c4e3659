// A guess, from a sample, at which scores will matter. A wrong guess costs only a second read.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <stdexcept>
#include <vector>

#include "kernel/prune/goal.hpp"
#include "kernel/prune/histogram.hpp"

namespace costsweep {

struct Guess {
    CellRange cells;
    double share;  // the share of the rows that lie in those cells
};

// Counts a sample of the rows in each cell. The sample is whole tiles at even steps, which are as
// cheap to read as any rows. Throws BadValue.
template <bool Weighted, bool Costed, class Score>
std::vector<Histogram<Weighted, Costed>> count_sample(const Grid<Score>& grid,
                                                      const Targets& targets, const Column& scores,
                                                      std::size_t step) {
    std::vector<Histogram<Weighted, Costed>> sample;
    sample.emplace_back(grid.size());
    LocatedTile<Score> tile;
    TileOf<Cell> slots;
    for (std::size_t begin = step / 2; begin + kTileRows <= targets.size; begin += step) {
        tile.read(targets, scores, grid, begin, kTileRows);
        sample[0].add(tile, targets, scores, begin + step, slots);
    }
    return sample;
}

// Guesses which cells the goal will need. Returns nothing if the rows are few, or if too many of
// them may matter. Throws BadValue.
template <class Record>
std::optional<Guess> guess_cells(const Grid<typename Record::Score>& grid, const Targets& targets,
                                 const Column& scores, const Goal& goal) {
    constexpr std::size_t kFewestRows = 1 << 15;
    constexpr double kGreatestShare = 0.4;
    if (targets.size < kFewestRows) return std::nullopt;
    const auto rows = static_cast<double>(targets.size);
    const auto tiles_a_step = static_cast<std::size_t>(std::max(8.0, std::sqrt(rows) / 48));
    const auto counted = count_sample<Record::kWeighted, Record::kCosted>(grid, targets, scores,
                                                                          tiles_a_step * kTileRows);
    const CellCurve<Record::kWeighted, Record::kCosted> sample(counted, 0, grid.size(), 1);
    const Totals totals = sample.totals(counted);
    if (!totals.has_both_classes()) return std::nullopt;

    std::vector<double> before(1);
    for (const auto& cell : sample.cells) {
        before.push_back(before.back() + static_cast<double>(cell.rows));
    }
    const double sampled = before.back();
    std::vector<std::size_t> kept;
    try {
        const StatedFor whole{sum_of(totals.weight) * rows / sampled, {}};
        kept = sample.cells_that_matter(query_for({goal.scenario, totals, whole}, goal.criterion));
    } catch (const std::domain_error&) {
        // The scenario cannot apply to the sample. If it cannot apply to all the rows either, the
        // caller reports that.
    }
    if (kept.empty()) return std::nullopt;

    // A sample of m rows misplaces a best threshold by about m^(2/3) of them. Uneven weights and
    // costs make it count for fewer.
    const double margin =
        (Record::kWeighted || Record::kCosted ? 3 : 1.5) * std::cbrt(sampled * sampled);
    const double from = before[kept.front()] - margin, to = before[kept.back() + 1] + margin;
    std::size_t first = kept.front(), last = kept.back();
    while (first > 0 && before[first] > from) --first;
    while (last + 1 < sample.cells.size() && before[last + 1] < to) ++last;
    const Guess guess{
        {from < 0 ? 0 : sample.cells[first].index,
         to > sampled ? static_cast<Cell>(grid.size() - 1) : sample.cells[last].index},
        (before[last + 1] - before[first]) / sampled};
    return guess.share <= kGreatestShare ? std::optional(guess) : std::nullopt;
}

}  // namespace costsweep
