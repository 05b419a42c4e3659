#include "kernel/metrics/concentration.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

struct CostlyRow {
    double cost, weight;
    unsigned positive;
};

// The histogram has sixteen cells for each power of two.
constexpr std::size_t kCells = 1 << 15;
std::size_t cell_of(double cost) { return bit_cast<std::uint64_t>(cost) >> 48 & (kCells - 1); }

// Calls visit(row) with each row's error cost, before its weight, and its scaled weight.
template <class Visit>
void for_each_row(const Targets& targets, ByClass scale, Visit visit) {
    const double scales[] = {scale[kNegative], scale[kPositive]};
    TileOf<double> weights;
    weights.fill(1);
    const Targets unweighted{targets.size, targets.labels, {}, targets.costs};
    read_tiles(unweighted, [&](std::size_t begin, const Tile& tile) {
        if (targets.weights) read_numbers(*targets.weights, begin, tile.size, 0, weights.data());
        for (std::size_t i = 0; i < tile.size; ++i) {
            const unsigned positive = tile.positive[i];
            if (weights[i] > 0)
                visit(CostlyRow{tile.error_cost[i], weights[i] * scales[positive], positive});
        }
    });
}

}  // namespace

// A histogram finds the cell in which the costliest rows end, so only those rows are sorted.
Concentration concentration(const Targets& targets, const ResolvedScenario& scenario,
                            double share_of_rows) {
    std::vector<double> weight_in(kCells);
    for_each_row(targets, scenario.scale(),
                 [&](const CostlyRow& row) { weight_in[cell_of(row.cost)] += row.weight; });
    double weight_left = share_of_rows * sum_of(scenario.weight());
    std::size_t last = kCells - 1;
    for (double left = weight_left; last > 0 && (left -= weight_in[last]) > 0;) --last;

    CompensatedSum<double> top_cost;
    ByClass top_weight{};
    const auto take = [&](const CostlyRow& row) {
        const double weight = std::min(row.weight, weight_left);
        weight_left -= weight;
        top_cost.add(weight * std::abs(row.cost));
        top_weight += for_class(row.positive, weight);
    };
    std::vector<CostlyRow> in_last;
    double seen[] = {kNaN, kNaN};
    bool is_constant = true;
    for_each_row(targets, scenario.scale(), [&](const CostlyRow& row) {
        if (is_constant && row.cost != seen[row.positive]) {
            is_constant = std::isnan(seen[row.positive]);
            seen[row.positive] = row.cost;
        }
        if (cell_of(row.cost) < last) return;
        cell_of(row.cost) == last ? append_with_checks(in_last, row) : take(row);
    });
    const auto costlier = [](const CostlyRow& a, const CostlyRow& b) {
        return std::abs(a.cost) > std::abs(b.cost);
    };
    if (!std::is_sorted(in_last.begin(), in_last.end(), costlier)) {
        stable_sort_with_checks(in_last.begin(), in_last.end(), costlier);
    }
    std::for_each(in_last.begin(), in_last.end(), take);

    const Totals& totals = scenario.totals();
    const double whole = sum_of(totals.absolute_error_cost * scenario.scale());
    const double at_means = sum_of(top_weight * (totals.absolute_error_cost / totals.weight));
    return {top_cost.value() / whole, (top_cost.value() - at_means) / whole, is_constant};
}

}  // namespace costsweep
