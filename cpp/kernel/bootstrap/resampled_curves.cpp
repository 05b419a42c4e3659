#include "kernel/bootstrap/resampled_curves.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernel/metrics/budgeted_curve.hpp"

namespace costsweep {
namespace {

// Each row's costs each time that it is drawn.
struct DrawnCosts {
    std::vector<double> error, base;

    DrawnCosts(Targets targets, const SamplingUnits& units) {
        if (!targets.costs) return;
        if (units.weights().empty()) targets.weights.reset();
        read_tiles(targets, [&](std::size_t, const Tile& tile) {
            error.insert(error.end(), tile.error_cost.data(), tile.error_cost.data() + tile.size);
            base.insert(base.end(), tile.base_cost.data(), tile.base_cost.data() + tile.size);
        });
    }
};

std::vector<double> gather(const std::vector<double>& values,
                           const std::vector<std::size_t>& rows) {
    std::vector<double> gathered(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) gathered[i] = values.at(rows[i]);
    return gathered;
}

}  // namespace

ResampledCurves::ResampledCurves(const Targets& targets, const RowOrder& order,
                                 const SamplingUnits& units, bool every_threshold,
                                 const double* shares)
    : units_(units.count()) {
    DrawnCosts costs(targets, units);
    std::vector<double> each_draw = units.weights();
    if (shares) {
        each_draw.resize(targets.size, 1);
        for (std::size_t row = 0; row < targets.size; ++row) each_draw[row] *= shares[row];
        for (std::size_t row = 0; row < costs.error.size(); ++row) costs.error[row] *= shares[row];
    }
    if (targets.costs) {  // a false alarm that pays can be the last row of the best point
        const auto& negatives = order.rows[kNegative];
        every_threshold |= std::any_of(negatives.begin(), negatives.end(),
                                       [&](std::size_t row) { return costs.error.at(row) < 0; });
    }
    const CurveColumns<std::int64_t> table = order.table.columns();
    std::vector<std::uint32_t> flagged[2];
    for (std::size_t i = 0, last = order.table.size() - 1; i <= last; ++i) {
        if (!every_threshold && 0 < i && i < last && table.tp[i - 1] == table.tp[i + 1]) continue;
        thresholds_.push_back(table.thresholds[i]);
        flagged[kNegative].push_back(static_cast<std::uint32_t>(table.fp[i]));
        flagged[kPositive].push_back(static_cast<std::uint32_t>(table.tp[i]));
    }
    for (const int label : {kNegative, kPositive}) {
        const std::vector<std::size_t>& rows = order.rows[label];
        std::vector<std::uint32_t> unit_of_row(rows.size());
        for (std::size_t i = 0; i < rows.size(); ++i) unit_of_row[i] = units.of_row(rows[i]);
        std::optional<std::vector<double>> weights;
        if (!each_draw.empty()) weights = gather(each_draw, rows);
        ClassSums sums{{unit_of_row, std::move(weights), flagged[label]}, {}, {}, {}};
        if (targets.costs) {
            const std::vector<std::uint32_t> everybody{flagged[label].back()};
            std::vector<double> error = gather(costs.error, rows);
            sums.error_cost.emplace(unit_of_row, error, flagged[label]);
            for (double& cost : error) cost = std::abs(cost);
            sums.absolute_error_cost.emplace(unit_of_row, std::move(error), everybody);
            sums.base_cost.emplace(unit_of_row, gather(costs.base, rows), everybody);
        }
        classes_.push_back(std::move(sums));
    }
}

ResampledCurves::ResampledCurves(const ResampledCurves& curves,
                                 const std::vector<std::uint32_t>& thresholds, const Cells& cells)
    : units_(cells.count()) {
    for (const std::uint32_t i : thresholds) thresholds_.push_back(curves.thresholds_[i]);
    for (const int label : {kNegative, kPositive}) {
        classes_.push_back({cells.sums_of({curves.rows(label), thresholds}), {}, {}, {}});
    }
}

void ResampledCurves::apply(const Budget& budget, const double* shares, const Targets& targets,
                            const RowOrder& order, const SamplingUnits& units,
                            bool every_threshold) {
    served_ = std::make_shared<ResampledCurves>(targets, order, units, every_threshold, shares);
    std::vector<std::uint32_t> unit_of_period(budget.capacities().size());
    for (const std::uint32_t row : units.present_rows()) {
        unit_of_period[budget.period_of(row)] = units.of_row(row);
    }
    const std::vector<std::uint32_t> all{static_cast<std::uint32_t>(unit_of_period.size())};
    capacity_.emplace(std::move(unit_of_period), budget.capacities(), all);
}

std::shared_ptr<ConfusionCurve> ResampledCurves::curve(const Draws& draws) const {
    const bool weighted = classes_[kNegative].weight.has_values();
    return std::visit(
        [&](const auto& times) {
            auto whole = weighted ? curve_with<double>(times.data())
                                  : curve_with<std::int64_t>(times.data());
            if (!served_) return whole;
            Totals totals = whole->totals();
            totals.capacity = capacity_->total(times.data());
            return within_budget(served_->curve(draws), totals, std::move(whole));
        },
        draws);
}

template <class Count, class Times>
std::shared_ptr<ConfusionCurve> ResampledCurves::curve_with(const Times* times) const {
    const ClassSums &negatives = classes_[kNegative], &positives = classes_[kPositive];
    const bool row_costs = has_row_costs();
    const auto storage = std::make_shared<TableStorage<Count>>(thresholds_.size(), row_costs);
    CurveColumns<Count> table = storage->columns();
    table.thresholds = const_cast<double*>(thresholds_.data());  // shared, and only read
    negatives.weight.write(times, table.fp);
    positives.weight.write(times, table.tp);
    if (row_costs) {
        negatives.error_cost->write(times, table.fp_cost_incurred);
        positives.error_cost->write(times, table.fn_cost_avoided);
    }
    Totals totals = totals_at(table[thresholds_.size() - 1]);
    if (row_costs) {
        totals.absolute_error_cost = ByClass{negatives.absolute_error_cost->total(times),
                                             positives.absolute_error_cost->total(times)};
        totals.base_cost =
            ByClass{negatives.base_cost->total(times), positives.base_cost->total(times)};
    }
    return curve_of(std::make_shared<TableCurve<Count>>(table, thresholds_.size(), storage), totals,
                    1);
}

}  // namespace costsweep
