#include "kernel/prune/pruning_index.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "kernel/prune/bounds.hpp"
#include "kernel/prune/histogram.hpp"
#include "kernel/sort/sort_rows.hpp"
#include "kernel/sort/sorted_rows.hpp"

namespace costsweep {
namespace {

template <class Score, bool Weighted>
class PruningIndex final : public ConfusionCurve {
    using Count = CountOf<Weighted>;
    using Record = Row<Score, Weighted, false>;
    using Sorted = SortedRows<Record>;

public:
    PruningIndex(const Grid<Score>& grid, const Targets& targets, const Column& scores,
                 std::size_t threads)
        : ConfusionCurve(threads),
          targets_(targets),
          scores_(scores),
          histogram_(grid, targets, scores, threads),
          edges_(1) {
        cells_.reserve(histogram_.grid.size());
        edges_.reserve(histogram_.grid.size() + 1);
        RunningTotals<Weighted, false> above;
        vectorized([&] {
            histogram_.accumulate([&](std::size_t index, std::size_t rows, const auto& through) {
                cells_.push_back({index, rows, std::exchange(above, through)});
                edges_.push_back(through.point(0));
            });
        });
    }

    Totals totals() const override { return totals_at(edges_.back()); }
    AnyCurve points() const override { return sort_rows(targets_, scores_, threads())->points(); }

    AnyCurve points_for(const CurveQuery& query) const override {
        const std::optional<Slopes> slopes = slopes_that_matter(query);
        if (!slopes) return points();
        const std::vector<bool> matters = cells_that_matter(edges_, query.limits, *slopes);
        std::size_t survivors = 0;
        for (std::size_t i = 0; i < cells_.size(); ++i) survivors += matters[i] * cells_[i].rows;
        // Cells are a coarse guide to crowded scores, which the full sort's bands handle better.
        if (survivors > targets_.size / 2) return points();

        auto sorted = std::make_shared<Sorted>(survivors);
        if (survivors > 0) {
            const Plan plan = lay_out(matters, *sorted);
            scatter(plan);
            sorted->sort(threads());
        }
        return sorted;
    }

private:
    static constexpr std::size_t kRowsPerBand = 4096;
    static constexpr std::uint16_t kNoBand = 0xffff;

    struct FilledCell {
        std::size_t index, rows;
        RunningTotals<Weighted, false> above;
    };
    struct Slot {
        Record *next, *end;
    };
    struct Plan {
        std::vector<std::uint16_t> band_of_cell;
        std::vector<std::vector<Slot>> slots;  // where each part writes its rows of each band
        Score least, greatest;                 // no survivor lies outside these
    };

    // A band is a run of surviving cells of one sign.
    Plan lay_out(const std::vector<bool>& matters, Sorted& sorted) const {
        const Grid<Score>& grid = histogram_.grid;
        const std::size_t band_rows = std::max(kRowsPerBand, sorted.rows.size() / 128);
        Plan plan{std::vector<std::uint16_t>(grid.size(), kNoBand),
                  std::vector<std::vector<Slot>>(histogram_.parts()), 0, 0};
        Record* next = sorted.rows.data();
        for (std::size_t begin = 0, end; begin < cells_.size(); begin = end) {
            end = begin + 1;
            if (!matters[begin]) continue;
            auto& band = sorted.bands.emplace_back();
            band.rows = next;
            band.size = cells_[begin].rows;
            band.above = cells_[begin].above;
            band.negative_scores = grid.holds_negative_scores(cells_[begin].index);
            while (end < cells_.size() && matters[end] && band.size < band_rows &&
                   grid.holds_negative_scores(cells_[end].index) == band.negative_scores) {
                band.size += cells_[end++].rows;
            }
            for (std::size_t i = begin; i < end; ++i) {
                plan.band_of_cell[cells_[i].index] =
                    static_cast<std::uint16_t>(sorted.bands.size() - 1);
            }
            if (sorted.bands.size() == 1) plan.greatest = grid.bounds(cells_[begin].index).second;
            plan.least = grid.bounds(cells_[end - 1].index).first;
            for (std::size_t part = 0; part < histogram_.parts(); ++part) {
                Record* const start = next;
                for (std::size_t i = begin; i < end; ++i) {
                    next += histogram_.rows_in(part, cells_[i].index);
                }
                plan.slots[part].push_back({start, next});
            }
        }
        return plan;
    }

    void scatter(const Plan& plan) const {
        parallel_for(histogram_.parts(), threads(), [&](std::size_t part, std::size_t) {
            std::vector<Slot> slots = plan.slots[part];
            Tile tile;
            vectorized([&] {
                histogram_.for_each_tile_of(part, [&](std::size_t begin, std::size_t size) {
                    if constexpr (Weighted) tile.read(targets_, begin, size);
                    scatter_tile(plan, begin, size, tile, slots.data());
                });
            });
            for (const Slot& slot : slots) {
                if (slot.next != slot.end) throw BadValue();
            }
        });
    }

    void scatter_tile(const Plan& plan, std::size_t begin, std::size_t size, const Tile& tile,
                      Slot* slots) const {
        const Column scores = scores_;
        const Grid<Score> grid = histogram_.grid;
        TileOf<std::uint16_t> indices;
        const std::size_t count =
            TileBits::between(scores, begin, size, plan.least, plan.greatest).list(indices);
        const std::size_t next_tile =
            begin + 2 * kTileRows <= targets_.size ? begin + kTileRows : 0;

        const TileBits labels = histogram_.labels(begin);
        const std::uint16_t* const band_of_cell = plan.band_of_cell.data();
        for (std::size_t listed = 0; listed < count; ++listed) {
            const std::size_t i = indices[listed];
            if (next_tile) scores.prefetch(next_tile + 8 * listed % kTileRows);
            const Score score = scores.at<Score>(begin + i);
            const std::uint16_t band = band_of_cell[grid.cell(ordered_bits(score))];
            if (band == kNoBand) continue;
            Slot& slot = slots[band];
            if (slot.next == slot.end) throw BadValue();
            Record& row = *slot.next++;
            prefetch_for_write(reinterpret_cast<const char*>(&row) + 64);
            row.key = key_of(score, labels[i]);
            if constexpr (Weighted) row.weight = tile.weight[i];
        }
    }

    Targets targets_;
    Column scores_;
    Histogram<Score, Weighted> histogram_;
    std::vector<FilledCell> cells_;    // those that have rows
    std::vector<Point<Count>> edges_;  // the point before each of them, and the last point
};

template <class Score>
std::shared_ptr<ConfusionCurve> index_scores(const Targets& targets, const Column& scores,
                                             std::size_t threads) {
    const auto grid = grid_worth_counting<Score>(scores, targets.size);
    if (!grid) return sort_rows(targets, scores, threads);
    if (targets.weights) {
        return std::make_shared<PruningIndex<Score, true>>(*grid, targets, scores, threads);
    }
    return std::make_shared<PruningIndex<Score, false>>(*grid, targets, scores, threads);
}

}  // namespace

std::shared_ptr<ConfusionCurve> index_rows(const Targets& targets, const Column& scores,
                                           std::size_t threads) {
    if (targets.costs) return sort_rows(targets, scores, threads);
    threads = useful_threads(threads, targets.size);
    return scores.type == Type::f32 ? index_scores<float>(targets, scores, threads)
                                    : index_scores<double>(targets, scores, threads);
}

}  // namespace costsweep
