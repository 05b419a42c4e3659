#include "kernel/prune/pruning_index.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "kernel/prune/guess.hpp"
#include "kernel/prune/histogram.hpp"
#include "kernel/sort/sort_rows.hpp"
#include "kernel/sort/sorted_rows.hpp"

namespace costsweep {
namespace {

// Returns a grid for counting these scores, or nothing if nearly all of them fall in a handful of
// cells, since such a grid could rule out few rows.
template <class Score>
std::optional<Grid<Score>> grid_worth_counting(const Column& scores, std::size_t rows) {
    constexpr std::size_t kRowsSeen = 256, kRowsPerCell = 128, kFewest = 64, kMost = 2048,
                          kHandful = 5;
    const auto sample = sample_ordered_bits<Score>(scores, rows, std::min(rows, kRowsSeen));
    const Grid<Score> grid(sample, std::clamp(rows / kRowsPerCell, kFewest, kMost));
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

// The curve that index_rows returns. Rows are counted in parts, whose number depends on the rows
// alone and not on the threads.
template <class Record>
class PruningIndex final : public ConfusionCurve {
    using Score = typename Record::Score;
    using Sorted = SortedRows<Record>;
    using Counts = Histogram<Record::kWeighted, Record::kCosted>;

public:
    PruningIndex(const Grid<Score>& grid, const Targets& targets, const Column& scores,
                 const Goal& goal, std::size_t threads)
        : ConfusionCurve(threads),
          targets_(targets),
          scores_(scores),
          grid_(grid),
          guess_(guess_cells<Record>(grid, targets, scores, goal)),
          parts_(count_parts(targets.size)),
          set_aside_(parts_.size()) {
        if (guess_) {
            const auto rows =
                static_cast<std::size_t>(guess_->share * static_cast<double>(targets.size));
            guess_->cells =
                grid_.split(guess_->cells, std::min(rows / kRowsPerFineCell, kMostFineCells));
        }
        parallel_for(parts_.size(), threads, [&](std::size_t part, std::size_t) { count(part); });
        curve_.emplace(parts_);
    }

    Totals totals() const override { return curve_->totals; }
    AnyCurve points() const override { return sort_rows(targets_, scores_, threads())->points(); }

    bool reads_again_for(const CurveQuery& query) const override {
        if (!can_prune(query)) return true;
        const std::vector<std::size_t> kept = curve_->cells_that_matter(query);
        if (kept.empty()) return false;
        const CellRange range{curve_->cells[kept.front()].index, curve_->cells[kept.back()].index};
        for (std::size_t part = 0; part < parts_.size(); ++part) {
            if (!has_set_aside(range, part)) return true;
        }
        return false;
    }

    AnyCurve points_for(const CurveQuery& query) const override {
        if (!can_prune(query)) return points();
        const std::vector<std::size_t> kept = curve_->cells_that_matter(query);
        std::size_t survivors = 0;
        for (const std::size_t i : kept) survivors += curve_->cells[i].rows;
        // Cells are a coarse guide to crowded scores, which the full sort's bands handle better.
        if (survivors > targets_.size / 2) return points();

        auto sorted = std::make_shared<Sorted>(survivors);
        if (survivors > 0) {
            const Plan plan = lay_out(kept, *sorted);
            parallel_for(parts_.size(), useful_threads(threads(), rows_to_scan(plan)),
                         [&](std::size_t part, std::size_t) { fill(plan, part); });
            sorted->sort(threads());
        }
        return sorted;
    }

private:
    static constexpr std::size_t kRowsPerPart = 8 * kChunkRows, kMostParts = 32;
    static constexpr std::size_t kRowsPerFineCell = 64, kMostFineCells = 8192, kRowsPerBand = 4096;
    static constexpr std::uint16_t kNoBand = 0xffff;

    // One part's rows in the guessed cells.
    struct SetAside {
        Buffer<Record> rows;
        Buffer<std::uint16_t> cells;
        std::size_t size = 0;
        bool complete = false;
    };
    struct Slot {
        Record *next, *end;
    };
    struct Plan {
        CellRange range;  // no survivor lies outside it
        std::vector<std::uint16_t> band_of_cell;
        std::vector<std::vector<Slot>> slots;  // where each part writes its rows of each band
    };

    // Returns the number of parts. A power of two divides evenly among threads. No part may
    // overflow its 32-bit counts.
    static std::size_t count_parts(std::size_t rows) {
        return std::min(std::size_t{1} << bit_width(rows / kRowsPerPart), kMostParts) +
               (rows >> 31);
    }

    // Reads each tile of one part, and calls visit(tile, the row after it).
    template <class Visit>
    void read_part(std::size_t part, Visit visit) const {
        const std::size_t chunks = count_chunks(targets_.size), parts = parts_.size();
        LocatedTile<Score> tile;
        for (std::size_t chunk = chunks * part / parts; chunk < chunks * (part + 1) / parts;
             ++chunk) {
            for_each_tile(chunk, targets_.size, [&](std::size_t begin, std::size_t size) {
                tile.read(targets_, scores_, grid_, begin, size);
                visit(tile, begin + size);
            });
        }
    }

    void count(std::size_t part) {
        Counts histogram(grid_.size());
        SetAside aside;
        if (guess_) {
            const double rows = static_cast<double>(targets_.size / parts_.size() + kChunkRows);
            const auto capacity =
                static_cast<std::size_t>(1.25 * guess_->share * rows) + 2 * kTileRows;
            aside = {Buffer<Record>(capacity), Buffer<std::uint16_t>(capacity), 0, true};
        }
        read_part(part, [&](const LocatedTile<Score>& tile, std::size_t next) {
            histogram.add(tile, targets_, scores_, next);
            aside.complete = aside.complete && aside.size + tile.size <= aside.rows.size();
            if (!aside.complete) return;
            aside.size += tile.copy(guess_->cells, aside.rows.data() + aside.size,
                                    aside.cells.data() + aside.size);
        });
        parts_[part] = std::move(histogram);
        if (aside.complete) set_aside_[part] = std::move(aside);
    }

    // Plans where the surviving rows go. Each band is a run of surviving cells of one sign.
    Plan lay_out(const std::vector<std::size_t>& kept, Sorted& sorted) const {
        const auto cell = [&](std::size_t i) -> const auto& { return curve_->cells[kept[i]]; };
        const std::size_t band_rows = std::max(kRowsPerBand, sorted.rows.size() / 128);
        Plan plan{{cell(0).index, cell(kept.size() - 1).index},
                  std::vector<std::uint16_t>(grid_.size(), kNoBand),
                  std::vector<std::vector<Slot>>(parts_.size())};
        Record* next = sorted.rows.data();
        for (std::size_t begin = 0, end = 0; begin < kept.size(); begin = end) {
            auto& band = sorted.bands.emplace_back();
            band.rows = next;
            band.above = cell(begin).above;
            band.negative_scores = grid_.holds_negative_scores(cell(begin).index);
            do {
                band.size += cell(end).rows;
                plan.band_of_cell[cell(end++).index] =
                    static_cast<std::uint16_t>(sorted.bands.size() - 1);
            } while (end < kept.size() && kept[end] == kept[end - 1] + 1 && band.size < band_rows &&
                     grid_.holds_negative_scores(cell(end).index) == band.negative_scores);
            for (std::size_t part = 0; part < parts_.size(); ++part) {
                Record* const start = next;
                for (std::size_t i = begin; i < end; ++i)
                    next += parts_[part].rows_in(cell(i).index);
                plan.slots[part].push_back({start, next});
            }
        }
        return plan;
    }

    bool has_set_aside(CellRange range, std::size_t part) const {
        return set_aside_[part].complete && guess_->cells.holds(range.first) &&
               guess_->cells.holds(range.last);
    }

    std::size_t rows_to_scan(const Plan& plan) const {
        std::size_t rows = 0;
        for (std::size_t part = 0; part < parts_.size(); ++part) {
            rows += has_set_aside(plan.range, part) ? set_aside_[part].size / 4
                                                    : targets_.size / parts_.size();
        }
        return rows;
    }

    // Copies one part's survivors into their bands.
    void fill(const Plan& plan, std::size_t part) const {
        std::vector<Slot> slots = plan.slots[part];
        const auto scatter = [&, band_of_cell = plan.band_of_cell.data()](
                                 const Record* rows, const std::uint16_t* cells, std::size_t size) {
            TileOf<std::uint8_t> survives;
            for (std::size_t i = 0; i < size; ++i) survives[i] = band_of_cell[cells[i]] != kNoBand;
            for (const std::size_t i : TileRows(survives, size)) {
                Slot& slot = slots[band_of_cell[cells[i]]];
                if (slot.next == slot.end) throw BadValue();
                prefetch_for_write(reinterpret_cast<const char*>(slot.next) + 64);
                *slot.next++ = rows[i];
            }
        };
        const auto is_full = [](const Slot& slot) { return slot.next == slot.end; };
        if (has_set_aside(plan.range, part)) {
            const SetAside& aside = set_aside_[part];
            for (std::size_t i = 0; i < aside.size; i += kTileRows) {
                scatter(aside.rows.data() + i, aside.cells.data() + i,
                        std::min(kTileRows, aside.size - i));
            }
        } else if (!std::all_of(slots.begin(), slots.end(), is_full)) {
            TileOf<Record> rows;
            TileOf<std::uint16_t> cells;
            read_part(part, [&](const LocatedTile<Score>& tile, std::size_t) {
                scatter(rows.data(), cells.data(),
                        tile.copy(plan.range, rows.data(), cells.data()));
            });
        }
        if (!std::all_of(slots.begin(), slots.end(), is_full)) throw BadValue();
    }

    Targets targets_;
    Column scores_;
    Grid<Score> grid_;
    std::optional<Guess> guess_;
    std::vector<Counts> parts_;
    std::vector<SetAside> set_aside_;
    std::optional<CellCurve<Record::kWeighted, Record::kCosted>> curve_;
};

}  // namespace

std::shared_ptr<ConfusionCurve> index_rows(const Targets& targets, const Column& scores,
                                           const Goal& goal, std::size_t threads) {
    return with_record_type(targets, scores, [&](auto record) -> std::shared_ptr<ConfusionCurve> {
        using Record = decltype(record);
        const auto grid = grid_worth_counting<typename Record::Score>(scores, targets.size);
        if (!grid) return sort_rows(targets, scores, threads);
        return std::make_shared<PruningIndex<Record>>(*grid, targets, scores, goal,
                                                      useful_threads(threads, targets.size));
    });
}

}  // namespace costsweep
