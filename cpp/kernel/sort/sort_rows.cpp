#include "kernel/sort/sort_rows.hpp"

#include <utility>
#include <vector>

#include "kernel/input/chunks.hpp"
#include "kernel/sort/bands.hpp"
#include "kernel/sort/sorted_rows.hpp"
#include "kernel/support/buffer.hpp"
#include "kernel/support/simd.hpp"
#include "kernel/support/stop.hpp"
#include "kernel/support/threads.hpp"

namespace costsweep {
namespace {

// Which band each row is in, and how many rows each chunk sends to each band.
struct BandCounts {
    Buffer<BandIndex> band_of_row;
    std::vector<PerBand> chunks;
};

template <class Score>
BandCounts count_bands(const Bands<Score>& bands, const Column& scores, std::size_t rows,
                       std::size_t threads) {
    BandCounts counted{Buffer<BandIndex>(rows), std::vector<PerBand>(count_chunks(rows))};
    parallel_for(counted.chunks.size(), threads, [&](std::size_t chunk, std::size_t) {
        PerBand& counts = counted.chunks[chunk];
        for_each_tile(chunk, rows, [&](std::size_t begin, std::size_t size) {
            BandIndex* const tile_bands = counted.band_of_row.data() + begin;
            if (!vectorized(
                    [&] { return bands.locate(scores, begin, size, tile_bands, counts); })) {
                throw BadValue();
            }
        });
    });
    return counted;
}

// Gives each band its share of the rows, and turns the chunks' counts into write positions.
template <class Score, class Sorted>
void lay_out(const Bands<Score>& bands, BandCounts& counted, Sorted& sorted) {
    sorted.bands.resize(bands.size());
    std::size_t next = 0;
    for (std::size_t b = 0; b < bands.size(); ++b) {
        const std::size_t begin = next;
        for (PerBand& chunk : counted.chunks) next += std::exchange(chunk[b], next);
        sorted.bands[b].rows = sorted.rows.data() + begin;
        sorted.bands[b].size = next - begin;
        sorted.bands[b].negative_scores = bands.holds_negative_scores(b);
    }
}

template <class Score>
void write_keys(const Column scores, std::size_t begin, const Tile& tile, Key<Score>* out) {
    vectorized([=, size = tile.size, positive = tile.positive.data()] {
        scores.scan<Score>(
            begin, size, [=](std::size_t i, Score score) { out[i] = key_of(score, positive[i]); });
    });
}

template <class Record>
void scatter_tile(const Targets& targets, const Column scores, std::size_t begin, const Tile& tile,
                  std::size_t bands, const BandIndex* band_of_row, PerBand& positions,
                  Record* rows) {
    using Score = typename Record::Score;
    TileOf<Key<Score>> keys;
    const std::size_t size = tile.size;
    write_keys<Score>(scores, begin, tile, keys.data());
    const auto copy = [&](std::size_t i, Record& row) {
        row.key = keys[i];
        if constexpr (Record::kWeighted) row.weight = tile.weight[i];
        if constexpr (Record::kCosted) row.error_cost = tile.error_cost[i];
        if constexpr (Record::kIndexed) {
            row.index = targets.weights && tile.weight[i] == 0 ? Record::kAbsent : begin + i;
        }
    };
    if (bands == 2) {
        // Two positions fit in registers, where no row waits for the one before it.
        std::size_t first = positions[0], second = positions[1];
        for (std::size_t i = 0; i < size; ++i) {
            const std::size_t band = band_of_row[i];
            copy(i, rows[first ^ ((first ^ second) & (0 - band))]);
            first += 1 - band;
            second += band;
        }
        positions[0] = first;
        positions[1] = second;
        return;
    }
    for_each_row_fetching(begin + size, size, targets.size, targets.labels.column, scores,
                          [&](std::size_t i) {
                              auto& row = rows[positions[band_of_row[i]]++];
                              prefetch_for_write(reinterpret_cast<const char*>(&row) + 64);
                              copy(i, row);
                          });
}

// Copies each row into its band. Rows keep their order there, whatever the number of threads.
template <class Record>
CostSums scatter(const Targets& targets, const Column& scores, SortedRows<Record>& sorted,
                 std::size_t threads) {
    const Bands<typename Record::Score> bands(scores, targets.size);
    BandCounts counted = count_bands(bands, scores, targets.size, threads);
    lay_out(bands, counted, sorted);

    std::vector<CostSums> chunk_sums(Record::kCosted ? counted.chunks.size() : 0);
    parallel_for(counted.chunks.size(), threads, [&](std::size_t chunk, std::size_t) {
        Tile tile;
        for_each_tile(chunk, targets.size, [&](std::size_t begin, std::size_t size) {
            tile.read(targets, begin, size);
            if constexpr (Record::kCosted) chunk_sums[chunk].add(tile);
            scatter_tile(targets, scores, begin, tile, bands.size(),
                         counted.band_of_row.data() + begin, counted.chunks[chunk],
                         sorted.rows.data());
        });
    });
    CostSums sums;
    for (const CostSums& chunk : chunk_sums) sums.add(chunk);
    return sums;
}

template <class Record>
std::pair<std::shared_ptr<SortedRows<Record>>, Totals> sort_records(const Targets& targets,
                                                                    const Column& scores,
                                                                    std::size_t threads,
                                                                    const Point<double>& above) {
    auto sorted = std::make_shared<SortedRows<Record>>(targets.size);
    const CostSums sums = scatter(targets, scores, *sorted, useful_threads(threads, targets.size));
    sorted->sort(threads);
    auto& bands = sorted->bands;
    bands[0].above = typename SortedBand<Record>::Totals(above);
    for (std::size_t b = 1; b < bands.size(); ++b) bands[b].above = bands[b - 1].through();
    const Totals totals = sums.complete_totals(totals_at(bands.back().through().point(0)));
    return {std::move(sorted), totals};
}

template <class Score>
RowOrder order_scores(const Targets& targets, const Column& scores, std::size_t threads) {
    const auto [sorted, totals] = sort_records<IndexedRow<Score>>(targets, scores, threads, {});
    RowOrder order{targets.size, {}, TableStorage<std::int64_t>(sorted->size(), false)};
    tabulate(*sorted, order.table.columns(), threads);
    std::size_t* next[2];
    for (const int label : {kNegative, kPositive}) {
        order.rows[label] =
            zeros_with_checks<std::size_t>(static_cast<std::size_t>(totals.weight[label]));
        next[label] = order.rows[label].data();
    }
    for (const auto& band : sorted->bands) {
        check_stop();
        for (const auto* row = band.rows; row < band.rows + band.size; ++row) {
            *next[label_of(row->key)]++ = row->index;
        }
    }
    return order;
}

}  // namespace

std::shared_ptr<ConfusionCurve> sort_rows(const Targets& targets, const Column& scores,
                                          std::size_t threads, const Point<double>& above) {
    return with_record_type(targets, scores, [&](auto record) {
        auto [sorted, totals] = sort_records<decltype(record)>(targets, scores, threads, above);
        return curve_of(std::move(sorted), totals, threads);
    });
}

void RowOrder::write_placements(std::int64_t* out) const {
    const std::int64_t *const tp = table.columns().tp, *const fp = table.columns().fp;
    const std::int64_t negatives = fp[table.size() - 1];
    const std::size_t *negative = rows[kNegative].data(), *positive = rows[kPositive].data();
    StepCounter steps;
    const auto place = [&](std::size_t row, std::int64_t placement) {
        steps.add();
        out[row] = placement;
    };
    for (std::size_t i = 1; i < table.size(); ++i) {
        for (auto row = fp[i - 1]; row < fp[i]; ++row) place(negative[row], tp[i - 1] + tp[i]);
        for (auto row = tp[i - 1]; row < tp[i]; ++row) {
            place(positive[row], 2 * negatives - fp[i - 1] - fp[i]);
        }
    }
}

void sort_by_key(IndexedRow<double>* rows, std::size_t size, Buffer<IndexedRow<double>>& scratch) {
    radix_sort(rows, size, scratch);
}

RowOrder order_rows(const Targets& targets, const Column& scores, std::size_t threads) {
    Targets without_costs = targets;
    without_costs.costs.reset();
    return scores.type == Type::f32 ? order_scores<float>(without_costs, scores, threads)
                                    : order_scores<double>(without_costs, scores, threads);
}

}  // namespace costsweep
