// A number of alerts for each period, which go to its first candidates.
#pragma once

#include <memory>

#include "kernel/rules/alert_rule.hpp"

namespace costsweep {

// Returns the rule that serves candidates in order of arrival. The budgets must be whole, and the
// rows must have no weights. Throws BadValue.
std::shared_ptr<AlertRule> arrival_queue(const Targets& targets, Budget budget,
                                         const Column& times);

}  // namespace costsweep
