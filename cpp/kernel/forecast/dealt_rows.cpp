#include "kernel/forecast/dealt_rows.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

void add_totals(Totals& sum, const Totals& part) {
    sum.weight += part.weight;
    sum.error_cost += part.error_cost;
    sum.absolute_error_cost += part.absolute_error_cost;
    sum.base_cost += part.base_cost;
    if (part.capacity) sum.capacity = sum.capacity.value_or(0) + *part.capacity;
}

void read_values(DealtRows& rows, const ScoredRows& model) {
    Targets targets = model.counted();
    if (rows.folds->are_divided()) targets.weights.reset();
    rows.positive.reserve(targets.size);
    if (targets.weights) rows.weight.reserve(targets.size);
    if (targets.costs) rows.error_cost.reserve(targets.size);
    read_tiles(targets, [&](std::size_t begin, const Tile& tile) {
        const auto append = [&](auto& list, const auto& values) {
            list.insert(list.end(), values.data(), values.data() + tile.size);
        };
        append(rows.positive, tile.positive);
        if (targets.weights) append(rows.weight, tile.weight);
        if (!targets.costs) return;
        append(rows.error_cost, tile.error_cost);
        rows.has_refunds |= tile.has_refunds;
        if (!tile.has_base_costs) return;
        if (rows.base_cost.empty()) rows.base_cost = zeros_with_checks<double>(targets.size);
        std::copy_n(tile.base_cost.data(), tile.size, &rows.base_cost[begin]);
    });
}

// Returns each class's sum of value(row), in each fold.
template <class Value>
std::vector<ByClass> sums_by_fold(const DealtRows& rows, Value value) {
    const Folds& folds = *rows.folds;
    std::vector<double> sums(2 * folds.count());
    for (std::size_t fold = 0; fold < folds.count(); ++fold) {
        double* const own = &sums[2 * fold];
        if (folds.are_divided()) {
            folds.with_counts(fold, [&](auto held, auto) {
                for_each_index(folds.rows(), [&](std::size_t row) {
                    own[rows.positive[row]] += static_cast<double>(held(row)) * value(row);
                });
            });
        } else if (fold % kFoldsADeal == 0) {
            for_each_index(folds.rows(), [&, slots = folds.slots(fold / kFoldsADeal)](auto row) {
                own[slots[row] / 2 * 2 + rows.positive[row]] += value(row);
            });
        }
    }
    std::vector<ByClass> by_fold;
    for (std::size_t i = 0; i < sums.size(); i += 2)
        by_fold.push_back(ByClass{sums[i], sums[i + 1]});
    return by_fold;
}

std::vector<Totals> totals_by_fold(const DealtRows& rows, const ScoredRows& model) {
    std::vector<Totals> totals(rows.folds->count(), Totals{true});
    const auto fill = [&](ByClass Totals::* member, auto value) {
        const std::vector<ByClass> sums = sums_by_fold(rows, value);
        for (std::size_t fold = 0; fold < sums.size(); ++fold) totals[fold].*member = sums[fold];
    };
    const auto of = [](const std::vector<double>& values) {
        return [&values](std::size_t row) { return values.empty() ? 1 : values[row]; };
    };
    if (rows.weight.empty() && !rows.folds->are_divided() && rows.folds->clusters().empty()) {
        for (std::size_t fold = 0; fold < totals.size(); ++fold)
            totals[fold].weight = rows.folds->rows_in(fold);
    } else {
        fill(&Totals::weight, of(rows.weight));
    }
    if (!rows.error_cost.empty()) fill(&Totals::error_cost, of(rows.error_cost));
    if (!rows.base_cost.empty()) fill(&Totals::base_cost, of(rows.base_cost));
    for (Totals& each : totals) each.absolute_error_cost = each.error_cost;
    if (rows.has_refunds) {
        fill(&Totals::absolute_error_cost,
             [&](std::size_t row) { return std::abs(rows.error_cost[row]); });
    }
    if (!model.ruled) return totals;
    const std::vector<double> of_row = model.capacity_by_row();
    const std::vector<ByClass> capacity = sums_by_fold(rows, of(of_row));
    for (std::size_t fold = 0; fold < totals.size(); ++fold)
        totals[fold].capacity = sum_of(capacity[fold]);
    return totals;
}

}  // namespace

DealtRows::DealtRows(std::shared_ptr<const Folds> dealt, const ScoredRows& model,
                     const ResolvedScenario& on_all_rows)
    : folds(std::move(dealt)), scenario(on_all_rows) {
    const bool has_clusters = !folds->clusters().empty();
    if (!folds->are_dealt() || (model.ruled && !has_clusters))
        throw std::invalid_argument("these folds do not suit these rows");
    check_suits(model);
    if (has_clusters || model.targets.weights || model.targets.costs) read_values(*this, model);
    held = totals_by_fold(*this, model);
    for (std::size_t fold = 0; fold < held.size(); ++fold) {
        Totals others{true};
        const std::size_t first = fold - fold % kFoldsADeal;
        for (std::size_t other = first; other < first + kFoldsADeal; ++other) {
            if (other != fold) add_totals(others, held[other]);
        }
        const bool is_usable = others.has_both_classes() && has_usable_weight(others);
        training.push_back(is_usable ? scenario.for_resample(others) : std::nullopt);
    }
}

void DealtRows::check_suits(const ScoredRows& model) const {
    if (model.targets.size != folds->rows() ||
        (model.ruled != nullptr) != scenario.totals().capacity.has_value() ||
        model.targets.costs.has_value() != scenario.has_row_costs()) {
        throw std::invalid_argument("these are other rows");
    }
}

}  // namespace costsweep
