// What a walk along a curve is to find.
#pragma once

#include <optional>

#include "best.hpp"
#include "frontier.hpp"
#include "limits.hpp"

namespace costsweep {

struct Question {
    Limits limits;
    std::optional<Goal> goal;  // asks for the best point
    bool areas, partial_area, hull, feasible_hull;
    // If set, the feasible hull needs only the vertices that are cheapest at these slopes.
    std::optional<Slopes> slopes;
};

}  // namespace costsweep
