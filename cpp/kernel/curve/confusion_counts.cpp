#include "kernel/curve/confusion_counts.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <vector>

#include "kernel/input/chunks.hpp"
#include "kernel/support/simd.hpp"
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
        const auto [positives, alerts, tp] = vectorized([&] {
            std::uint16_t real = 0, raised = 0, both = 0;
            for (std::size_t i = 0; i < tile.size; ++i) {
                real += tile.positive[i];
                raised += flags[i];
                both += static_cast<std::uint8_t>(tile.positive[i] & flags[i]);
            }
            return std::array<int, 3>{real, raised, both};
        });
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

// Counts the rows that are flagged by flag(chunk, first row, tile, flags), which writes a tile's
// decisions.
template <class Flag>
ConfusionCounts count_flagged(const Targets& targets, std::size_t threads, Flag flag) {
    std::vector<Sums> chunks(count_chunks(targets.size));
    threads = useful_threads(threads, targets.size);
    parallel_for(chunks.size(), threads, [&](std::size_t chunk, std::size_t) {
        Sums sums;
        Tile tile;
        TileOf<std::uint8_t> flags;
        for_each_tile(chunk, targets.size, [&](std::size_t begin, std::size_t size) {
            tile.read(targets, begin, size);
            flag(chunk, begin, tile, flags.data());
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
        sums.costs.complete_totals(
            {targets.weights.has_value(), sums.weight.all.value(), sums.error_cost.all.value()}),
        {kNaN, weight[kPositive], weight[kNegative], error_cost[kPositive], error_cost[kNegative]}};
}

}  // namespace

ConfusionCounts count_decisions(const Targets& targets, const Labels& decisions,
                                std::size_t threads) {
    return count_flagged(
        targets, threads,
        [&](std::size_t, std::size_t begin, const Tile& tile, std::uint8_t* flags) {
            read_labels(decisions, begin, tile.size, flags);
        });
}

std::vector<ConfusionCounts> count_at(const Targets& targets, const Column& scores,
                                      const std::vector<double>& thresholds, std::size_t threads) {
    // What each threshold adds to the one before. Few rows are expected to lie between the first
    // threshold and the last.
    struct Step {
        CompensatedSum<ByClass> weight, error_cost;
    };
    const std::size_t count = thresholds.size();
    std::vector<Step> steps(count_chunks(targets.size) * count);
    const auto flag = [&](std::size_t chunk, std::size_t begin, const Tile& tile,
                          std::uint8_t* flags) {
        TileOf<double> values;
        read_numbers(scores, begin, tile.size, std::numeric_limits<double>::lowest(),
                     values.data());
        const auto compare = [&](double threshold, std::uint8_t* out) {
            vectorized([=, from = values.data(), size = tile.size] {
                TileOf<std::uint8_t> reached;  // local, or possible aliasing stops the vectorizer
                for (std::size_t i = 0; i < size; ++i) reached[i] = from[i] >= threshold;
                std::copy_n(reached.begin(), size, out);
            });
        };
        compare(thresholds.at(0), flags);
        TileOf<std::uint16_t> between;
        std::size_t between_count = 0;
        TileOf<std::uint8_t> at_last;
        if (count == 1) return;
        compare(thresholds.back(), at_last.data());
        COSTSWEEP_UNROLL(8)
        for (std::size_t i = 0; i < tile.size; ++i) {
            between[between_count] = static_cast<std::uint16_t>(i);
            between_count += at_last[i] ^ flags[i];
        }
        for (std::size_t k = 0; k < between_count; ++k) {
            const std::size_t i = between[k];
            std::size_t place = 0;
            for (std::size_t left = count; left > 1; left -= left / 2) {
                place += values[i] < thresholds[place + left / 2 - 1] ? left / 2 : 0;
            }
            Step& step = steps[chunk * count + place];
            step.weight.add(for_class(tile.positive[i], targets.weights ? tile.weight[i] : 1));
            if (targets.costs) step.error_cost.add(for_class(tile.positive[i], tile.error_cost[i]));
        }
    };
    std::vector<ConfusionCounts> counts(count, count_flagged(targets, threads, flag));
    const Point<double> first = counts[0].flagged;
    Step sums;
    sums.weight.add(ByClass{first.fp, first.tp});
    sums.error_cost.add(ByClass{first.fp_cost_incurred, first.fn_cost_avoided});
    for (std::size_t place = 0; place < count; ++place) {
        for (std::size_t i = place; i < steps.size(); i += count) {
            sums.weight.add(steps[i].weight);
            sums.error_cost.add(steps[i].error_cost);
        }
        const ByClass weight = sums.weight.value(), cost = sums.error_cost.value();
        counts[place].flagged = {thresholds[place], weight[kPositive], weight[kNegative],
                                 cost[kPositive], cost[kNegative]};
    }
    return counts;
}

}  // namespace costsweep
