// A number of alerts for each period, which go to its highest scores.
#pragma once

#include <memory>
#include <optional>

#include "kernel/rules/alert_rule.hpp"

namespace costsweep {

// Returns the rule that serves each period's highest scores. Rows that tie at a period's cut share
// the places that are left, unless they have `times`, which give those places to the earlier rows.
// A class's weights are multiplied by its `scale`. Throws BadValue.
std::shared_ptr<AlertRule> ranked_queue(const Targets& targets, Budget budget, ByClass scale,
                                        std::optional<Column> times);

}  // namespace costsweep
