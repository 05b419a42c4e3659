#include "kernel/sort/partition.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <numeric>
#include <utility>

#include "kernel/sort/grid.hpp"
#include "kernel/support/numbers.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

// A search for each score's range among falling cuts. A grid leaves few cuts in doubt, and a binary
// search with no branches settles those, a step at a time for a whole tile, so that loads overlap.
class CutSearch {
public:
    explicit CutSearch(std::vector<double> cuts)
        : cuts_(std::move(cuts)),
          grid_(bits_of(cuts_), std::clamp<std::size_t>(8 * cuts_.size(), 64, 1 << 15)),
          cuts_above_(grid_.size() + 1) {
        for (const double cut : cuts_) ++cuts_above_[grid_.cell(ordered_bits(cut)) + 1];
        window_ = 1 << bit_width(*std::max_element(cuts_above_.begin(), cuts_above_.end()));
        std::partial_sum(cuts_above_.begin(), cuts_above_.end(), cuts_above_.begin());
        cuts_.resize(cuts_.size() + window_, kNaN);  // padding: no score is below or equal to NaN
    }

    // Writes the range of each score. The whole tile must hold finite scores, even past its rows.
    void find(const TileOf<double>& scores, TileOf<Cell>& ranges) const {
        grid_.locate(column_of(scores.data(), Type::f64), 0, kTileRows, ranges);
        const double* const cuts = cuts_.data();
        const Cell* const above = cuts_above_.data();
        for (std::size_t i = 0; i < kTileRows; ++i) ranges[i] = above[ranges[i]];
        for (Cell step = window_ / 2; step > 0; step /= 2) {
            for (std::size_t i = 0; i < kTileRows; ++i) {
                ranges[i] += step * (scores[i] < cuts[ranges[i] + step - 1]);
            }
        }
        for (std::size_t i = 0; i < kTileRows; ++i) {
            ranges[i] = 2 * ranges[i] + (scores[i] == cuts[ranges[i]]);
        }
    }

private:
    static std::vector<std::int64_t> bits_of(const std::vector<double>& cuts) {
        std::vector<std::int64_t> bits;
        for (const double cut : cuts) bits.push_back(ordered_bits(cut));
        return bits;
    }

    std::vector<double> cuts_;
    Grid<double> grid_;
    std::vector<Cell> cuts_above_;  // the number of cuts above each cell
    Cell window_;                   // a power of two that exceeds the cuts in any one cell
};

template <std::size_t Bytes>
void copy_rows(const Column column, const Buffer<std::uint32_t>& bucket_of_row,
               const std::vector<std::size_t>& sizes, char** arrays) {
    StepCounter steps;
    for (std::size_t bucket = 0; bucket < sizes.size(); ++bucket) {
        if (arrays[bucket]) prefault(arrays[bucket], sizes[bucket] * Bytes);
        steps.add(sizes[bucket]);
    }
    const std::uint32_t* const buckets = bucket_of_row.data();
    for_each_index(bucket_of_row.size(), [=](std::size_t row) {
        char* const next = arrays[buckets[row]];
        if (!next) return;
        arrays[buckets[row]] = next + Bytes;
        prefetch_for_write(next + 64);
        std::memcpy(next, column.address(row), Bytes);
    });
}

}  // namespace

Partition Partition::by_score_range(const Targets& targets, const Column& scores,
                                    std::vector<double> cuts) {
    const auto out_of_order = [](double a, double b) { return !(a > b); };
    if (std::adjacent_find(cuts.begin(), cuts.end(), out_of_order) != cuts.end()) {
        throw std::invalid_argument("the cuts must fall");
    }
    Partition partition(targets.size, 4 * cuts.size() + 2);
    const CutSearch search(std::move(cuts));
    TileOf<double> values{};
    read_tiles({targets.size, targets.labels, {}, {}}, [&](std::size_t begin, const Tile& tile) {
        read_numbers(scores, begin, tile.size, std::numeric_limits<double>::lowest(),
                     values.data());
        TileOf<Cell> ranges;
        search.find(values, ranges);
        for (std::size_t i = 0, size = tile.size; i < size; ++i) {
            partition.assign(begin + i, 2 * ranges[i] + tile.positive[i]);
        }
    });
    return partition;
}

Partition Partition::by_group(const std::int64_t* group_of_row, std::size_t rows,
                              std::uint32_t groups) {
    Partition partition(rows, groups);
    for_each_index(rows, [&](std::size_t row) {
        const std::int64_t group = group_of_row[row];
        if (group < 0 || group >= groups) throw BadValue();
        partition.assign(row, group);
    });
    return partition;
}

Partition::BucketTotals Partition::totals(const Targets& targets) const {
    std::vector<CompensatedSum<double>> weight(sizes_.size()), error_cost(sizes_.size()),
        refunds(sizes_.size());
    if (targets.weights || targets.costs) {
        read_tiles(targets, [&](std::size_t begin, const Tile& tile) {
            for (std::size_t i = 0; i < tile.size; ++i) {
                const std::uint32_t bucket = bucket_of_row_.data()[begin + i];
                if (targets.weights) weight[bucket].add(tile.weight[i]);
                if (!targets.costs) continue;
                error_cost[bucket].add(tile.error_cost[i]);
                if (tile.has_refunds) refunds[bucket].add(sum_of(tile.refund(i)));
            }
        });
    }
    BucketTotals totals;
    for (std::size_t bucket = 0; bucket < sizes_.size(); ++bucket) {
        totals.weight.push_back(targets.weights ? weight[bucket].value()
                                                : static_cast<double>(sizes_[bucket]));
        totals.error_cost.push_back(error_cost[bucket].value());
        totals.refunds.push_back(refunds[bucket].value());
    }
    return totals;
}

void Partition::scatter(const Column& column, std::vector<char*> arrays) const {
    switch (column.item_size()) {
        case 1: return copy_rows<1>(column, bucket_of_row_, sizes_, arrays.data());
        case 2: return copy_rows<2>(column, bucket_of_row_, sizes_, arrays.data());
        case 4: return copy_rows<4>(column, bucket_of_row_, sizes_, arrays.data());
        default: return copy_rows<8>(column, bucket_of_row_, sizes_, arrays.data());
    }
}

}  // namespace costsweep
