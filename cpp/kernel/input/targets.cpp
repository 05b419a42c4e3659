#include "kernel/input/targets.hpp"

#include <cmath>
#include <limits>
#include <numeric>

#include "kernel/support/simd.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

// Writes one column's number for each negative of a tile, and the other's for each positive. The
// numbers that are not chosen need not be valid.
void read_by_class(const Column& of_negatives, const Column& of_positives, const Targets& targets,
                   std::size_t begin, const Tile& tile, TileOf<double>& out) {
    const std::size_t size = tile.size, next = begin + size;
    TileOf<double> spare;
    const Column* const columns[] = {&of_negatives, &of_positives};
    double* const numbers[] = {of_negatives.stride ? out.data() : spare.data(),
                               of_negatives.stride ? spare.data() : out.data()};
    bool all_finite = true;
    for (const int label : {kNegative, kPositive}) {
        const Column& column = *columns[label];
        all_finite &= try_reading(column, begin, column.stride ? size : 1,
                                  std::numeric_limits<double>::lowest(), numbers[label]);
        column.prefetch(next, std::min(next + size, targets.size));
    }
    const auto write = [&](auto negative, auto positive) {
        vectorized([=, labels = tile.positive.data(), to = out.data()] {
            for (std::size_t i = 0; i < size; ++i)
                to[i] = choose(labels[i], positive(i), negative(i));
        });
    };
    const auto with_numbers = [&](int label, auto use) {
        if (columns[label]->stride)
            return use([each = numbers[label]](std::size_t i) { return each[i]; });
        use([all = *numbers[label]](std::size_t) { return all; });
    };
    with_numbers(kNegative, [&](auto negative) {
        with_numbers(kPositive, [&](auto positive) { write(negative, positive); });
    });
    if (!all_finite) check_finite(column_of(out.data(), Type::f64), size);
}

// Calls visit(begin, tile, right, wrong) for every tile, with what each row costs when it is
// classified rightly and wrongly.
template <class Visit>
void read_costs(const Targets& targets, Visit visit) {
    const auto& [tp, fp, fn, tn] = targets.costs.value();
    TileOf<double> right, wrong;
    Tile tile;
    for (std::size_t begin = 0; begin < targets.size; begin += kTileRows) {
        check_stop_at(begin);
        tile.read({targets.size, targets.labels, {}, {}}, begin,
                  std::min(kTileRows, targets.size - begin));
        read_by_class(tn, tp, targets, begin, tile, right);
        read_by_class(fp, fn, targets, begin, tile, wrong);
        visit(begin, tile, right, wrong);
    }
}

}  // namespace

void Tile::read(const Targets& targets, std::size_t begin, std::size_t rows) {
    size = rows;
    read_labels(targets.labels, begin, rows, positive.data());
    if (targets.weights) {
        const double least = targets.are_increments ? std::numeric_limits<double>::lowest() : 0;
        read_numbers(*targets.weights, begin, rows, least, weight.data());
        targets.weights->prefetch(begin + rows, std::min(begin + 2 * rows, targets.size));
    }
    if (!targets.costs) return;

    read_by_class(targets.costs->tn, targets.costs->tp, targets, begin, *this, base_cost);
    read_by_class(targets.costs->fp, targets.costs->fn, targets, begin, *this, error_cost);
    vectorized([this, rows, weighted = targets.weights && !targets.are_increments] {
        std::int64_t base_bits = 0, error_bits = 0;
        for (std::size_t i = 0; i < rows; ++i) {
            error_cost[i] -= base_cost[i];
            base_bits |= bit_cast<std::int64_t>(base_cost[i]);
            error_bits |= bit_cast<std::int64_t>(error_cost[i]);
        }
        has_base_costs = base_bits != 0;
        has_refunds = error_bits < 0;
        for (std::size_t i = 0; weighted && i < rows; ++i) {
            base_cost[i] *= weight[i];
            error_cost[i] *= weight[i];
        }
    });
}

std::vector<double> read_weights(const Targets& targets) {
    auto weights = zeros_with_checks<double>(targets.size);
    read_numbers(targets.weights.value(), 0, targets.size, 0, weights.data());
    return weights;
}

bool are_counts(const std::vector<double>& weights) {
    const auto is_whole = [](double weight) { return weight == std::floor(weight); };
    return std::all_of(weights.begin(), weights.end(), is_whole) &&
           std::accumulate(weights.begin(), weights.end(), 0.0) < 0x1p53;
}

void write_error_costs(const Targets& targets, double* out) {
    read_costs(targets, [=](auto begin, const Tile& tile, const auto& right, const auto& wrong) {
        for (std::size_t i = 0; i < tile.size; ++i) out[begin + i] = wrong[i] - right[i];
    });
}

void write_decision_costs(const Targets& targets, const Labels& decisions, double* out) {
    read_costs(targets, [&](auto begin, const Tile& tile, const auto& right, const auto& wrong) {
        TileOf<std::uint8_t> flagged;
        read_labels(decisions, begin, tile.size, flagged.data());
        for (std::size_t i = 0; i < tile.size; ++i) {
            out[begin + i] = choose(flagged[i] ^ tile.positive[i], wrong[i], right[i]);
        }
    });
}

}  // namespace costsweep
