#include "kernel/input/targets.hpp"

#include <cmath>
#include <limits>
#include <numeric>

namespace costsweep {
namespace {

// What each row of a tile costs when it is classified rightly and wrongly, for either label.
class TileCosts {
public:
    TileCosts(const RowCosts& costs, std::size_t begin, std::size_t rows) {
        constexpr double kLeast = std::numeric_limits<double>::lowest();
        read_numbers(costs.tn, begin, rows, kLeast, right_[kNegative].data());
        read_numbers(costs.tp, begin, rows, kLeast, right_[kPositive].data());
        read_numbers(costs.fp, begin, rows, kLeast, wrong_[kNegative].data());
        read_numbers(costs.fn, begin, rows, kLeast, wrong_[kPositive].data());
    }

    double right(std::size_t i, unsigned label) const { return right_[label][i]; }
    double wrong(std::size_t i, unsigned label) const { return wrong_[label][i]; }
    double error(std::size_t i, unsigned label) const { return wrong(i, label) - right(i, label); }

private:
    TileOf<double> right_[2], wrong_[2];
};

// Calls visit(begin, size, costs, labels) for every tile.
template <class Visit>
void read_costs(const Targets& targets, Visit visit) {
    TileOf<std::uint8_t> labels;
    for (std::size_t begin = 0; begin < targets.size; begin += kTileRows) {
        const std::size_t size = std::min(kTileRows, targets.size - begin);
        read_labels(targets.labels, begin, size, labels.data());
        visit(begin, size, TileCosts(targets.costs.value(), begin, size), labels);
    }
}

}  // namespace

void Tile::read(const Targets& targets, std::size_t begin, std::size_t rows) {
    size = rows;
    read_labels(targets.labels, begin, rows, positive.data());
    if (targets.weights) {
        read_numbers(*targets.weights, begin, rows, 0, weight.data());
    } else if (targets.costs) {
        std::fill_n(weight.begin(), rows, 1.0);
    }
    if (!targets.costs) return;

    const TileCosts costs(*targets.costs, begin, rows);
    for (std::size_t i = 0; i < rows; ++i) {
        base_cost[i] = weight[i] * costs.right(i, positive[i]);
        error_cost[i] = weight[i] * costs.error(i, positive[i]);
    }
}

std::vector<double> read_weights(const Targets& targets) {
    std::vector<double> weights(targets.size);
    read_numbers(targets.weights.value(), 0, targets.size, 0, weights.data());
    return weights;
}

bool are_counts(const std::vector<double>& weights) {
    const auto is_whole = [](double weight) { return weight == std::floor(weight); };
    return std::all_of(weights.begin(), weights.end(), is_whole) &&
           std::accumulate(weights.begin(), weights.end(), 0.0) < 0x1p53;
}

void write_error_costs(const Targets& targets, double* out) {
    read_costs(targets, [=](auto begin, auto size, const TileCosts& costs, const auto& labels) {
        for (std::size_t i = 0; i < size; ++i) out[begin + i] = costs.error(i, labels[i]);
    });
}

void write_decision_costs(const Targets& targets, const Labels& decisions, double* out) {
    read_costs(targets, [&](auto begin, auto size, const TileCosts& costs, const auto& labels) {
        TileOf<std::uint8_t> flagged;
        read_labels(decisions, begin, size, flagged.data());
        for (std::size_t i = 0; i < size; ++i) {
            const unsigned label = labels[i];
            out[begin + i] = flagged[i] == label ? costs.right(i, label) : costs.wrong(i, label);
        }
    });
}

}  // namespace costsweep
