// How the alerts change as the threshold falls. Sorted by score and summed, they are the curve.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernel/curve/table.hpp"
#include "kernel/input/targets.hpp"
#include "kernel/sort/row_order.hpp"

namespace costsweep {

// In no particular order.
class Increments {
public:
    // What is added once the threshold reaches a score. Both amounts may be negative.
    struct Item {
        std::size_t row;
        double score, weight, error_cost;
        std::uint8_t positive;  // whether it adds to TP, or else to FP
    };

    explicit Increments(bool row_costs = false) : row_costs_(row_costs) {}

    void reserve(std::size_t items) { items_.reserve(items); }
    void add(const Item& item) {
        items_.push_back(item);
        may_fall_ |= item.weight < 0;
    }
    // A change in a row's share of an alert.
    void add(const Targets& rows, std::size_t row, double score, double share, bool positive) {
        const double weight = share * rows.weight_of(row);
        add({row, score, weight, row_costs_ ? weight * rows.error_cost_of(row, positive) : 0,
             positive});
    }

    const std::vector<Item>& items() const { return items_; }
    bool may_fall() const { return may_fall_; }

    // What each row's increments come to at this threshold. Then 1 if that is anything, and else 0.
    std::vector<double> served(double threshold, std::size_t rows) const;
    void write_alerts(double threshold, std::size_t rows, std::uint8_t* out) const;

    RowOrder order(std::size_t threads) const;

    // Counts are integers if they are said to be `whole`.
    AnyCurve points(bool whole, std::size_t threads) const;

private:
    Targets as_rows() const;
    Column column(const void* first_member, Type type) const {
        return {static_cast<const char*>(first_member), sizeof(Item), type};
    }

    std::vector<Item> items_;
    bool row_costs_, may_fall_ = false;
};

// Weights that were added and taken away again may leave their rounding behind. This clears it from
// a count that should be 0, which a limit can tell from any other.
void clear_rounding(const CurveColumns<double>& table, std::size_t size);

}  // namespace costsweep
