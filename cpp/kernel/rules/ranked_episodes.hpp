// Episodes under a budget that goes to each period's highest scores.
#pragma once

#include <memory>

#include "kernel/rules/episodes.hpp"

namespace costsweep {

// Returns a ranked queue in which an episode is represented, in each period, by its highest-scoring
// row there, or the earliest of those that tie.
std::shared_ptr<EpisodeRule> ranked_episodes(const Targets& targets, Budget budget,
                                             const Episodes& episodes);

}  // namespace costsweep
