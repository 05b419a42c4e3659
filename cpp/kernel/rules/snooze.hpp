// Episodes that an alert silences for a while, perhaps with a budget that is spent in order of
// arrival.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "kernel/rules/episodes.hpp"

namespace costsweep {

// An episode of up to this many rows is never refused. A new alert can move every later alert of
// its episode, so rising scores take time that is quadratic in the episode's length.
inline constexpr std::size_t kRowsOfAnyEpisode = 20'000;

// Returns the rule under which an alert silences its episode for `snooze`, which is in the times'
// unit and may be infinite. Under a budget, the rows must have no weights. The rule's `increments`
// throws std::domain_error, with a message for the user, if an episode is too long.
std::shared_ptr<EpisodeRule> snoozed_episodes(const Targets& targets, std::optional<Budget> budget,
                                              const Episodes& episodes, double snooze);

}  // namespace costsweep
