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

// One deal's sums of some value, by cell and then by slot.
template <class Sum>
struct SlotSums {
    SlotSums() = default;

    template <class Value>
    SlotSums(const Buffer<std::uint16_t>& cell_of_row, std::size_t cells, const std::uint8_t* slots,
             Value value)
        : sums(cells * kSlots) {
        for_each_index(cell_of_row.size(),
                       [=, cell = cell_of_row.data(), out = sums.data()](std::size_t row) {
                           out[cell[row] * kSlots + slots[row]] += value(row);
                       });
    }

    // Returns the sums of the two classes in a cell, over all the folds but one.
    ByClass without(std::size_t cell, std::size_t fold) const {
        Sum negatives = 0, positives = 0;
        const Sum* const slots = &sums[cell * kSlots];
        for (std::size_t other = 0; other < kFoldsADeal; ++other) {
            negatives += other == fold ? 0 : slots[2 * other + kNegative];
            positives += other == fold ? 0 : slots[2 * other + kPositive];
        }
        return ByClass{static_cast<double>(negatives), static_cast<double>(positives)};
    }

    std::vector<Sum> sums;
};

// One deal's histogram.
class DealHistogram {
public:
    DealHistogram(const DealtRows& rows, std::size_t deal, const Buffer<std::uint16_t>& cell_of_row,
                  std::size_t cells) {
        const std::uint8_t* const slots = rows.folds->slots(deal);
        const auto sums_of = [&](const std::vector<double>& values) {
            const auto value = [each = values.data()](std::size_t row) { return each[row]; };
            return SlotSums<double>(cell_of_row, cells, slots, value);
        };
        if (rows.weight.empty()) counts_ = {cell_of_row, cells, slots, [](auto) { return 1u; }};
        if (!rows.weight.empty()) weights_ = sums_of(rows.weight);
        if (!rows.error_cost.empty()) costs_ = sums_of(rows.error_cost);
        for (std::size_t cell = 0; cell < cells; ++cell) {
            if (sum_of(weight_in(cell, kFoldsADeal)) > 0) filled.push_back(cell);
        }
    }

    // Writes the points before each filled cell and after the last, without one fold. A fold of
    // kFoldsADeal leaves none out.
    void write_edges(std::size_t fold, std::vector<Point<double>>& edges) const {
        edges.resize(filled.size() + 1);
        ByClass weight{}, cost{};
        for (std::size_t i = 0; i < filled.size(); ++i) {
            weight += weight_in(filled[i], fold);
            if (!costs_.sums.empty()) cost += costs_.without(filled[i], fold);
            edges[i + 1] = {0, weight[kPositive], weight[kNegative], cost[kPositive],
                            cost[kNegative]};
        }
    }

    std::vector<std::size_t> filled;  // the cells with any weight, which are the same in every deal

private:
    ByClass weight_in(std::size_t cell, std::size_t fold) const {
        return counts_.sums.empty() ? weights_.without(cell, fold) : counts_.without(cell, fold);
    }

    SlotSums<std::uint32_t> counts_;
    SlotSums<double> weights_, costs_;
};

// Writes each row's cell, and returns the number of cells. Throws BadValue.
template <class Score>
std::size_t locate_rows(const Column& scores, const Buffer<std::uint16_t>& cell_of_row) {
    constexpr std::size_t kRowsSeen = 256, kRowsPerCell = 64, kFewestCells = 64, kMostCells = 2048;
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

// Sorts the rows in a range of cells.
RowOrder order_within(const DealtRows& rows, const ScoredRows& model,
                      const Buffer<std::uint16_t>& cell_of_row, CellRange range) {
    std::vector<std::size_t> chosen;
    TileOf<Cell> cells;
    for (std::size_t begin = 0; begin < cell_of_row.size(); begin += kTileRows) {
        check_stop_at(begin);
        const std::size_t size = std::min(kTileRows, cell_of_row.size() - begin);
        vectorized([&] { std::copy_n(cell_of_row.data() + begin, size, cells.data()); });
        for (const std::size_t i : TileRows(cells, size, range.first, range.last))
            append_with_checks(chosen, begin + i);
    }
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
                                  std::optional<Criterion> criterion) {
    if (model.ruled || rows.has_refunds || rows.folds->are_divided()) return std::nullopt;
    const Buffer<std::uint16_t> cell_of_row(model.targets.size);
    const std::size_t cells = model.scores.type == Type::f32
                                  ? locate_rows<float>(model.scores, cell_of_row)
                                  : locate_rows<double>(model.scores, cell_of_row);
    std::vector<std::optional<DealHistogram>> deals(rows.folds->count() / kFoldsADeal);
    std::vector<std::vector<Point<double>>> edges(rows.folds->count());
    const DealHistogram* histogram = nullptr;
    std::size_t first = cells, last = 0;
    for (const std::size_t fold : folds) {
        if (!rows.training[fold]) continue;
        auto& deal = deals[fold / kFoldsADeal];
        histogram = deal ? &*deal : &deal.emplace(rows, fold / kFoldsADeal, cell_of_row, cells);
        histogram->write_edges(fold % kFoldsADeal, edges[fold]);
        const ByClass totals = rows.training[fold]->totals().weight;
        for (Point<double>& edge : edges[fold]) {
            edge.tp = up_to_total(edge.tp, totals[kPositive]);
            edge.fp = up_to_total(edge.fp, totals[kNegative]);
        }
        const auto steps =
            steps_that_matter(query_for(*rows.training[fold], criterion), edges[fold], {});
        if (steps.empty()) continue;
        first = std::min(first, steps.front());
        last = std::max(last, steps.back());
    }
    if (!histogram) return std::nullopt;
    first = std::min(first, last);  // if no cell matters, any will do
    const CellRange range{static_cast<Cell>(histogram->filled[first]),
                          static_cast<Cell>(histogram->filled[last])};
    Window window{order_within(rows, model, cell_of_row, range), {}, {}};
    for (const auto& each : edges)
        window.training_above.push_back(each.empty() ? Point<double>{} : each[first]);
    histogram->write_edges(kFoldsADeal, edges[0]);
    window.all_above = edges[0][first];
    return window;
}

}  // namespace costsweep
