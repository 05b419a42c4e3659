// The limits on alerts, each described once, and which thresholds they allow.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <iterator>
#include <optional>

#include "kernel/curve/curve.hpp"
#include "kernel/support/numbers.hpp"

namespace costsweep {

// A limit as a half-plane: it holds where per_tp·TP + per_fp·FP <= bound.
struct HalfPlane {
    double per_tp, per_fp, bound;

    bool holds(double tp, double fp) const { return per_tp * tp + per_fp * fp <= bound; }
};

// The total weight of each class. Counts are multiplied by `scale` to reach a target prevalence.
struct Classes {
    ByClass weight, scale;
};

// Sets of the confusion matrix's cells.
enum Outcomes : unsigned {
    kTp = 1,
    kFp = 2,
    kFn = 4,
    kTn = 8,
    kAlerts = kTp | kFp,
    kPositives = kTp | kFn,
    kNegatives = kFp | kTn,
    kAllRows = kPositives | kNegatives,
};

// A bound on the share of some outcomes among others.
struct Limit {
    enum Kind { least_share, greatest_share, greatest_count };

    const char* name;         // of the scenario's keyword and of the command's flag
    const char* description;  // of the value
    const char* measure;      // the member of an operating point that holds the share
    const char* share_words;  // follow the share in a sentence
    Kind kind;
    Outcomes counted, among;
    // Returns the limit as a half-plane over unscaled counts, loosened by a relative tolerance.
    HalfPlane (*half_plane)(double value, const Classes& classes, double tolerance);

    // Returns the value that limits nothing.
    constexpr double unlimited() const {
        return kind == least_share ? 0 : kind == greatest_share ? 1 : kInfinity;
    }
};

inline constexpr Limit kLimits[] = {
    {"min_precision", "the least share of alerts that must be real", "precision", "of alerts real",
     Limit::least_share, kTp, kAlerts,
     [](double value, const Classes& classes, double tolerance) -> HalfPlane {
         const double least = value * (1 - tolerance);
         return {(least - 1) * classes.scale[kPositive], least * classes.scale[kNegative], 0};
     }},
    {"max_alerts", "the most rows that may be flagged", "alert_rate", "of cases flagged",
     Limit::greatest_count, kAlerts, kAllRows,
     [](double value, const Classes& classes, double tolerance) -> HalfPlane {
         return {classes.scale[kPositive], classes.scale[kNegative], value * (1 + tolerance)};
     }},
    {"max_alert_rate", "the greatest share of rows that may be flagged", "alert_rate",
     "of cases flagged", Limit::greatest_share, kAlerts, kAllRows,
     [](double value, const Classes& classes, double tolerance) -> HalfPlane {
         return {classes.scale[kPositive], classes.scale[kNegative],
                 value * sum_of(classes.weight) * (1 + tolerance)};
     }},
    {"min_recall", "the least share of positives that must be flagged", "recall",
     "of real cases found", Limit::least_share, kTp, kPositives,
     [](double value, const Classes& classes, double tolerance) -> HalfPlane {
         return {-1, 0, -value * classes.weight[kPositive] * (1 - tolerance)};
     }},
    {"max_fpr", "the greatest share of negatives that may be flagged", "fpr",
     "of negatives flagged", Limit::greatest_share, kFp, kNegatives,
     [](double value, const Classes& classes, double tolerance) -> HalfPlane {
         return {0, 1, value * classes.weight[kNegative] * (1 + tolerance)};
     }},
};

// An array with an item for each of kLimits.
template <class T>
using PerLimit = std::array<T, std::size(kLimits)>;
using LimitValues = PerLimit<double>;
using HalfPlanes = PerLimit<HalfPlane>;

inline HalfPlanes half_planes(const LimitValues& values, const Classes& classes, double tolerance) {
    HalfPlanes planes;
    for (std::size_t i = 0; i < planes.size(); ++i) {
        planes[i] = kLimits[i].half_plane(values[i], classes, tolerance);
    }
    return planes;
}

// How many of a set of points are feasible.
enum class Coverage { none, some, all };

// A pair of values, one for each end of a range of prevalence.
template <class T>
using AtEnds = std::array<T, 2>;

// The limits of a scenario, as tests on counts. Under a range of prevalence, a limit must hold at
// both ends. If two points on a rising curve break one limit, they still break it at the same end.
class Limits {
public:
    // `capacity` is the most alerts that an alerting rule can raise. It shapes the feasible region
    // as a limit on a count does, but no point breaks it.
    Limits(const LimitValues& values, const Classes& classes, double capacity,
           const std::optional<AtEnds<ByClass>>& end_scales = {})
        : values_(values), classes_(classes), end_scales_(end_scales), capacity_(capacity) {
        const AtEnds<HalfPlanes> planes = at_ends(values, kTolerance);
        for (std::size_t end = 0; end < ends(); ++end) {
            for (std::size_t i = 0; i < values.size(); ++i) {
                if (is_set(i)) tests_[test_count_++] = {planes[end][i], 1u << i};
            }
        }
    }

    Limits with_values(const LimitValues& values) const {
        return {values, classes_, capacity_, end_scales_};
    }

    Limits with_capacity(double capacity) const {
        return {values_, classes_, capacity, end_scales_};
    }

    const Classes& classes() const { return classes_; }
    const LimitValues& values() const { return values_; }
    bool is_set(std::size_t i) const { return values_[i] != kLimits[i].unlimited(); }
    double capacity() const { return capacity_; }

    // Returns the half-planes at each end of the prevalence range, with no tolerance and with the
    // capacity applied. Without a range, only the first end is meaningful.
    AtEnds<HalfPlanes> exact() const {
        LimitValues values = values_;
        for (std::size_t i = 0; i < values.size(); ++i) {
            if (kLimits[i].kind == Limit::greatest_count)
                values[i] = std::min(values[i], capacity_);
        }
        return at_ends(values, 0);
    }
    std::size_t ends() const { return end_scales_ ? 2 : 1; }

    // Returns a mask in which bit i is set if limit i is broken.
    template <class Count>
    unsigned violated(Count tp, Count fp) const {
        unsigned broken = 0;
        for (std::size_t i = 0; i < test_count_; ++i) {
            const bool holds =
                tests_[i].plane.holds(static_cast<double>(tp), static_cast<double>(fp));
            broken |= tests_[i].bit * unsigned{!holds};
        }
        return broken;
    }

    // Returns how many of the points in a box are feasible; `some` means "test each". Each limit is
    // monotone in each count, rounding included, so the corners decide.
    Coverage coverage(const Box& box) const {
        bool all_hold = true;
        for (std::size_t i = 0; i < test_count_; ++i) {
            const HalfPlane& plane = tests_[i].plane;
            const bool by_tp = plane.per_tp > 0;  // no limit is helped by more FP
            if (!plane.holds(by_tp ? box.least_tp : box.most_tp, box.least_fp))
                return Coverage::none;
            all_hold &= plane.holds(by_tp ? box.most_tp : box.least_tp, box.most_fp);
        }
        return all_hold ? Coverage::all : Coverage::some;
    }

private:
    struct Test {
        HalfPlane plane;
        unsigned bit;
    };

    AtEnds<HalfPlanes> at_ends(const LimitValues& values, double tolerance) const {
        if (!end_scales_) return {half_planes(values, classes_, tolerance), {}};
        return {half_planes(values, {classes_.weight, (*end_scales_)[0]}, tolerance),
                half_planes(values, {classes_.weight, (*end_scales_)[1]}, tolerance)};
    }

    LimitValues values_;
    Classes classes_;
    std::optional<AtEnds<ByClass>> end_scales_;
    double capacity_;
    std::array<Test, 2 * std::size(kLimits)> tests_{};  // for each limit that is set, at each end
    std::size_t test_count_ = 0;
};

}  // namespace costsweep
