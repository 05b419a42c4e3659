#include "kernel/forecast/training_curves.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <memory>
#include <stdexcept>
#include <utility>

#include "kernel/metrics/ruled_curve.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

// Writes `above` plus the sum of the terms that each threshold flags. Summing a block and then
// looking the thresholds up in it has no branch to mispredict.
template <class Term>
void write_flagged_sums(const std::vector<std::uint32_t>& flagged, Term term, double above,
                        double* out) {
    using Sum = decltype(term(0));
    constexpr std::size_t kBlock = 1024;
    Sum within[kBlock + 1];
    within[0] = 0;
    const std::uint32_t *next = flagged.data(), *const end = next + flagged.size();
    for (std::size_t begin = 0; next != end; begin += kBlock) {
        check_stop_at(begin);
        const std::size_t size = std::min(kBlock, flagged.back() - begin);
        Sum running = 0;
        COSTSWEEP_UNROLL(4)
        for (std::size_t i = 0; i < size; ++i) within[i + 1] = running += term(begin + i);
        for (; next != end && *next <= begin + size; ++next)
            *out++ = above + static_cast<double>(within[*next - begin]);
        above += static_cast<double>(running);
    }
}

// Removes the points that repeat the one before, and returns how many are left.
std::size_t drop_repeats(const CurveColumns<double>& table, std::size_t size) {
    std::size_t kept = 1;
    Point<double> last;
    for_each_index(size - 1, [&](std::size_t i) {
        const Point<double> point = table[i + 1];
        table.set(kept, point);
        kept += (point.tp != last.tp) | (point.fp != last.fp) |
                (point.fn_cost_avoided != last.fn_cost_avoided) |
                (point.fp_cost_incurred != last.fp_cost_incurred);
        last = point;
    });
    return kept;
}

}  // namespace

TrainingCurves::TrainingCurves(const DealtRows& rows, const ScoredRows& model, Thresholds kept,
                               std::optional<Window> window)
    : rows_(rows),
      training_above_(rows.folds->count()),
      has_rule_(model.ruled != nullptr),
      may_fall_(has_rule_ && model.ruled->increments.may_fall()),
      alerts_may_fall_(model.alerts_may_fall()) {
    const RowOrder order = window ? std::move(window->order.value()) : model.order();
    if (order.size > std::numeric_limits<std::uint32_t>::max())
        throw std::invalid_argument("too many increments to deal into folds");
    if (window) {
        training_above_ = std::move(window->training_above);
        rows_above_ = window->rows_above;
    }
    const Increments::Item* const items =
        has_rule_ ? model.ruled->increments.items().data() : nullptr;
    bool has_refunds = rows.has_refunds;
    for (const int label : {kNegative, kPositive}) {
        const std::vector<std::size_t>& indices = order.rows[label];
        const auto gather = [&](auto& list, auto value) {
            list = zeros_with_checks<decltype(value(0))>(indices.size());
            for_each_index(indices.size(), [&](std::size_t i) { list[i] = value(indices[i]); });
        };
        Terms& terms = classes_[label];
        gather(terms.rows,
               [=](std::size_t i) { return static_cast<std::uint32_t>(items ? items[i].row : i); });
        if (has_rule_ || !rows.weight.empty())
            gather(terms.weight,
                   [&](std::size_t i) { return items ? items[i].weight : rows.weight[i]; });
        if (rows.error_cost.empty()) continue;
        gather(terms.error_cost,
               [&](std::size_t i) { return items ? items[i].error_cost : rows.error_cost[i]; });
        has_refunds |= items && std::any_of(terms.error_cost.begin(), terms.error_cost.end(),
                                            [](double cost) { return cost < 0; });
    }
    // Where a false alarm can pay or be taken back, any threshold can be the best.
    keep_thresholds(order, may_fall_ || has_refunds ? Thresholds::all : kept);
}

void TrainingCurves::keep_thresholds(const RowOrder& order, Thresholds kept) {
    keeps_all_ = kept == Thresholds::all;
    const CurveColumns<std::int64_t> table = order.table.columns();
    const std::size_t last = order.table.size() - 1;
    const Buffer<std::uint32_t> places(last + 1);
    std::size_t count = 0;
    for_each_index(last, [&, corners = kept == Thresholds::corners](std::size_t before) {
        const std::size_t i = before + 1;
        const bool ends_a_run = i == last || table.tp[i + 1] != table.tp[i];
        places.data()[count] = static_cast<std::uint32_t>(i);
        count += keeps_all_ | (table.tp[i] != table.tp[before]) | (corners & ends_a_run);
    });
    thresholds_ = zeros_with_checks<double>(count);
    for (Terms& terms : classes_) terms.flagged = zeros_with_checks<std::uint32_t>(count);
    for_each_index(count, [&](std::size_t i) {
        const std::size_t place = places.data()[i];
        thresholds_[i] = table.thresholds[place];
        classes_[kNegative].flagged[i] = static_cast<std::uint32_t>(table.fp[place]);
        classes_[kPositive].flagged[i] = static_cast<std::uint32_t>(table.tp[place]);
    });
}

CurvePointer TrainingCurves::curve(std::size_t fold) const {
    const Totals& totals = rows_.training.at(fold).value().totals();
    const bool has_costs = rows_.scenario.has_row_costs();
    std::size_t size = thresholds_.size() + 1;
    const auto storage = std::make_shared<TableStorage<double>>(size, has_costs, may_fall_);
    const CurveColumns<double> table = storage->columns();
    table.set(0, {});
    std::copy(thresholds_.begin(), thresholds_.end(), table.thresholds + 1);
    const Point<double>& above = training_above_[fold];
    rows_.folds->with_counts(fold, [&](auto, auto training) {
        const auto write = [&](const Terms& terms, const std::vector<double>& values, double start,
                               double* out) {
            const auto count = [=, rows = terms.rows.data()](std::size_t i) {
                return training(rows[i]);
            };
            const auto value = [=, each = values.data()](std::size_t i) {
                return static_cast<double>(count(i)) * each[i];
            };
            values.empty() ? write_flagged_sums(terms.flagged, count, start, out + 1)
                           : write_flagged_sums(terms.flagged, value, start, out + 1);
        };
        const Terms &negatives = classes_[kNegative], &positives = classes_[kPositive];
        write(negatives, negatives.weight, above.fp, table.fp);
        write(positives, positives.weight, above.tp, table.tp);
        if (!has_costs) return;
        write(negatives, negatives.error_cost, above.fp_cost_incurred, table.fp_cost_incurred);
        write(positives, positives.error_cost, above.fn_cost_avoided, table.fn_cost_avoided);
    });
    if (may_fall_) clear_rounding(table, size);
    for_each_index(rows_.weight.empty() && !has_rule_ ? 0 : size, [&](std::size_t i) {
        table.tp[i] = up_to_total(table.tp[i], totals.weight[kPositive]);
        if (!has_rule_) table.fp[i] = up_to_total(table.fp[i], totals.weight[kNegative]);
    });
    if (keeps_all_) size = drop_repeats(table, size);
    const auto points = std::make_shared<TableCurve<double>>(table, size, storage);
    if (alerts_may_fall_) return ruled_curve(points, with_peak_alerts(totals, points), nullptr, 1);
    return has_rule_ ? ruled_curve(points, totals, nullptr, 1) : curve_of(points, totals, 1);
}

ByClass TrainingCurves::rows_reaching(double threshold) const {
    const auto reached = static_cast<std::size_t>(
        std::upper_bound(thresholds_.begin(), thresholds_.end(), threshold, std::greater<>()) -
        thresholds_.begin());
    if (reached == 0) return ByClass{};
    return ByClass{rows_above_[kNegative] + classes_[kNegative].flagged[reached - 1],
                   rows_above_[kPositive] + classes_[kPositive].flagged[reached - 1]};
}

}  // namespace costsweep
