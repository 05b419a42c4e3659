// What a curve will be asked, as far as that is known before its rows are read.
#pragma once

#include <optional>

#include "kernel/metrics/measures.hpp"

namespace costsweep {

struct Goal {
    Scenario scenario;
    std::optional<Criterion> criterion;  // the best point by this criterion, or else Partial VOROS
};

// Needs both classes.
inline CurveQuery query_for(const ResolvedScenario& scenario, std::optional<Criterion> criterion) {
    return criterion ? best_point_query(scenario, *criterion) : partial_voros_query(scenario);
}

}  // namespace costsweep
