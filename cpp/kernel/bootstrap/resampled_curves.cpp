#include "kernel/bootstrap/resampled_curves.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <stdexcept>
#include <utility>

#include "kernel/metrics/ruled_curve.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

std::vector<Totals> totals_by_unit(const ScoredRows& model, const SamplingUnits& units) {
    const Targets rows = model.counted();
    const std::vector<double> capacity = model.capacity_by_row();
    std::vector<Totals> totals(units.count(), Totals{true, {}, {}, {}, {}, 0.0});
    read_tiles(rows, [&](std::size_t begin, const Tile& tile) {
        for (std::size_t i = 0; i < tile.size; ++i) {
            Totals& unit_totals = totals[units.of_row(begin + i)];
            const int label = tile.positive[i];
            unit_totals.weight[label] += rows.weights ? tile.weight[i] : 1;
            *unit_totals.capacity += capacity[begin + i];
            if (!rows.costs) continue;
            unit_totals.error_cost[label] += tile.error_cost[i];
            unit_totals.absolute_error_cost[label] += std::abs(tile.error_cost[i]);
            unit_totals.base_cost[label] += tile.base_cost[i];
        }
    });
    return totals;
}

bool has_negative(const DrawnSums& sums) {
    const std::vector<double>& values = *sums.terms().values;
    return std::any_of(values.begin(), values.end(), [](double value) { return value < 0; });
}

template <class DrawCount>
Totals drawn_totals(const std::vector<Totals>& of_unit, const DrawCount* draw_counts) {
    Totals sum{true, {}, {}, {}, {}, 0.0};
    for (const Totals& unit_totals : of_unit) {
        const auto drawn = static_cast<double>(*draw_counts++);
        sum.weight += drawn * unit_totals.weight;
        sum.error_cost += drawn * unit_totals.error_cost;
        sum.absolute_error_cost += drawn * unit_totals.absolute_error_cost;
        sum.base_cost += drawn * unit_totals.base_cost;
        *sum.capacity += drawn * *unit_totals.capacity;
    }
    return sum;
}

}  // namespace

ResampledCurves::ResampledCurves(const ScoredRows& model, const RowOrder& order,
                                 const SamplingUnits& units, Thresholds kept)
    : units_(units.count()), has_row_costs_(model.targets.costs.has_value()) {
    if (order.size != (model.ruled ? model.ruled->increments.items().size() : model.targets.size)) {
        throw std::invalid_argument("these are other rows");
    }
    const double* const thresholds = order.table.columns().thresholds;
    thresholds_.reserve(order.table.size());
    for_each_index(order.table.size(),
                   [&](std::size_t i) { thresholds_.push_back(thresholds[i]); });
    for (const int label : {kNegative, kPositive}) add_class(model, order, units, label);
    if (model.ruled) {
        totals_of_unit_ = std::make_shared<std::vector<Totals>>(totals_by_unit(model, units));
        may_fall_ = model.ruled->increments.may_fall();
        alerts_may_fall_ = model.alerts_may_fall();
        // An alert that only moves to another row of its class cancels out.
        const Grouping apart{units.count(), 0, {}};
        if (may_fall_) keep(first_indices(thresholds_.size()), &apart);
    }
    keep(needed_thresholds(alerts_may_fall_ ? Thresholds::all : kept), nullptr);
}

void ResampledCurves::add_class(const ScoredRows& model, const RowOrder& order,
                                const SamplingUnits& units, int label) {
    const std::vector<std::size_t>& rows = order.rows[label];
    const Increments::Item* const items =
        model.ruled ? model.ruled->increments.items().data() : nullptr;
    const CurveColumns<std::int64_t> table = order.table.columns();
    const std::int64_t* const counts = label == kPositive ? table.tp : table.fp;
    check_stop();
    const Indices flagged(counts, counts + order.table.size());
    Indices unit_of_term = zeros_with_checks<std::uint32_t>(rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
        check_stop_at(i);
        unit_of_term[i] = units.of_row(items ? items[rows[i]].row : rows[i]);
    }
    const auto sums_of = [&](auto value_of) {
        auto values = zeros_with_checks<double>(rows.size());
        for_each_index(rows.size(), [&](std::size_t i) { values[i] = value_of(rows[i]); });
        return DrawnSums({unit_of_term, std::move(values)}, flagged);
    };
    const auto weight_of = [&](std::size_t row) {
        return items ? items[row].weight : units.weights().empty() ? 1 : units.weights()[row];
    };
    CostColumn error_cost, refunds, base_cost;
    if (has_row_costs_ && model.ruled) {
        error_cost.sums = sums_of([&](std::size_t i) { return items[i].error_cost; });
    } else if (has_row_costs_ && !rows.empty()) {
        const RowCosts& costs = *model.targets.costs;
        const Column &right = label ? costs.tp : costs.tn, &wrong = label ? costs.fn : costs.fp;
        const auto column = [&](bool varies, auto cost_of) -> CostColumn {
            if (!varies) return {cost_of(rows[0]), {}};
            return {0, sums_of([&](std::size_t row) { return weight_of(row) * cost_of(row); })};
        };
        const auto error_of = [&](std::size_t row) {
            return wrong.number(row) - right.number(row);
        };
        error_cost = column(right.stride || wrong.stride, error_of);
        base_cost = column(right.stride, [&](std::size_t row) { return right.number(row); });
        refunds = column(error_cost.sums && has_negative(*error_cost.sums),
                         [&](std::size_t row) { return std::max(-error_of(row), 0.0); });
    }
    const bool weighted = model.ruled || !units.weights().empty();
    classes_.push_back(
        {weighted ? sums_of(weight_of) : DrawnSums({std::move(unit_of_term), {}}, flagged),
         error_cost, refunds, base_cost});
}

// Returns the thresholds of the `kept` kind, leaving out those that change no sum.
Indices ResampledCurves::needed_thresholds(Thresholds kept) const {
    const CostColumn& alarms = classes_[kNegative].error_cost;
    // A false alarm with a negative cost can be the last row that the best point flags.
    if (alarms.sums ? has_negative(*alarms.sums) : alarms.constant < 0) kept = Thresholds::all;
    const auto terms_of = [&](int label) {
        const ClassSums& class_sums = classes_[static_cast<std::size_t>(label)];
        const DrawnSums& costs =
            class_sums.error_cost.sums ? *class_sums.error_cost.sums : class_sums.weight;
        return [a = class_sums.weight.flagged().data(), b = costs.flagged().data()](std::size_t i) {
            return std::size_t{a[i]} + b[i];
        };
    };
    const auto negatives = terms_of(kNegative), positives = terms_of(kPositive);
    Indices needed = zeros_with_checks<std::uint32_t>(thresholds_.size() + 1);
    std::size_t count = 1, change = 0;  // the last threshold that changed anything
    bool gained = true;
    for (std::uint32_t i = 1; i < thresholds_.size(); ++i) {
        check_stop_at(i);
        const bool gains = positives(i) != positives(change);
        if (!gains && negatives(i) == negatives(change)) continue;
        count -= !((kept == Thresholds::all) | gained | (gains & (kept == Thresholds::corners)));
        needed[count++] = i;
        change = i, gained = gains;
    }
    needed.resize(count);
    return needed;
}

ResampledCurves::ResampledCurves(const ResampledCurves& curves, const Indices& thresholds,
                                 const Grouping* cells)
    : ResampledCurves(curves) {
    keep(thresholds, cells);
}

void ResampledCurves::keep(const Indices& thresholds, const Grouping* cells) {
    const auto some = [&](const DrawnSums& sums) {
        check_stop();
        return cells ? sums.reduced(thresholds, *cells) : sums.at(thresholds);
    };
    for (ClassSums& class_sums : classes_) {
        class_sums.weight = some(class_sums.weight);
        for (CostColumn* column :
             {&class_sums.error_cost, &class_sums.refunds, &class_sums.base_cost}) {
            if (column->sums) column->sums = some(*column->sums);
        }
    }
    std::vector<double> kept;
    kept.reserve(thresholds.size());
    for_each_index(thresholds.size(),
                   [&](std::size_t i) { kept.push_back(thresholds_[thresholds[i]]); });
    thresholds_ = std::move(kept);
    if (cells) units_ = cells->cells;
}

std::uint32_t ResampledCurves::position_of(double threshold) const {
    const auto below =
        std::upper_bound(thresholds_.begin() + 1, thresholds_.end(), threshold, std::greater<>());
    return static_cast<std::uint32_t>(below - thresholds_.begin() - 1);
}

std::size_t ResampledCurves::flagged_at(std::size_t position) const {
    return std::size_t{classes_[kNegative].weight.flagged()[position]} +
           classes_[kPositive].weight.flagged()[position];
}

std::vector<DrawnSums> ResampledCurves::sums() const {
    std::vector<DrawnSums> all;
    for (const ClassSums& class_sums : classes_) {
        check_stop();
        all.push_back(class_sums.weight);
        for (const CostColumn* column :
             {&class_sums.error_cost, &class_sums.refunds, &class_sums.base_cost}) {
            if (column->sums) all.push_back(*column->sums);
        }
    }
    return all;
}

CurvePointer ResampledCurves::curve(const Draws& draws, std::vector<ByClass>* refunds) const {
    const bool weighted = classes_[kNegative].weight.terms().values.has_value();
    return std::visit(
        [&](const auto& draw_counts) {
            return weighted ? curve_with<double>(draw_counts.data(), refunds)
                            : curve_with<std::int64_t>(draw_counts.data(), refunds);
        },
        draws);
}

template <class Count, class DrawCount>
CurvePointer ResampledCurves::curve_with(const DrawCount* draw_counts,
                                         std::vector<ByClass>* refunds) const {
    const std::size_t size = thresholds_.size();
    const auto storage = std::make_shared<TableStorage<Count>>(size, has_row_costs_, may_fall_);
    CurveColumns<Count> table = storage->columns();
    double* const spare = std::exchange(table.thresholds, const_cast<double*>(thresholds_.data()));
    ByClass total_refunds{}, base_cost{};
    for (const int label : {kNegative, kPositive}) {
        const ClassSums& class_sums = classes_[static_cast<std::size_t>(label)];
        Count* const counts = label == kPositive ? table.tp : table.fp;
        class_sums.weight.write(draw_counts, counts);
        if (!has_row_costs_) continue;
        // Writes a cost column, at least from the threshold `from` on, and returns its total.
        const auto write = [&](const CostColumn& column, double* out, std::size_t from) {
            if (column.sums) column.sums->write(draw_counts, out);
            for (std::size_t i = from; !column.sums && i < size; ++i) {
                out[i] = column.constant * static_cast<double>(counts[i]);
            }
            return out[size - 1];
        };
        write(class_sums.error_cost,
              label == kPositive ? table.fn_cost_avoided : table.fp_cost_incurred, 0);
        base_cost[label] = write(class_sums.base_cost, spare, size - 1);
        if (!class_sums.refunds.sums && class_sums.refunds.constant == 0) continue;
        total_refunds[label] = write(class_sums.refunds, spare, 0);
        if (refunds) refunds->resize(size);
        for (std::size_t i = 0; refunds && i < size; ++i) (*refunds)[i][label] = spare[i];
    }
    const auto points = std::make_shared<TableCurve<Count>>(table, size, storage);
    if constexpr (std::is_floating_point_v<Count>) {
        if (may_fall_) clear_rounding(table, size);
        if (has_rule()) {
            const Totals drawn = drawn_totals(*totals_of_unit_, draw_counts);
            return ruled_curve(points, alerts_may_fall_ ? with_peak_alerts(drawn, points) : drawn,
                               nullptr, 1);
        }
    }
    Totals totals = totals_at(table[size - 1]);
    totals.absolute_error_cost = totals.error_cost + total_refunds + total_refunds;
    totals.base_cost = base_cost;
    return curve_of(points, totals, 1);
}

}  // namespace costsweep
