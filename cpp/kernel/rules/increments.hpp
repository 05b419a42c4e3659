// How the alerts change as the threshold falls. Sorted by score and summed, they are the curve.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernel/curve/table.hpp"
#include "kernel/input/targets.hpp"
#include "kernel/sort/row_order.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {

// The increments of one model under a rule, in no particular order.
class Increments {
public:
    // What is added once the threshold reaches a score. Both amounts may be negative.
    struct Item {
        std::size_t row;
        double score, weight, error_cost;
        std::uint8_t positive;  // whether it adds to TP, or else to FP
    };

    explicit Increments(bool row_costs = false) : row_costs_(row_costs) {}

    void reserve(std::size_t items) {
        items_.reserve(items);
        ask_for_huge_pages(items_.data(), items * sizeof(Item));
    }
    void add(const Item& item) {
        append_with_checks(items_, item);
        may_fall_ |= item.weight < 0;
    }
    // Adds a change in a row's share of an alert.
    void add(const Targets& rows, std::size_t row, double score, double share, bool positive) {
        const double weight = share * rows.weight_of(row);
        add({row, score, weight, row_costs_ ? weight * rows.error_cost_of(row, positive) : 0,
             positive});
    }

    const std::vector<Item>& items() const { return items_; }
    bool may_fall() const { return may_fall_; }

    // Returns the sum of each row's increments at this threshold: its weight that is served.
    std::vector<double> served(double threshold, std::size_t rows) const;
    // Writes 1 for each row that has any weight served at this threshold, and 0 for the others.
    void write_alerts(double threshold, std::size_t rows, std::uint8_t* out) const;

    RowOrder order(std::size_t threads) const;

    // Returns the curve of the increments. Its counts are integers if `whole` is set.
    AnyCurve points(bool whole, std::size_t threads) const;

private:
    Targets as_rows() const;
    Column column(const void* first_member, Type type) const {
        return {static_cast<const char*>(first_member), sizeof(Item), type};
    }

    std::vector<Item> items_;
    bool row_costs_, may_fall_ = false;
};

// Sets to 0 any count that is only the rounding error of weights that were added and taken away
// again. A limit can tell 0 from any other count, however small.
void clear_rounding(const CurveColumns<double>& table, std::size_t size);

}  // namespace costsweep
