#include "kernel/rules/increments.hpp"

#include <memory>

#include "kernel/sort/sort_rows.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {

Targets Increments::as_rows() const {
    const Item* const first = items_.data();
    Targets rows{items_.size(),
                 {column(&first->positive, Type::u8), 1, 0},
                 column(&first->weight, Type::f64),
                 {},
                 true};
    const Column cost = column(&first->error_cost, Type::f64);
    if (row_costs_) rows.costs = {kZeros, cost, cost, kZeros};
    return rows;
}

std::vector<double> Increments::served(double threshold, std::size_t rows) const {
    auto weights = zeros_with_checks<double>(rows);
    for_each_index(items_.size(), [&](std::size_t i) {
        if (items_[i].score >= threshold) weights[items_[i].row] += items_[i].weight;
    });
    return weights;
}

void Increments::write_alerts(double threshold, std::size_t rows, std::uint8_t* out) const {
    for (const double weight : served(threshold, rows)) *out++ = weight > 0;
}

RowOrder Increments::order(std::size_t threads) const {
    if (items_.empty()) return order_rows({0, {kZeros, 1, 0}, {}, {}}, {"", 0, Type::f64}, threads);
    return order_rows({items_.size(), as_rows().labels, {}, {}},
                      column(&items_[0].score, Type::f64), threads);
}

AnyCurve Increments::points(bool whole, std::size_t threads) const {
    std::shared_ptr<const Curve<double>> sums;
    if (!items_.empty()) {
        sums = std::get<1>(
            sort_rows(as_rows(), column(&items_[0].score, Type::f64), threads)->points());
    }
    const std::size_t size = sums ? sums->size() : 1;
    const auto table_of = [&](auto zero) {
        const auto table =
            std::make_shared<TableStorage<decltype(zero)>>(size, row_costs_, may_fall_);
        sums ? tabulate(*sums, table->columns(), threads) : table->columns().set(0, {});
        return table;
    };
    if (whole) return points_of(table_of(std::int64_t{}));
    const auto table = table_of(double{});
    if (may_fall_) clear_rounding(table->columns(), size);
    return points_of(table);
}

void clear_rounding(const CurveColumns<double>& table, std::size_t size) {
    for (std::size_t i = 0; i < size; ++i) {
        const double rounding = kTolerance * (table.tp[i] + table.fp[i]);
        if (table.tp[i] < rounding) table.tp[i] = 0;
        if (table.fp[i] < rounding) table.fp[i] = 0;
    }
}

}  // namespace costsweep
