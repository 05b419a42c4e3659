// Episodes that an alert silences for a while.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>

#include "kernel/rules/episodes.hpp"

namespace costsweep {

// An episode of up to this many rows is never refused. A new alert can move every later alert of
// its episode, so rising scores take time that is quadratic in the episode's length.
inline constexpr std::size_t kRowsOfAnyEpisode = 20'000;

// An alert that silences a row or more can move at most every other later row.
inline constexpr std::size_t kMostMoves =
    kRowsOfAnyEpisode * kRowsOfAnyEpisode / 4 + kRowsOfAnyEpisode;

// Returns the rule under which an alert silences its episode for `snooze`, which is in the times'
// unit and may be infinite. The rule's `increments` throws std::domain_error, with a message for
// the user, if an episode is too long. Any `budget` must be one that cannot run out.
std::shared_ptr<EpisodeRule> snoozed_episodes(const Targets& targets, std::optional<Budget> budget,
                                              const Episodes& episodes, double snooze);

}  // namespace costsweep
