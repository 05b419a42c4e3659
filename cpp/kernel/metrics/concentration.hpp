// A measure of whether a few rows carry most of what mistakes could cost.
#pragma once

#include "kernel/input/targets.hpp"
#include "kernel/metrics/scenario.hpp"

namespace costsweep {

// The costliest rows' shares of the absolute error costs of all rows.
struct Concentration {
    double share;         // all that they carry
    double excess_share;  // what they carry above the means of their classes
    bool is_constant;     // whether costs are the same throughout each class
};

// Measures the costliest `share_of_rows` of the rows. Among rows of equal cost, the first are
// taken. Needs per-row costs and both classes. Throws BadValue.
Concentration concentration(const Targets& targets, const ResolvedScenario& scenario,
                            double share_of_rows);

}  // namespace costsweep
