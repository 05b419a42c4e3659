#include "kernel/compare/groups.hpp"

#include <stdexcept>
#include <utility>

#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

template <class Visit>
void for_each_column(Targets& targets, Visit visit) {
    visit(targets.labels.column);
    if (targets.weights) visit(*targets.weights);
    if (!targets.costs) return;
    auto& [tp, fp, fn, tn] = *targets.costs;
    for (Column* cost : {&tp, &fp, &fn, &tn}) visit(*cost);
}

}  // namespace

GroupedRows::GroupedRows(const Partition& groups, const std::vector<ScoredRows>& models)
    : starts_{0}, targets_(models.at(0).targets) {
    for (const std::size_t size : groups.sizes()) starts_.push_back(starts_.back() + size);
    const auto copy = [&](Column& column) {
        if (column.stride == 0) return;
        const std::size_t bytes = column.item_size();
        char* const data = storage_.emplace_back(targets_.size * bytes).data();
        std::vector<char*> arrays;
        for (std::size_t i = 0; i < this->groups(); ++i)
            arrays.push_back(data + starts_[i] * bytes);
        groups.scatter(column, arrays);
        column = {data, static_cast<std::ptrdiff_t>(bytes), column.type};
    };
    for_each_column(targets_, copy);
    for (const ScoredRows& model : models) copy(scores_.emplace_back(model.scores));
    if (!models[0].ruled) return;
    rule_ = models[0].ruled->rule;
    counted_ = models[0].ruled->counted;
    copy(counted_.column);
    split_increments(groups, models);
}

void GroupedRows::split_increments(const Partition& groups, const std::vector<ScoredRows>& models) {
    std::vector<std::size_t> sizes(this->groups());
    auto index_in_group = zeros_with_checks<std::size_t>(targets_.size);
    rows_ = zeros_with_checks<std::size_t>(targets_.size);
    StepCounter steps;
    for (std::size_t row = 0; row < targets_.size; ++row) {
        steps.add();
        index_in_group[row] = sizes[groups.bucket_of(row)]++;
        rows_[starts_[groups.bucket_of(row)] + index_in_group[row]] = row;
    }
    for (const ScoredRows& model : models) {
        auto& by_group =
            increments_.emplace_back(sizes.size(), Increments(targets_.costs.has_value()));
        for (Increments::Item item : model.ruled->increments.items()) {
            steps.add();
            const std::size_t row = std::exchange(item.row, index_in_group[item.row]);
            by_group[groups.bucket_of(row)].add(item);
        }
    }
}

ScoredRows GroupedRows::model_in(std::size_t group, std::size_t model) const {
    const std::size_t first = starts_.at(group), end = starts_.at(group + 1);
    const auto skip = [=](Column& x) { x.data = x.address(first); };
    ScoredRows part{targets_, scores_.at(model), 1, nullptr, nullptr};
    part.targets.size = end - first;
    for_each_column(part.targets, skip);
    skip(part.scores);
    if (!rule_) return part;

    const auto ruled =
        std::make_shared<RuledRows>(RuledRows{rule_,
                                              {rows_.data() + first, rows_.data() + end},
                                              counted_,
                                              {},
                                              increments_[model][group]});
    skip(ruled->counted.column);
    part.ruled = ruled;
    ruled->totals = count_totals(part.counted(), 1);
    CompensatedSum<double> capacity;
    for (const double places : part.capacity_by_row()) capacity.add(places);
    ruled->totals.capacity = capacity.value();
    return part;
}

std::optional<Standings> GroupedRows::compare(std::size_t group, const Scenario& scenario,
                                              const Measure& measure) const {
    std::optional<Standings> standings;
    for (std::size_t i = 0; i < scores_.size(); ++i) {
        check_stop();
        const ScoredRows model = model_in(group, i);
        const CurvePointer curve = model.curve();
        if (!has_usable_weight(curve->totals())) return std::nullopt;
        std::optional<ResolvedScenario> resolved;
        try {
            resolved.emplace(scenario, curve->totals());
        } catch (const std::domain_error&) {
            return std::nullopt;
        }
        if (!standings) standings.emplace(*resolved);
        standings->add(measure.value(curve, *resolved), *curve, model.scores, model.targets.size);
    }
    return standings;
}

}  // namespace costsweep
