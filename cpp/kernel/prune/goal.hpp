// The query that a curve is expected to get, as far as it is known before the rows are read.
#pragma once

#include <optional>

#include "kernel/metrics/measures.hpp"

namespace costsweep {

struct Goal {
    Scenario scenario;
    std::optional<Criterion> criterion;  // the best point by this criterion, or else Partial VOROS
};

// Returns the query for the best point by a criterion, or else for Partial VOROS. Needs both
// classes.
inline CurveQuery query_for(const ResolvedScenario& scenario, std::optional<Criterion> criterion) {
    return criterion ? best_point_query(scenario, *criterion) : partial_voros_query(scenario);
}

}  // namespace costsweep
