#include "kernel/bootstrap/cost_spread.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernel/support/simd.hpp"

namespace costsweep {
namespace {

// Returns how far one more draw of each unit would move the total cost.
std::vector<double> influence_of(const ScoredRows& model, double threshold,
                                 const SamplingUnits& units, const ResolvedScenario& scenario) {
    // Under a rule, the increments add to the cost of flagging nobody.
    const Targets targets = model.counted();
    std::vector<std::uint8_t> flagged(targets.size);
    if (!model.ruled) model.write_alerts(threshold, flagged.data());
    std::vector<double> costs(targets.size);
    write_decision_costs(targets, {column_of(flagged.data(), Type::u8), 1, 0}, costs.data());
    if (model.ruled) {
        for (const Increments::Item& item : model.ruled->increments.items()) {
            if (item.score < threshold) continue;
            costs[item.row] +=
                (item.positive ? -1 : 1) * item.error_cost / targets.weight_of(item.row);
        }
    }
    std::vector<std::uint8_t> labels(targets.size);
    ByClass totals{};
    read_tiles(targets, [&](std::size_t begin, const Tile& tile) {
        for (std::size_t i = 0; i < tile.size; ++i) {
            labels[begin + i] = tile.positive[i];
            totals[tile.positive[i]] += costs[begin + i] * (targets.weights ? tile.weight[i] : 1);
        }
    });
    // Under a prevalence each class keeps its share, whichever rows are drawn.
    const ByClass weight = scenario.totals().weight, scale = scenario.scale();
    const double overall = sum_of(totals) / sum_of(weight);
    const ByClass mean = scenario.has_prevalence() ? totals / weight : ByClass{overall, overall};
    std::vector<double> influence(units.count());
    for (const std::uint32_t row : units.present_rows()) {
        const double excess = (costs[row] - mean[labels[row]]) * scale[labels[row]];
        influence[units.of_row(row)] +=
            units.weights().empty() ? excess : excess * units.weights()[row];
    }
    return influence;
}

}  // namespace

CostSpread::CostSpread(const ScoredRows& model, double threshold, const SamplingUnits& units,
                       const ResolvedScenario& scenario)
    : influence_(influence_of(model, threshold, units, scenario)),
      threshold_(threshold),
      draws_(static_cast<double>(units.draws())) {
    double greatest = 0;
    for (const double value : influence_) greatest = std::max(greatest, std::abs(value));
    // A power of two keeps squares finite, and rounds nothing.
    const double scale =
        greatest != 0 ? std::ldexp(1.0, -std::max(std::ilogb(greatest), -1000)) : 1;
    for (double& value : influence_) value *= scale;
    const std::vector<std::uint8_t> once(influence_.size(), 1);
    original_error_ = units.copies().empty() ? standard_error(once.data())
                                             : standard_error(units.copies().data());
}

CostSpread::CostSpread(const CostSpread& spread, const Grouping& cells)
    : influence_(cells.represented_cell.empty() ? spread.influence_
                                                : std::vector<double>(cells.cells)),
      threshold_(spread.threshold_),
      draws_(spread.draws_),
      original_error_(spread.original_error_) {
    for (std::size_t unit = 0; unit < cells.represented_cell.size(); ++unit) {
        const std::uint32_t cell = cells.represented_cell[unit];
        if (cell != Grouping::kNone) influence_[cell] = spread.influence_[unit];
    }
}

double CostSpread::relative_error(const Draws& draws) const {
    const auto error = [&](const auto& draw_counts) { return standard_error(draw_counts.data()); };
    return original_error_ != 0 ? std::visit(error, draws) / original_error_ : 0;
}

template <class DrawCount>
double CostSpread::standard_error(const DrawCount* draw_counts) const {
    constexpr std::size_t kLanes = 8;
    double sums[kLanes] = {}, of_squares[kLanes] = {};
    vectorized([&, values = influence_.data(), size = influence_.size()] {
        double first[kLanes] = {}, second[kLanes] = {};
        const auto add = [&](std::size_t lane, std::size_t i) {
            const double term = static_cast<double>(draw_counts[i]) * values[i];
            first[lane] += term;
            second[lane] += term * values[i];
        };
        std::size_t i = 0;
        for (; i + kLanes <= size; i += kLanes) {
            for (std::size_t lane = 0; lane < kLanes; ++lane) add(lane, i + lane);
        }
        for (; i < size; ++i) add(0, i);
        std::copy_n(first, kLanes, sums);
        std::copy_n(second, kLanes, of_squares);
    });
    const double total = std::accumulate(sums, sums + kLanes, 0.0);
    const double squares = std::accumulate(of_squares, of_squares + kLanes, 0.0);
    const double scatter = squares - total * total / draws_;
    return scatter > 1e-9 * squares ? std::sqrt(scatter) : 0;  // less is only rounding
}

std::array<ClassShares, 2> class_shares(const ScoredRows& model, const SamplingUnits& units,
                                        const Totals& totals) {
    const Targets targets = model.counted();
    const bool has_copies = !units.copies().empty();
    std::array<ClassShares, 2> classes;
    std::vector<std::array<double, 2>> of_unit(units.are_rows() ? 0 : units.count());
    const auto add = [](ClassShares::Shares& shares, double part, double whole, double copies) {
        const double share = whole > 0 ? part / whole : 0, of_a_copy = share / copies;
        shares.squares += share * of_a_copy;
        shares.greatest = std::max(shares.greatest, of_a_copy);
    };
    read_tiles(targets, [&](std::size_t begin, const Tile& tile) {
        for (std::size_t i = 0; i < tile.size; ++i) {
            const double weight = targets.weights ? tile.weight[i] : 1;
            if (weight == 0) continue;
            const std::uint8_t label = tile.positive[i];
            const double copies = has_copies ? weight : 1;
            ClassShares& of_class = classes[label];
            of_class.rows += copies;
            add(of_class.weight, weight, totals.weight[label], copies);
            if (targets.costs) {
                add(of_class.error_cost, std::abs(tile.error_cost[i]),
                    totals.absolute_error_cost[label], copies);
            }
            if (!of_unit.empty()) of_unit[units.of_row(begin + i)][label] += weight;
        }
    });
    for (std::uint8_t label = 0; label < 2; ++label) {
        ClassShares::Shares of_units;
        for (const auto& weights : of_unit) add(of_units, weights[label], totals.weight[label], 1);
        classes[label].unit_squares = (of_unit.empty() ? classes[label].weight : of_units).squares;
    }
    return classes;
}

}  // namespace costsweep
