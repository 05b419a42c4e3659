#include "kernel/compare/groups.hpp"

#include <stdexcept>

#include "kernel/sort/sort_rows.hpp"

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

GroupedRows::GroupedRows(const Partition& groups, const Targets& targets,
                         const std::vector<Column>& scores)
    : starts_{0}, targets_(targets), scores_(scores) {
    for (const std::size_t size : groups.sizes()) starts_.push_back(starts_.back() + size);
    const auto copy = [&](Column& column) {
        if (column.stride == 0) return;
        const std::size_t bytes = column.item_size();
        char* const data = storage_.emplace_back(targets.size * bytes).data();
        std::vector<char*> arrays;
        for (std::size_t i = 0; i < this->groups(); ++i)
            arrays.push_back(data + starts_[i] * bytes);
        groups.scatter(column, arrays);
        column = {data, static_cast<std::ptrdiff_t>(bytes), column.type};
    };
    for_each_column(targets_, copy);
    for (Column& column : scores_) copy(column);
}

std::optional<Standings> GroupedRows::compare(std::size_t group, const Scenario& scenario,
                                              const Measure& measure) const {
    const auto skip = [first = starts_.at(group)](Column& x) { x.data = x.address(first); };
    Targets targets = targets_;
    targets.size = starts_.at(group + 1) - starts_[group];
    for_each_column(targets, skip);
    std::optional<Standings> standings;
    for (Column scores : scores_) {
        skip(scores);
        const auto curve = sort_rows(targets, scores, 1);
        if (!has_usable_weight(curve->totals())) return std::nullopt;
        std::optional<ResolvedScenario> resolved;
        try {
            resolved.emplace(scenario, curve->totals());
        } catch (const std::domain_error&) {
            return std::nullopt;
        }
        if (!standings) standings.emplace(*resolved);
        standings->add(measure.value(curve, *resolved), *curve, scores, targets.size);
    }
    return standings;
}

}  // namespace costsweep
