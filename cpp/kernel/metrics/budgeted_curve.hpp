// A curve on which only the rows that a budget serves can be flagged.
#pragma once

#include <memory>

#include "kernel/metrics/confusion_curve.hpp"

namespace costsweep {

// Its points, best point and feasible hull are those of `served`, in which each row weighs its
// served share. The totals are of all the rows. Measures that ignore limits come from `whole`,
// which may be null if none will be asked for.
std::shared_ptr<ConfusionCurve> within_budget(std::shared_ptr<const ConfusionCurve> served,
                                              const Totals& totals,
                                              std::shared_ptr<const ConfusionCurve> whole);

}  // namespace costsweep
