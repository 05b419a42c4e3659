// Several models' rows, group by group.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "kernel/compare/standings.hpp"
#include "kernel/metrics/metric.hpp"
#include "kernel/rules/scored_rows.hpp"
#include "kernel/sort/partition.hpp"
#include "kernel/support/buffer.hpp"

namespace costsweep {

// A copy of the rows, in which each group's rows are contiguous. Any alerting rule has been applied
// to all the rows together, so a group keeps the alerts that it got among the others.
class GroupedRows {
public:
    // The models must share their rows and rule, and the values must have been checked.
    GroupedRows(const Partition& groups, const std::vector<ScoredRows>& models);

    std::size_t groups() const { return starts_.size() - 1; }

    // Returns one model's rows in one group. The result refers to this object.
    ScoredRows model_in(std::size_t group, std::size_t model) const;

    // Compares the models in one group. Returns nothing if the group has no usable weight, or if
    // the scenario cannot apply to it.
    std::optional<Standings> compare(std::size_t group, const Scenario& scenario,
                                     const Measure& measure) const;

private:
    void split_increments(const Partition& groups, const std::vector<ScoredRows>& models);

    std::vector<std::size_t> starts_;
    std::vector<Buffer<char>> storage_;
    Targets targets_;
    std::vector<Column> scores_;
    // These members are set only under an alerting rule.
    std::shared_ptr<const AlertRule> rule_;
    Labels counted_{};
    std::vector<std::size_t> rows_;                    // each row's index in the input
    std::vector<std::vector<Increments>> increments_;  // by model, and then by group
};

}  // namespace costsweep
