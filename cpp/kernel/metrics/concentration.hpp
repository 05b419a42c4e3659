// Whether a few rows carry most of what mistakes could cost.
#pragma once

#include "kernel/input/targets.hpp"
#include "kernel/metrics/scenario.hpp"

namespace costsweep {

// Shares are of the absolute error costs of all rows.
struct Concentration {
    double share;         // that the costliest rows carry
    double excess_share;  // that they carry above the means of their classes
    bool is_constant;     // whether costs are the same throughout each class
};

// Needs per-row costs and both classes. Of rows that tie, the first count. Throws BadValue.
Concentration concentration(const Targets& targets, const ResolvedScenario& scenario,
                            double share_of_rows);

}  // namespace costsweep
