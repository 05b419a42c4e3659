// Single numbers of a curve, as values that loops over groups or resamples can be handed.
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

// Its number is NaN where it is undefined.
struct Measure {
    using Value = std::function<double(const CurvePointer&, const ResolvedScenario&)>;

    static Measure of(Metric metric);

    // One that ignores the limits, and so is given the curve without any alerting rule.
    static Measure of_rows(Value value);

    // Of the point at a fixed threshold. The second is 1 if it breaks this one of kLimits, else 0.
    static Measure at(double threshold, PointMember member);
    static Measure breaks(double threshold, std::size_t limit);

    Value value;
    // Whether it asks only for the best point by `criterion` or, without one, for Partial VOROS.
    bool can_prune = false;
    std::optional<Criterion> criterion = std::nullopt;
    // If it asks only for the point at a threshold, which several may then share.
    std::optional<double> threshold = std::nullopt;
    std::function<double(const OperatingPoint&)> of_point = nullptr;
};

}  // namespace costsweep
