// The same comparison within each group of rows.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "kernel/compare/standings.hpp"
#include "kernel/metrics/metric.hpp"
#include "kernel/sort/partition.hpp"
#include "kernel/support/buffer.hpp"

namespace costsweep {

// A copy of the rows, in which each group's stand together. Their values must have been checked.
class GroupedRows {
public:
    GroupedRows(const Partition& groups, const Targets& targets, const std::vector<Column>& scores);

    std::size_t groups() const { return starts_.size() - 1; }

    // Nothing if the group weighs nothing, or if the scenario cannot apply to it.
    std::optional<Standings> compare(std::size_t group, const Scenario& scenario,
                                     const Measure& measure) const;

private:
    std::vector<std::size_t> starts_;
    std::vector<Buffer<char>> storage_;
    Targets targets_;
    std::vector<Column> scores_;
};

}  // namespace costsweep
