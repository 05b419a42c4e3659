// The cost, weighted accuracy and feasibility of each point of a table, under a scenario.
#pragma once

#include <cstddef>
#include <cstdint>
#include <variant>

#include "kernel/metrics/scenario.hpp"

namespace costsweep {

struct TableColumns {
    const ResolvedScenario& scenario;
    std::variant<CurveColumns<std::int64_t>, CurveColumns<double>> table;
    std::size_t size, threads;

    void write_costs(double* out) const;
    void write_weighted_accuracies(double* out) const;
    void write_feasible(bool* out) const;
};

}  // namespace costsweep
