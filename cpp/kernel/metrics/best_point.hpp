// The search for the best point.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <vector>

#include "kernel/curve/curve.hpp"
#include "kernel/curve/index_list.hpp"

namespace costsweep {

// The loss that the best point minimises. Flagging nobody has a loss of 0, and losses within
// `tolerance` of the least are equal.
struct Objective {
    enum Kind {
        counts,     // per_fp·FP - per_fn·TP
        row_costs,  // per_fp·fp_cost_incurred - per_fn·fn_cost_avoided
        corner,     // the distance of (per_fp·FP, per_fn·TP) from (0, 1), less 1
    };

    Kind kind;
    double per_fn, per_fp, tolerance;

    bool is_same_as(const Objective& other) const {
        return kind == other.kind && per_fn == other.per_fn && per_fp == other.per_fp;
    }

    template <class Count>
    double loss(Point<Count> point) const {
        return loss(CurveColumns<Count>{&point.threshold, &point.tp, &point.fp,
                                        &point.fn_cost_avoided, &point.fp_cost_incurred},
                    0);
    }

    template <class Count>
    double loss(const CurveColumns<Count>& points, std::size_t i) const {
        if (kind == row_costs)
            return per_fp * points.fp_cost_incurred[i] - per_fn * points.fn_cost_avoided[i];
        const double x = per_fp * static_cast<double>(points.fp[i]);
        const double y = per_fn * static_cast<double>(points.tp[i]);
        return kind == counts ? x - y : std::sqrt(x * x + (1 - y) * (1 - y)) - 1;
    }
};

// A search for the first point whose loss ties with the least. The least is known only at the end,
// so the search keeps every point that beat all before it and is still within the tolerance.
template <class Count>
class BestPoint {
public:
    explicit BestPoint(const Objective& objective) : objective_(objective) {}

    void add(const Batch<Count>& batch, const IndexList& indices) {
        const Objective objective = objective_;
        double least = least_;
        for (const std::size_t i : indices) least = std::min(least, objective.loss(batch, i));
        if (least == least_) return;
        for (const std::size_t i : indices) {
            const double loss = objective.loss(batch, i);
            if (loss <= least + objective.tolerance) offer({loss, batch[i]});
        }
        drop_beaten();
    }
    void add_flag_nobody() { offer({0, Point<Count>{}}); }
    void add(const BestPoint& later) {
        for (const Candidate& candidate : later.candidates_) offer(candidate);
        drop_beaten();
    }

    std::optional<Point<double>> point() const {
        if (candidates_.empty()) return std::nullopt;
        return point_cast<double>(candidates_[first_].point);
    }

    // Returns the points that could still be best if more were added, before or after them.
    std::vector<Point<double>> candidates() const {
        std::vector<Point<double>> points;
        for (std::size_t i = first_; i < candidates_.size(); ++i) {
            points.push_back(point_cast<double>(candidates_[i].point));
        }
        return points;
    }

private:
    struct Candidate {
        double loss;
        Point<Count> point;
    };

    void offer(const Candidate& candidate) {
        if (candidate.loss >= least_) return;
        least_ = candidate.loss;
        candidates_.push_back(candidate);
    }
    void drop_beaten() {
        while (first_ < candidates_.size() &&
               candidates_[first_].loss > least_ + objective_.tolerance) {
            ++first_;
        }
    }

    Objective objective_;
    double least_ = kInfinity;
    std::vector<Candidate> candidates_;  // by falling loss; those before first_ are beaten
    std::size_t first_ = 0;
};

}  // namespace costsweep
