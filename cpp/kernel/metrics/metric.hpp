// Single-number measures of a curve, as objects that the loops over groups and resamples take.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>

#include "kernel/metrics/confusion_curve.hpp"
#include "kernel/metrics/scenario.hpp"

namespace costsweep {

enum class Metric {
    partial_voros,
    voros,
    partial_auc,
    auc,
    average_precision,
    best_cost,
    best_weighted_accuracy,
    best_recall,
};

// The members of an operating point that get intervals.
enum class PointMember { cost, normalized_cost, precision, recall, alert_rate };

// A function from a curve to one number, which is NaN where it is undefined.
struct Measure {
    using Value = std::function<double(const CurvePointer&, const ResolvedScenario&)>;

    static Measure of(Metric metric);

    // Returns a measure that ignores the limits, and so is given the curve without any alerting
    // rule.
    static Measure of_rows(Value value);

    // Returns the measure of one member of the point at a fixed threshold.
    static Measure at(double threshold, PointMember member);
    // Returns a measure that is 1 if a fixed threshold breaks kLimits[limit], and otherwise 0.
    static Measure breaks(double threshold, std::size_t limit);

    Value value;
    // Whether the measure needs only the best point by `criterion` or, with no criterion, only
    // Partial VOROS.
    bool can_prune = false;
    std::optional<Criterion> criterion = std::nullopt;
    // These are set if the measure needs only the point at one threshold, which several measures
    // may then share.
    std::optional<double> threshold = std::nullopt;
    std::function<double(const OperatingPoint&)> of_point = nullptr;
};

}  // namespace costsweep
