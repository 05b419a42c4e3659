#include "kernel/curve/confusion_counts.hpp"

#include <vector>

#include "kernel/input/chunks.hpp"
#include "kernel/support/threads.hpp"

namespace costsweep {
namespace {

// A quantity summed over all rows and over the flagged ones.
struct FlaggedSum {
    CompensatedSum<ByClass> all, flagged;

    void add(const Tile& tile, const TileOf<std::uint8_t>& flags, const TileOf<double>& values) {
        FlaggedSum sums = *this;  // a local copy stays in registers
        for (std::size_t i = 0; i < tile.size; ++i) {
            const ByClass value = for_class(tile.positive[i], values[i]);
            sums.all.add(value);
            sums.flagged.add(value * static_cast<double>(flags[i]));
        }
        *this = sums;
    }
    void count(const Tile& tile, const TileOf<std::uint8_t>& flags) {
        int positives = 0, alerts = 0, tp = 0;
        for (std::size_t i = 0; i < tile.size; ++i) {
            positives += tile.positive[i];
            alerts += flags[i];
            tp += tile.positive[i] & flags[i];
        }
        all.add(ByClass{static_cast<double>(tile.size) - positives, 1.0 * positives});
        flagged.add(ByClass{1.0 * (alerts - tp), 1.0 * tp});
    }
    void add(const FlaggedSum& other) {
        all.add(other.all);
        flagged.add(other.flagged);
    }
};

struct Sums {
    FlaggedSum weight, error_cost;
    CostSums costs;
};

}  // namespace

ConfusionCounts count_decisions(const Targets& targets, const Labels& decisions,
                                std::size_t threads) {
    std::vector<Sums> chunks(count_chunks(targets.size));
    threads = useful_threads(threads, targets.size);
    parallel_for(chunks.size(), threads, [&](std::size_t chunk, std::size_t) {
        Sums sums;
        Tile tile;
        TileOf<std::uint8_t> flags;
        for_each_tile(chunk, targets.size, [&](std::size_t begin, std::size_t size) {
            tile.read(targets, begin, size);
            read_labels(decisions, begin, size, flags.data());
            if (targets.weights) {
                sums.weight.add(tile, flags, tile.weight);
            } else {
                sums.weight.count(tile, flags);
            }
            if (targets.costs) {
                sums.error_cost.add(tile, flags, tile.error_cost);
                sums.costs.add(tile);
            }
        });
        chunks[chunk] = sums;
    });

    Sums sums;
    for (const Sums& chunk : chunks) {
        sums.weight.add(chunk.weight);
        sums.error_cost.add(chunk.error_cost);
        sums.costs.add(chunk.costs);
    }
    const ByClass weight = sums.weight.flagged.value(),
                  error_cost = sums.error_cost.flagged.value();
    return {
        sums.costs.completing(
            {targets.weights.has_value(), sums.weight.all.value(), sums.error_cost.all.value()}),
        {kNaN, weight[kPositive], weight[kNegative], error_cost[kPositive], error_cost[kNegative]}};
}

}  // namespace costsweep
