// The inputs other than the scores: labels, weights and per-row costs.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "kernel/input/column.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {

struct RowCosts {
    Column tp, fp, fn, tn;
};

struct Targets {
    std::size_t size;
    Labels labels;
    std::optional<Column> weights;
    std::optional<RowCosts> costs;
    // Whether the rows are an alerting rule's increments. Their weights may be negative, and their
    // costs are already multiplied by the weights.
    bool are_increments = false;

    // These accessors suit a few scattered rows, whose values have already been checked.
    bool is_positive(std::size_t row) const { return labels.column.number(row) == labels.positive; }
    double weight_of(std::size_t row) const { return weights ? weights->number(row) : 1; }
    // Returns what a mistake would add to the row's cost if it were of this class, before its
    // weight is applied. Needs per-row costs.
    double error_cost_of(std::size_t row, bool positive) const {
        return positive ? costs->fn.number(row) - costs->tp.number(row)
                        : costs->fp.number(row) - costs->tn.number(row);
    }
};

// A tile of rows in the kernel's own types. Costs are already multiplied by the weight.
struct Tile {
    std::size_t size;
    TileOf<std::uint8_t> positive;
    TileOf<double> weight;      // filled if there are weights
    TileOf<double> base_cost;   // what the row costs when it is classified rightly
    TileOf<double> error_cost;  // what a mistake adds: C_FN for a positive, C_FP for a negative
    bool has_base_costs, has_refunds;  // set with costs; false means that all are 0

    // Returns the row's refund in the lane of its class. A refund is what a mistake would gain: the
    // magnitude of a negative error cost, and otherwise 0.
    ByClass refund(std::size_t i) const {
        return for_class(positive[i], std::max(-error_cost[i], 0.0));
    }

    void read(const Targets& targets, std::size_t begin, std::size_t rows);
};

// Calls visit(begin, tile) for every tile, in order. Throws BadValue.
template <class Visit>
void read_tiles(const Targets& targets, Visit visit) {
    Tile tile;
    for (std::size_t begin = 0; begin < targets.size; begin += kTileRows) {
        check_stop_at(begin);
        tile.read(targets, begin, std::min(kTileRows, targets.size - begin));
        visit(begin, tile);
    }
}

// Returns a copy of the weights, which must be present. Throws BadValue.
std::vector<double> read_weights(const Targets& targets);

// Returns whether weights can be counts of rows: all are whole, and their sum is exact.
bool are_counts(const std::vector<double>& weights);

// Writes what a mistake on each row adds to its cost, before its weight is applied. Needs per-row
// costs. Throws BadValue.
void write_error_costs(const Targets& targets, double* out);
// Writes what each row costs under these decisions, before its weight is applied. Needs per-row
// costs. Throws BadValue.
void write_decision_costs(const Targets& targets, const Labels& decisions, double* out);

}  // namespace costsweep
