#include "kernel/prune/pruning_index.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "kernel/prune/guess.hpp"
#include "kernel/prune/histogram.hpp"
#include "kernel/prune/placed_rows.hpp"
#include "kernel/sort/sort_rows.hpp"
#include "kernel/sort/sorted_rows.hpp"

namespace costsweep {
namespace {

// Returns whether an index keeps every row's cell. That is cheaper than guessing which rows to set
// aside, if the cells fit in cache and a row is no more than its score and label.
bool keeps_cells(const Targets& targets) {
    constexpr std::size_t kMostRows = 4 * kChunkRows;
    return !targets.weights && !targets.costs && targets.size <= kMostRows;
}

// Returns a grid for counting these scores, or nothing if nearly all of them fall in a handful of
// cells, since such a grid could rule out few rows.
template <class Score>
std::optional<Grid<Score>> grid_worth_counting(const Targets& targets, const Column& scores) {
    constexpr std::size_t kFewestCells = 64, kHandful = 5;
    const std::size_t rows = targets.size, seen_rows = std::clamp<std::size_t>(rows / 64, 48, 256);
    const auto sample = sample_ordered_bits<Score>(scores, rows, std::min(rows, seen_rows));
    // With no guess to say where the grid must be fine, it is fine throughout.
    const std::size_t cells = keeps_cells(targets) ? std::min<std::size_t>(rows / 12, 8192)
                                                   : std::min<std::size_t>(rows / 128, 2048);
    const Grid<Score> grid(sample, std::max(cells, kFewestCells));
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
    using Cells = CellCurve<Record::kWeighted, Record::kCosted>;
    static constexpr bool kPlain = !Record::kWeighted && !Record::kCosted;

public:
    PruningIndex(const Grid<Score>& grid, const Targets& targets, const Column& scores,
                 const Goal& goal, std::size_t threads)
        : ConfusionCurve(threads),
          targets_(targets),
          scores_(scores),
          grid_(grid),
          guess_(keeps_cells(targets) ? std::nullopt
                                      : guess_cells<Record>(grid, targets, scores, goal)),
          slots_(keeps_cells(targets) ? (targets.size + kTileRows - 1) / kTileRows : 0),
          parts_(count_parts(targets.size)),
          set_aside_(parts_.size()) {
        if (guess_) {
            const auto rows =
                static_cast<std::size_t>(guess_->share * static_cast<double>(targets.size));
            guess_->cells =
                grid_.split(guess_->cells, std::min(rows / kRowsPerFineCell, kMostFineCells));
        }
        parallel_for(parts_.size(), threads, [&](std::size_t part, std::size_t) { count(part); });
        // Counts add up quickly, so a first look at blocks of cells spares most of the cells.
        block_cells_ = kPlain ? std::size_t{1} << std::max(0, bit_width(grid_.size()) / 2 - 2) : 1;
        blocks_.emplace(parts_, 0, grid_.size(), block_cells_);
        totals_ = blocks_->totals(parts_);
    }

    Totals totals() const override { return totals_; }
    AnyCurve points() const override { return sort_rows(targets_, scores_, threads())->points(); }

    bool reads_again_for(const CurveQuery& query) const override {
        if (!can_prune(query)) return true;
        const std::vector<Kept> kept = cells_that_matter(query);
        if (kept.empty() || slots_.size()) return false;
        const CellRange range{kept.front().index, kept.back().index};
        for (std::size_t part = 0; part < parts_.size(); ++part) {
            if (!has_set_aside(range, part)) return true;
        }
        return false;
    }

    AnyCurve points_for(const CurveQuery& query) const override {
        if (!can_prune(query)) return points();
        const std::vector<Kept> kept = cells_that_matter(query);
        std::size_t survivors = 0;
        for (const Kept& cell : kept) survivors += cell.rows;
        // Cells are a coarse guide to crowded scores, which the other ways handle better.
        if (survivors > targets_.size / 2)
            return place_or_sort_rows(targets_, scores_, threads())->points_for(query);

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
    struct Kept : Cells::FilledCell {
        bool follows_another;  // whether no rows lie between it and the kept cell before it
    };
    struct Room {
        Record *next, *end;
    };
    struct Plan {
        CellRange range;  // no survivor lies outside it
        std::vector<std::uint16_t> band_of_cell;
        std::vector<std::vector<Room>> rooms;  // where each part writes its rows of each band
    };

    // Returns the number of parts. A power of two divides evenly among threads. No part may
    // overflow its 32-bit counts.
    static std::size_t count_parts(std::size_t rows) {
        return std::min(std::size_t{1} << bit_width(rows / kRowsPerPart), kMostParts) +
               (rows >> 31);
    }

    // Returns, in order, the cells that can change the answer.
    std::vector<Kept> cells_that_matter(const CurveQuery& query) const {
        std::vector<std::size_t> steps = blocks_->cells_that_matter(query);
        std::optional<Cells> fine;
        if (block_cells_ > 1 && !steps.empty()) {
            const auto &first = blocks_->cells[steps.front()], &last = blocks_->cells[steps.back()];
            fine.emplace(parts_, first.index, std::min(last.index + block_cells_, grid_.size()), 1,
                         first.above);
            steps = fine->cells_that_matter(query);
        }
        std::vector<Kept> kept;
        kept.reserve(steps.size());
        for (std::size_t i = 0; i < steps.size(); ++i)
            kept.push_back(
                {(fine ? fine : blocks_)->cells[steps[i]], i && steps[i] == steps[i - 1] + 1});
        return kept;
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
            TileOf<Cell> unkept;
            histogram.add(tile, targets_, scores_, next,
                          slots_.size() ? slots_.data()[(next - 1) / kTileRows] : unkept);
            aside.complete = aside.complete && aside.size + tile.size <= aside.rows.size();
            if (!aside.complete) return;
            aside.size += tile.copy(guess_->cells, aside.rows.data() + aside.size,
                                    aside.cells.data() + aside.size);
        });
        parts_[part] = std::move(histogram);
        if (aside.complete) set_aside_[part] = std::move(aside);
    }

    // Plans where the surviving rows go. Each band is a run of surviving cells of one sign.
    Plan lay_out(const std::vector<Kept>& kept, Sorted& sorted) const {
        const std::size_t band_rows = std::max(kRowsPerBand, sorted.rows.size() / 128);
        Plan plan{{kept[0].index, kept.back().index},
                  std::vector<std::uint16_t>(grid_.size(), kNoBand),
                  std::vector<std::vector<Room>>(parts_.size())};
        Record* next = sorted.rows.data();
        for (std::size_t begin = 0, end = 0; begin < kept.size(); begin = end) {
            auto& band = sorted.bands.emplace_back();
            band.rows = next;
            band.above = kept[begin].above;
            band.negative_scores = grid_.holds_negative_scores(kept[begin].index);
            do {
                band.size += kept[end].rows;
                plan.band_of_cell[kept[end++].index] =
                    static_cast<std::uint16_t>(sorted.bands.size() - 1);
            } while (end < kept.size() && kept[end].follows_another && band.size < band_rows &&
                     grid_.holds_negative_scores(kept[end].index) == band.negative_scores);
            for (std::size_t part = 0; part < parts_.size(); ++part) {
                Record* const start = next;
                for (std::size_t i = begin; i < end; ++i)
                    next += parts_[part].rows_in(kept[i].index);
                plan.rooms[part].push_back({start, next});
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
        std::vector<Room> rooms = plan.rooms[part];
        const auto scatter = [&, band_of_cell = plan.band_of_cell.data()](
                                 const Record* rows, const std::uint16_t* cells, std::size_t size) {
            TileOf<std::uint8_t> survives;
            for (std::size_t i = 0; i < size; ++i) survives[i] = band_of_cell[cells[i]] != kNoBand;
            for (const std::size_t i : TileRows(survives, size)) {
                Room& room = rooms[band_of_cell[cells[i]]];
                if (room.next == room.end) throw BadValue();
                prefetch_for_write(reinterpret_cast<const char*>(room.next) + 64);
                *room.next++ = rows[i];
            }
        };
        const auto is_full = [](const Room& room) { return room.next == room.end; };
        if (has_set_aside(plan.range, part)) {
            const SetAside& aside = set_aside_[part];
            for (std::size_t i = 0; i < aside.size; i += kTileRows) {
                scatter(aside.rows.data() + i, aside.cells.data() + i,
                        std::min(kTileRows, aside.size - i));
            }
        } else if (slots_.size()) {
            if constexpr (kPlain) fill_from_slots(plan, rooms);
        } else if (!std::all_of(rooms.begin(), rooms.end(), is_full)) {
            TileOf<Record> rows;
            TileOf<std::uint16_t> cells;
            read_part(part, [&](const LocatedTile<Score>& tile, std::size_t) {
                scatter(rows.data(), cells.data(),
                        tile.copy(plan.range, rows.data(), cells.data()));
            });
        }
        if (!std::all_of(rooms.begin(), rooms.end(), is_full)) throw BadValue();
    }

    void fill_from_slots(const Plan& plan, std::vector<Room>& rooms) const {
        const Column scores = scores_;
        for (std::size_t begin = 0; begin < targets_.size; begin += kTileRows) {
            const TileOf<Cell>& counted = slots_.data()[begin / kTileRows];
            const TileRows inside(counted, std::min(kTileRows, targets_.size - begin),
                                  2 * plan.range.first, 2 * plan.range.last + 1);
            TileOf<std::uint16_t> kept;
            std::size_t size = 0;
            for (const std::uint16_t i : inside) {
                kept[size] = i;
                size += plan.band_of_cell[counted[i] / 2] != kNoBand;
            }
            for (std::size_t k = 0; k < size; ++k) {
                const Cell slot = counted[kept[k]];
                (rooms[plan.band_of_cell[slot / 2]].next++)->key =
                    key_of(scores.at<Score>(begin + kept[k]), slot % 2);
            }
        }
    }

    Targets targets_;
    Column scores_;
    Grid<Score> grid_;
    std::optional<Guess> guess_;
    Buffer<TileOf<Cell>> slots_;  // if it keeps the cells: where each row was counted
    std::vector<Counts> parts_;
    std::vector<SetAside> set_aside_;
    std::size_t block_cells_;
    std::optional<Cells> blocks_;
    Totals totals_;
};

}  // namespace

std::shared_ptr<ConfusionCurve> index_rows(const Targets& targets, const Column& scores,
                                           const Goal& goal, std::size_t threads) {
    return with_record_type(targets, scores, [&](auto record) -> std::shared_ptr<ConfusionCurve> {
        using Record = decltype(record);
        const auto grid = grid_worth_counting<typename Record::Score>(targets, scores);
        if (!grid) return place_or_sort_rows(targets, scores, threads);
        return std::make_shared<PruningIndex<Record>>(*grid, targets, scores, goal,
                                                      useful_threads(threads, targets.size));
    });
}

}  // namespace costsweep
