// One model's curve on the training rows of any fold, from one ordering of its rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "kernel/bootstrap/resampled_curves.hpp"
#include "kernel/forecast/dealt_rows.hpp"
#include "kernel/forecast/window.hpp"

namespace costsweep {

class TrainingCurves {
public:
    using Thresholds = ResampledCurves::Thresholds;

    // Prepares curves with the `kept` thresholds, inside the window if there is one. It refers to
    // `rows`, which must suit the model. Throws BadValue.
    TrainingCurves(const DealtRows& rows, const ScoredRows& model, Thresholds kept,
                   std::optional<Window> window = std::nullopt);

    // Returns a fold's curve. Its training rows must have a scenario. A threshold at which they
    // have no row is left out, if every threshold is kept.
    CurvePointer curve(std::size_t fold) const;

    // Returns how many of all the rows reach one of the thresholds, if the rows are alike.
    ByClass rows_reaching(double threshold) const;

private:
    // One class's rows, or an alerting rule's increments, by falling score.
    struct Terms {
        std::vector<std::uint32_t> rows, flagged;  // `flagged` has a count for each threshold
        std::vector<double> weight, error_cost;    // empty as they are in DealtRows
    };

    void keep_thresholds(const RowOrder& order, Thresholds kept);

    const DealtRows& rows_;
    std::vector<double> thresholds_;  // without that of "flag nobody"
    Terms classes_[2];
    std::vector<Point<double>> training_above_;
    ByClass rows_above_{};
    bool has_rule_, may_fall_, alerts_may_fall_, keeps_all_;
};

}  // namespace costsweep
