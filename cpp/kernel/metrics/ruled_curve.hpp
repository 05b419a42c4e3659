// A curve whose points are the alerts that a rule raises.
#pragma once

#include <functional>

#include "kernel/metrics/confusion_curve.hpp"

namespace costsweep {

// Returns a curve under an alerting rule. The totals are of all the rows, as the rule counts them.
// `without_rule` is called at most once, when a measure that ignores limits first asks for it.
CurvePointer ruled_curve(AnyCurve points, const Totals& totals,
                         std::function<CurvePointer()> without_rule, std::size_t threads);

// Returns the totals with their capacity raised to the most alerts at any of these points. Where
// alerts can fall as the threshold does, that depends on the model.
Totals with_peak_alerts(Totals totals, const AnyCurve& points);

}  // namespace costsweep
