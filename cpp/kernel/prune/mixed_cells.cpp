#include "kernel/prune/mixed_cells.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "kernel/curve/index_list.hpp"
#include "kernel/curve/table.hpp"
#include "kernel/prune/cell_runs.hpp"
#include "kernel/prune/located_tile.hpp"
#include "kernel/sort/sort_rows.hpp"
#include "kernel/support/simd.hpp"

namespace costsweep {
namespace {

constexpr std::size_t kFewestRows = 1 << 14, kSampleRows = 1024;
// The grid must stay in cache, which bounds the positives that it can keep apart.
constexpr std::size_t kCellsPerPositive = 128, kFewestCells = 1 << 12, kMostCells = 1 << 22;
constexpr double kMostPositives = kMostCells / 16;
// The greatest shares of the rows that may be positive, and in a cell with a positive.
constexpr double kRare = 0.04, kFewMixed = 0.2;

// For each chunk, the offsets of its positive rows.
using Positives = std::vector<std::vector<std::uint16_t>>;

bool positives_seem_rare(const Targets& targets) {
    constexpr std::size_t kPlaces = 128, kRowsEach = 8;
    std::uint8_t labels[kPlaces * kRowsEach];
    for (std::size_t i = 0; i < kPlaces; ++i) {
        read_labels(targets.labels, i * (targets.size / kPlaces), kRowsEach,
                    labels + i * kRowsEach);
    }
    const double share =
        std::accumulate(std::begin(labels), std::end(labels), 0.0) / std::size(labels);
    return share <= kRare && share * static_cast<double>(targets.size) <= kMostPositives;
}

Positives find_positives(const Targets& targets, std::size_t threads) {
    Positives positives(count_chunks(targets.size));
    parallel_for(positives.size(), threads, [&](std::size_t chunk, std::size_t) {
        std::uint16_t offsets[kChunkRows], *next = offsets;
        TileOf<std::uint8_t> labels;
        for_each_tile(chunk, targets.size, [&](std::size_t begin, std::size_t size) {
            read_labels(targets.labels, begin, size, labels.data());
            for (const std::size_t i : TileRows(labels, size)) {
                *next++ = static_cast<std::uint16_t>(begin % kChunkRows + i);
            }
        });
        positives[chunk].assign(offsets, next);
    });
    return positives;
}

template <class Score>
class MixedCells final : public ConfusionCurve {
    using P = Point<std::int64_t>;

public:
    MixedCells(const Targets& targets, const Column& scores, const Grid<Score>& grid, CellRuns runs,
               const Positives& positives, std::size_t reserved_rows, std::size_t threads)
        : ConfusionCurve(threads),
          targets_(targets),
          scores_(scores),
          grid_(grid),
          runs_(std::move(runs)) {
        std::vector<WorkerCounts> worker_counts(
            threads, WorkerCounts(vectorized([&] { return runs_.number_runs(); })));
        for (WorkerCounts& counts : worker_counts) {
            counts.scores.reserve(reserved_rows);
            counts.labels.reserve(reserved_rows);
        }
        parallel_for(positives.size(), threads, [&](std::size_t chunk, std::size_t worker) {
            vectorized([&] { count(chunk, positives[chunk], worker_counts[worker]); });
        });
        WorkerCounts& all = worker_counts[0];
        for (std::size_t i = 1; i < worker_counts.size(); ++i) all.take(worker_counts[i]);
        std::partial_sum(all.rows.begin(), all.rows.end(), all.rows.begin());
        std::partial_sum(all.mixed.begin(), all.mixed.end(), all.mixed.begin());
        rows_through_run_ = std::move(all.rows);
        tabulate_gains(all);
    }

    Totals totals() const override { return totals_at(table_.columns()[size_ - 1]); }
    AnyCurve points() const override { return sort_rows(targets_, scores_, threads())->points(); }

    // Returns the table of gains, which refers to this object.
    AnyCurve points_for(const CurveQuery&) const override {
        return std::make_shared<TableCurve<std::int64_t>>(table_.columns(), size_);
    }

    CurveAnswer answer(const CurveQuery& query) const override {
        CurveAnswer result = ConfusionCurve::answer(query);
        if (!result.feasible_hull.empty()) end_at_last_feasible(result.feasible_hull, query.limits);
        return result;
    }

private:
    // The rows that one thread has read. The order in which it read them changes no result.
    struct WorkerCounts {
        explicit WorkerCounts(std::size_t runs) : rows(runs), mixed(runs) {}

        void take(WorkerCounts& other) {
            for (std::size_t run = 0; run < rows.size(); ++run) {
                rows[run] += other.rows[run];
                mixed[run] += other.mixed[run];
            }
            scores.insert(scores.end(), other.scores.begin(), other.scores.end());
            labels.insert(labels.end(), other.labels.begin(), other.labels.end());
            lowest = std::min(lowest, other.lowest);
            other = WorkerCounts(0);
        }

        std::vector<std::uint32_t> rows, mixed;  // in each run, and in its mixed cell
        std::vector<Score> scores;               // of the rows in mixed cells
        std::vector<std::uint8_t> labels;
        Score lowest = std::numeric_limits<Score>::infinity();
    };

    void count(std::size_t chunk, const std::vector<std::uint16_t>& positives,
               WorkerCounts& counts) const {
        const Column scores = scores_;
        std::uint32_t* const rows = counts.rows.data();
        auto positive = positives.begin();
        TileOf<Cell> cells, runs, mixed;
        TileOf<std::uint8_t> labels{};
        Cell lowest_cell = 0;
        for_each_tile(chunk, targets_.size, [&](std::size_t begin, std::size_t size) {
            if (!grid_.locate(scores, begin, size, cells)) throw BadValue();
            runs_.find(cells, size, runs, mixed);
            for_each_row_fetching(begin + size, size, targets_.size, scores, scores,
                                  [&](std::size_t i) { ++rows[runs[i]]; });

            for (; positive != positives.end() && *positive < begin % kChunkRows + size;
                 ++positive) {
                labels[*positive % kTileRows] = 1;
            }
            const TileRows chosen(mixed, size, 1, 1);
            TileOf<Score> mixed_scores;
            TileOf<std::uint8_t> mixed_labels;
            std::size_t count = 0;
            for (const std::size_t i : chosen) {
                ++counts.mixed[runs[i]];
                mixed_scores[count] = scores.at<Score>(begin + i);
                mixed_labels[count++] = std::exchange(labels[i], 0);
            }
            counts.scores.insert(counts.scores.end(), mixed_scores.data(),
                                 mixed_scores.data() + count);
            counts.labels.insert(counts.labels.end(), mixed_labels.data(),
                                 mixed_labels.data() + count);

            Cell last = 0;
            for (std::size_t i = 0; i < size; ++i) last = std::max(last, cells[i]);
            if (last < lowest_cell) return;
            lowest_cell = last;
            for (const std::size_t i : rows_in(cells, size, {last, last})) {
                counts.lowest = std::min(counts.lowest, scores.at<Score>(begin + i) + 0);
            }
        });
    }

    // Fills the table with each point that gains positives, the point before it, and the last
    // point. The threshold of a point before a gain flags the right rows, but need not be a score.
    void tabulate_gains(const WorkerCounts& all) {
        const Column labels{reinterpret_cast<const char*>(all.labels.data()), 1, Type::u8};
        const Column scores{reinterpret_cast<const char*>(all.scores.data()), sizeof(Score),
                            scores_.type};
        const auto sorted =
            sort_rows({all.labels.size(), {labels, 1, 0}, {}, {}}, scores, threads());
        const auto positives = static_cast<std::int64_t>(sorted->totals().weight[kPositive]);
        table_ = TableStorage<std::int64_t>(2 * static_cast<std::size_t>(positives) + 2, false);
        const CurveColumns<std::int64_t> out = table_.columns();
        out.set(0, P{});
        std::size_t next = 1;
        const auto add_gains = [&](const Batch<std::int64_t>& batch) {
            const auto gains_at = [tp = batch.tp](std::size_t i) { return tp[i] != tp[i - 1]; };
            for (const std::size_t i : IndexList::where(batch.size, gains_at)) {
                const double threshold = batch.thresholds[i];
                const auto run =
                    runs_.find(grid_.cell(ordered_bits(static_cast<Score>(threshold)))).run;
                const std::int64_t unsorted = rows_through_run_[run] - all.mixed[run];
                out.set(next, {next_above(threshold), batch.tp[i - 1], batch.fp[i - 1] + unsorted});
                next += out.fp[next] != out.fp[next - 1];
                out.set(next++, {threshold, batch.tp[i], batch.fp[i] + unsorted});
            }
        };
        const auto curve = std::get<std::shared_ptr<const Curve<std::int64_t>>>(sorted->points());
        for (std::size_t i = 0; i < curve->segments(); ++i) curve->walk(i, add_gains);
        out.set(next,
                {all.lowest, positives, static_cast<std::int64_t>(targets_.size) - positives});
        size_ = next + (out.fp[next] != out.fp[next - 1]);
    }

    // Ends the feasible hull at the last feasible threshold, which may be among unsorted rows.
    void end_at_last_feasible(Hull& hull, const Limits& limits) const {
        const auto last = point_cast<std::int64_t>(hull.back());
        const CurveColumns<std::int64_t> table = table_.columns();
        const auto next =
            static_cast<std::size_t>(std::upper_bound(table.thresholds, table.thresholds + size_,
                                                      last.threshold, std::greater<>()) -
                                     table.thresholds);
        if (next == size_) return;
        std::int64_t fp = last.fp;  // the most that the limits allow before the next gain
        for (std::int64_t end = table.tp[next] == last.tp ? table.fp[next] : fp; end - fp > 1;) {
            const std::int64_t middle = (fp + end) / 2;
            (limits.violated(last.tp, middle) ? end : fp) = middle;
        }
        const auto [threshold, rows] = lowest_threshold(static_cast<std::size_t>(last.tp + fp));
        const P end{threshold, last.tp, static_cast<std::int64_t>(rows) - last.tp};
        if (end.fp == last.fp) hull.pop_back();
        hull.push_back(point_cast<double>(end));
    }

    // Returns the lowest threshold that flags at most `most` rows, and how many it flags.
    std::pair<double, std::size_t> lowest_threshold(std::size_t most) const {
        const auto& through = rows_through_run_;
        const auto run_of = [&](std::size_t rows) {
            return static_cast<std::size_t>(std::lower_bound(through.begin(), through.end(), rows) -
                                            through.begin());
        };
        const auto rows_above = [&](std::size_t run) -> std::size_t {
            return run ? through[run - 1] : 0;
        };
        // Ties may fill the run that exceeds `most`, so the last non-empty run before it is read
        // too.
        const std::size_t last = run_of(most + 1), first = run_of(rows_above(last));
        std::vector<Score> scores =
            scores_in({runs_.start_of(first), runs_.start_of(last + 1) - 1});
        if (scores.size() != through[last] - rows_above(first)) throw BadValue();

        const auto over = scores.begin() + static_cast<std::ptrdiff_t>(most - rows_above(first));
        std::nth_element(scores.begin(), over, scores.end(), std::greater<>());
        std::pair<double, std::size_t> result{kInfinity, rows_above(first)};
        for (auto score = scores.begin(); score != over; ++score) {
            if (*score > *over)
                result = {std::min<double>(result.first, *score + 0), result.second + 1};
        }
        return result;
    }

    std::vector<Score> scores_in(CellRange range) const {
        std::vector<std::vector<Score>> by_worker(threads());
        parallel_for(
            count_chunks(targets_.size), threads(), [&](std::size_t chunk, std::size_t worker) {
                TileOf<Cell> cells;
                vectorized([&] {
                    for_each_tile(chunk, targets_.size, [&](std::size_t begin, std::size_t size) {
                        if (!grid_.locate(scores_, begin, size, cells)) throw BadValue();
                        for (const std::size_t i : rows_in(cells, size, range)) {
                            by_worker[worker].push_back(scores_.at<Score>(begin + i));
                        }
                    });
                });
            });
        for (std::size_t i = 1; i < by_worker.size(); ++i) {
            by_worker[0].insert(by_worker[0].end(), by_worker[i].begin(), by_worker[i].end());
        }
        return std::move(by_worker[0]);
    }

    // Returns the next double above a finite number, which must not be -0.0.
    static double next_above(double value) {
        return bit_cast<double>(bit_cast<std::int64_t>(value) + (value < 0 ? -1 : 1));
    }

    Targets targets_;
    Column scores_;
    Grid<Score> grid_;
    CellRuns runs_;
    std::vector<std::uint32_t> rows_through_run_;
    TableStorage<std::int64_t> table_{0, false};
    std::size_t size_ = 0;
};

template <class Score>
std::shared_ptr<ConfusionCurve> if_few_are_mixed(const Targets& targets, const Column& scores,
                                                 std::size_t threads) {
    const Positives positives = find_positives(targets, threads);
    std::size_t count = 0;
    for (const auto& chunk : positives) count += chunk.size();
    const auto sample = sample_ordered_bits<Score>(scores, targets.size, kSampleRows);
    const Grid<Score> grid(sample, std::clamp(count * kCellsPerPositive, kFewestCells, kMostCells));

    CellRuns runs(grid.size());
    for (std::size_t chunk = 0; chunk < positives.size(); ++chunk) {
        for (const std::size_t offset : positives[chunk]) {
            runs.mark(grid.cell(ordered_bits(scores.at<Score>(chunk * kChunkRows + offset))));
        }
    }
    const auto mixed = std::count_if(sample.begin(), sample.end(),
                                     [&](auto bits) { return runs.find(grid.cell(bits)).marked; });
    const double share = static_cast<double>(mixed) / kSampleRows;
    if (share > kFewMixed) return nullptr;
    const auto reserved_rows =
        static_cast<std::size_t>((share + 0.03) * static_cast<double>(targets.size));
    return std::make_shared<MixedCells<Score>>(targets, scores, grid, std::move(runs), positives,
                                               reserved_rows, threads);
}

}  // namespace

std::shared_ptr<ConfusionCurve> sort_mixed_cells(const Targets& targets, const Column& scores,
                                                 std::size_t threads) {
    std::shared_ptr<ConfusionCurve> curve;
    if (!targets.weights && !targets.costs && targets.size >= kFewestRows &&
        targets.size < std::numeric_limits<std::uint32_t>::max() && positives_seem_rare(targets)) {
        const auto make =
            scores.type == Type::f32 ? if_few_are_mixed<float> : if_few_are_mixed<double>;
        curve = make(targets, scores, useful_threads(threads, targets.size));
    }
    return curve ? curve : sort_rows(targets, scores, threads);
}

}  // namespace costsweep
