// Episodes that an alert silences for a while, under a budget that is spent in order of arrival.
#pragma once

#include <memory>

#include "kernel/rules/episodes.hpp"

namespace costsweep {

// Returns the rule under which a candidate is an alert if `snooze` has passed since its episode's
// last alert, in any period, and its period has a place left. The budgets must be whole, and the
// rows must have no weights. The rule's `increments` throws std::domain_error, with a message for
// the user, if each threshold moves very many alerts.
std::shared_ptr<EpisodeRule> snoozed_queue(const Targets& targets, Budget budget,
                                           const Episodes& episodes, double snooze);

}  // namespace costsweep
