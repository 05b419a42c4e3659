// One pass counts each fold's rows in the cells of a grid. The cells' edges are true points of
// every training curve, so the pruning bound applies to each of those as it does to a whole curve.
#include "kernel/forecast/window.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "kernel/input/tile_rows.hpp"
#include "kernel/prune/bounds.hpp"
#include "kernel/prune/goal.hpp"
#include "kernel/sort/grid.hpp"
#include "kernel/sort/sort_rows.hpp"
#include "kernel/support/simd.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

constexpr std::size_t kSlots = 2 * kFoldsADeal;

// One deal's sums of some value, for each slot, over the cells above each edge of the grid.
template <class Sum>
struct SlotSums {
    SlotSums() = default;

    template <class Value>
    SlotSums(const Buffer<std::uint16_t>& cell_of_row, std::size_t cells, const std::uint8_t* slots,
             Value value)
        : sums((cells + 1) * kSlots) {
        for_each_index(cell_of_row.size(),
                       [=, cell = cell_of_row.data(), out = &sums[kSlots]](std::size_t row) {
                           out[cell[row] * kSlots + slots[row]] += value(row);
                       });
        for (std::size_t i = kSlots; i < sums.size(); ++i) sums[i] += sums[i - kSlots];
    }

    // Returns the two classes' sums above an edge, over all the folds but one.
    ByClass without(std::size_t edge, std::size_t fold) const {
        Sum negatives = 0, positives = 0;
        const Sum* const slots = &sums[edge * kSlots];
        for (std::size_t other = 0; other < kFoldsADeal; ++other) {
            negatives += other == fold ? 0 : slots[2 * other + kNegative];
            positives += other == fold ? 0 : slots[2 * other + kPositive];
        }
        return ByClass{static_cast<double>(negatives), static_cast<double>(positives)};
    }

    bool is_empty(std::size_t cell) const {
        const Sum* const before = &sums[cell * kSlots];
        return std::equal(before, before + kSlots, before + kSlots);
    }

    std::vector<Sum> sums;
};

// One deal's histogram.
class DealHistogram {
public:
    DealHistogram(const DealtRows& rows, std::size_t deal, const Buffer<std::uint16_t>& cell_of_row,
                  std::size_t cells)
        : rows_(rows) {
        const std::uint8_t* const slots = rows.folds->slots(deal);
        const auto sums_of = [&](const std::vector<double>& values) {
            const auto value = [each = values.data()](std::size_t row) { return each[row]; };
            return SlotSums<double>(cell_of_row, cells, slots, value);
        };
        if (rows.weight.empty()) counts_ = {cell_of_row, cells, slots, [](auto) { return 1u; }};
        if (!rows.weight.empty()) weights_ = sums_of(rows.weight);
        if (!rows.error_cost.empty()) costs_ = sums_of(rows.error_cost);
    }

    // Returns the edges before each cell that may hold a row, and the grid's last edge.
    std::vector<std::size_t> edges(std::size_t cells) const {
        std::vector<std::size_t> edges;
        edges.reserve(cells + 1);
        for (std::size_t cell = 0; cell < cells; ++cell) {
            if (counts_.sums.empty() || !counts_.is_empty(cell)) edges.push_back(cell);
        }
        edges.push_back(cells);
        return edges;
    }

    // Returns the point of a fold's training rows at an edge.
    Point<double> training_point(std::size_t edge, std::size_t fold) const {
        const std::size_t own = fold % kFoldsADeal;
        const ByClass cost = costs_.sums.empty() ? ByClass{} : costs_.without(edge, own);
        ByClass weight =
            weights_.sums.empty() ? counts_.without(edge, own) : weights_.without(edge, own);
        for (int label = 0; !weights_.sums.empty() && label < 2; ++label)
            weight[label] =
                up_to_total(weight[label], rows_.training[fold]->totals().weight[label]);
        return {0, weight[kPositive], weight[kNegative], cost[kPositive], cost[kNegative]};
    }

    // Returns how many of all the rows are above an edge, if they have no weights.
    ByClass rows_above(std::size_t edge) const {
        return counts_.sums.empty() ? ByClass{} : counts_.without(edge, kFoldsADeal);
    }

private:
    const DealtRows& rows_;
    SlotSums<std::uint32_t> counts_;
    SlotSums<double> weights_, costs_;
};

// Returns whether some point of a curve, which is known only at `edges` places, could be unbeaten.
template <class PointAt>
bool could_match(const PruningBound& rival, std::size_t edges, PointAt point_at) {
    bool found = !rival.beats(Point<double>{});
    const auto admits = [&](std::size_t from, std::size_t to) {
        return !found && rival.admits(point_at(from), point_at(to));
    };
    for_each_admitted(0, edges - 1, admits, [&](std::size_t) { found = true; });
    return found;
}

// Writes each row's cell, and returns the number of cells. Throws BadValue.
template <class Score>
std::size_t locate_rows(const Column& scores, const Buffer<std::uint16_t>& cell_of_row) {
    constexpr std::size_t kRowsSeen = 256, kRowsPerCell = 32, kFewestCells = 64, kMostCells = 2048;
    const std::size_t rows = cell_of_row.size();
    const Grid<Score> grid(sample_ordered_bits<Score>(scores, rows, std::min(rows, kRowsSeen)),
                           std::clamp(rows / kRowsPerCell, kFewestCells, kMostCells));
    TileOf<Cell> cells;
    for (std::size_t begin = 0; begin < rows; begin += kTileRows) {
        check_stop_at(begin);
        const std::size_t size = std::min(kTileRows, rows - begin);
        scores.prefetch(begin + size, std::min(begin + 2 * size, rows));
        const bool are_finite = vectorized([&, out = cell_of_row.data() + begin] {
            if (!grid.locate(scores, begin, size, cells)) return false;
            for (std::size_t i = 0; i < size; ++i) out[i] = static_cast<std::uint16_t>(cells[i]);
            return true;
        });
        if (!are_finite) throw BadValue();
    }
    return grid.size();
}

TableStorage<std::int64_t> empty_table() {
    TableStorage<std::int64_t> table(1, false);
    table.columns().set(0, {});
    return table;
}

// Sorts the rows in a range of cells.
RowOrder order_within(const DealtRows& rows, const ScoredRows& model,
                      const Buffer<std::uint16_t>& cell_of_row, CellRange range) {
    std::vector<std::size_t> chosen;
    chosen.reserve(kTileRows);
    TileOf<Cell> cells;
    for (std::size_t begin = 0; begin < cell_of_row.size(); begin += kTileRows) {
        check_stop_at(begin);
        const std::size_t size = std::min(kTileRows, cell_of_row.size() - begin);
        vectorized([&] { std::copy_n(cell_of_row.data() + begin, size, cells.data()); });
        for (const std::size_t i : TileRows(cells, size, range.first, range.last))
            append_with_checks(chosen, begin + i);
    }
    if (chosen.empty()) return {0, {}, empty_table()};
    const Buffer<double> scores(chosen.size());
    const Buffer<std::uint8_t> labels(chosen.size());
    const bool is_narrow = model.scores.type == Type::f32;
    for_each_index(chosen.size(), [&, slots = rows.folds->slots(0)](std::size_t i) {
        const std::size_t row = chosen[i];
        scores.data()[i] = is_narrow ? model.scores.at<float>(row) : model.scores.at<double>(row);
        labels.data()[i] = slots[row] % 2;
    });
    const Targets inside{chosen.size(), {column_of(labels.data(), Type::u8), 1, 0}, {}, {}};
    RowOrder order = order_rows(inside, column_of(scores.data(), Type::f64), model.threads);
    for (auto& in_class : order.rows)
        for_each_index(in_class.size(), [&](std::size_t i) { in_class[i] = chosen[in_class[i]]; });
    return order;
}

}  // namespace

std::optional<Window> find_window(const DealtRows& rows, const ScoredRows& model,
                                  const std::vector<std::size_t>& folds,
                                  std::optional<Criterion> criterion, const Rival* rival) {
    if (model.ruled || rows.has_refunds || rows.folds->are_divided()) return std::nullopt;
    const Buffer<std::uint16_t> cell_of_row(model.targets.size);
    const std::size_t cells = model.scores.type == Type::f32
                                  ? locate_rows<float>(model.scores, cell_of_row)
                                  : locate_rows<double>(model.scores, cell_of_row);
    std::vector<std::optional<DealHistogram>> deals(rows.folds->count() / kFoldsADeal);
    Window window{};
    std::vector<std::size_t> edges;
    std::vector<Point<double>> points;
    std::size_t first = cells, last = 0;
    for (const std::size_t fold : folds) {
        auto& deal = deals[fold / kFoldsADeal];
        if (!deal) deal.emplace(rows, fold / kFoldsADeal, cell_of_row, cells);
        if (edges.empty()) edges = deal->edges(cells);
        const auto point_at = [&](std::size_t i) { return deal->training_point(edges[i], fold); };
        if (rival && !could_match(*rival->in(fold), edges.size(), point_at)) continue;
        window.folds.push_back(fold);
        points.resize(edges.size());
        for (std::size_t i = 0; i < edges.size(); ++i) points[i] = point_at(i);
        const auto steps =
            steps_that_matter(query_for(*rows.training[fold], criterion), points, {});
        if (steps.empty()) continue;
        first = std::min(first, edges[steps.front()]);
        last = std::max(last, edges[steps.back()]);
    }
    if (window.folds.empty()) return window;
    first = std::min(first, last);  // if no cell matters, any will do
    const CellRange range{static_cast<Cell>(first), static_cast<Cell>(last)};
    window.order = order_within(rows, model, cell_of_row, range);
    window.training_above.resize(rows.folds->count());
    for (const std::size_t fold : window.folds) {
        const DealHistogram& deal = *deals[fold / kFoldsADeal];
        window.training_above[fold] = deal.training_point(first, fold);
        window.rows_above = deal.rows_above(first);
    }
    return window;
}

}  // namespace costsweep
