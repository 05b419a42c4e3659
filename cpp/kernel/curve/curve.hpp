// The ROC curve as a stream of points, one for each threshold, highest threshold first.
// TP and FP rise along it, except under an alerting rule, where either or both may fall.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <variant>

#include "kernel/support/numbers.hpp"

namespace costsweep {

// The counts that one threshold flags. Count is std::int64_t, or double when rows have weights.
template <class Count>
struct Point {
    double threshold = kInfinity;
    Count tp = 0, fp = 0;
    // With per-row costs, the error costs of the flagged positives and of the flagged negatives.
    double fn_cost_avoided = 0, fp_cost_incurred = 0;
};

template <class To, class From>
Point<To> point_cast(const Point<From>& point) {
    return {point.threshold, static_cast<To>(point.tp), static_cast<To>(point.fp),
            point.fn_cost_avoided, point.fp_cost_incurred};
}

// The least and greatest counts of some points.
struct Box {
    double least_tp, most_tp, least_fp, most_fp;

    // Returns the box of the points from `first` to `last`, on a curve whose counts only rise.
    template <class Count>
    static Box between(const Point<Count>& first, const Point<Count>& last) {
        const Point<double> a = point_cast<double>(first), b = point_cast<double>(last);
        return {a.tp, b.tp, a.fp, b.fp};
    }

    void include(const Box& other) {
        *this = {std::min(least_tp, other.least_tp), std::max(most_tp, other.most_tp),
                 std::min(least_fp, other.least_fp), std::max(most_fp, other.most_fp)};
    }
};

// Points as columns. `fn_cost_avoided` and `fp_cost_incurred` are null without per-row costs.
template <class Count>
struct CurveColumns {
    double* thresholds;
    Count *tp, *fp;
    double *fn_cost_avoided, *fp_cost_incurred;
    bool may_fall = false;  // whether TP or FP may fall as the threshold does

    Point<Count> operator[](std::size_t i) const {
        return {thresholds[i], tp[i], fp[i], fn_cost_avoided ? fn_cost_avoided[i] : 0,
                fp_cost_incurred ? fp_cost_incurred[i] : 0};
    }
    void set(std::size_t i, const Point<Count>& point) const {
        thresholds[i] = point.threshold;
        tp[i] = point.tp;
        fp[i] = point.fp;
        if (fn_cost_avoided) fn_cost_avoided[i] = point.fn_cost_avoided;
        if (fp_cost_incurred) fp_cost_incurred[i] = point.fp_cost_incurred;
    }
    CurveColumns from(std::size_t i) const {
        return {thresholds + i,
                tp + i,
                fp + i,
                fn_cost_avoided ? fn_cost_avoided + i : nullptr,
                fp_cost_incurred ? fp_cost_incurred + i : nullptr,
                may_fall};
    }

    // Returns the box of the points from `first` to `last`, inclusive.
    Box box(std::size_t first, std::size_t last) const {
        if (!may_fall) return Box::between((*this)[first], (*this)[last]);
        Box all = Box::between((*this)[first], (*this)[first]);
        for (std::size_t i = first; i <= last; ++i)
            all.include(Box::between((*this)[i], (*this)[i]));
        return all;
    }
};

inline constexpr std::size_t kBatchPoints = 512;

// A run of a curve's points, at indices 1 to `size`, which is at least 1. Index 0 holds the counts
// before them.
template <class Count>
struct Batch : CurveColumns<Count> {
    std::size_t size;

    // Returns whether any of the batch's points has fewer alerts than the one before it.
    bool has_falling_alerts() const {
        bool falls = false;
        for (std::size_t i = 1; this->may_fall && i < size; ++i)
            falls |= this->tp[i + 1] + this->fp[i + 1] < this->tp[i] + this->fp[i];
        return falls;
    }

    // Returns how many of the batch's points have at least this threshold.
    std::size_t count_reaching(double threshold) const {
        const double* const first = this->thresholds + 1;
        const double* const end =
            std::upper_bound(first, first + size, threshold, std::greater<>());
        return static_cast<std::size_t>(end - first);
    }
};

// The points after "flag nobody", in segments that can be walked at the same time.
template <class Count>
class Curve {
public:
    using Visit = std::function<void(const Batch<Count>&)>;

    virtual ~Curve() = default;
    virtual std::size_t segments() const = 0;
    virtual std::size_t points_in(std::size_t segment) const = 0;
    // Returns the threshold of a segment's first point. The segment must not be empty.
    virtual double highest_threshold(std::size_t segment) const = 0;
    virtual void walk(std::size_t segment, const Visit& visit) const = 0;
    virtual bool has_row_costs() const = 0;
    virtual bool may_fall() const { return false; }

    // Returns the number of points, including "flag nobody".
    std::size_t size() const {
        std::size_t points = 1;
        for (std::size_t segment = 0; segment < segments(); ++segment) {
            points += points_in(segment);
        }
        return points;
    }

    // Returns the counts that `score >= threshold` flags, for any threshold but NaN.
    Point<Count> at(double threshold) const {
        Point<Count> point;
        for (std::size_t segment = segments(); segment-- > 0;) {
            if (points_in(segment) == 0 || highest_threshold(segment) < threshold) continue;
            walk(segment, [&](const Batch<Count>& batch) {
                if (const std::size_t last = batch.count_reaching(threshold)) point = batch[last];
            });
            break;
        }
        point.threshold = threshold;
        return point;
    }
};

// A curve with either type of count. Counts are integers unless the rows have weights.
using AnyCurve =
    std::variant<std::shared_ptr<const Curve<std::int64_t>>, std::shared_ptr<const Curve<double>>>;

}  // namespace costsweep
