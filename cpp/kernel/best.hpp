// The search for the best point.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>
#include <vector>

#include "curve.hpp"
#include "picks.hpp"

namespace costsweep {

// What the best point minimises. Flagging nobody has a loss of 0, and losses within `tolerance`
// of the least are equal.
struct Goal {
    enum Kind : int {
        counts,  // per_alarm·FP - per_miss·TP
        stakes,  // per_alarm·spent - per_miss·saved
        corner,  // the distance of (per_alarm·FP, per_miss·TP) from (0, 1), less 1
    };

    Kind kind;
    double per_miss, per_alarm, tolerance;

    template <class Count>
    double loss(const Columns<Count>& points, std::size_t i) const {
        if (kind == stakes) return per_alarm * points.spent[i] - per_miss * points.saved[i];
        const double x = per_alarm * static_cast<double>(points.fp[i]);
        const double y = per_miss * static_cast<double>(points.tp[i]);
        return kind == counts ? x - y : std::sqrt(x * x + (1 - y) * (1 - y)) - 1;
    }
};

// Finds the first point whose loss equals the least. The least is known only at the end, so it
// keeps every point that beat all before it and is still within the tolerance.
template <class Count>
class BestPoint {
public:
    explicit BestPoint(const Goal& goal) : goal_(goal) {}

    void add(const Batch<Count>& batch, const Picks& picks) {
        const Goal goal = goal_;
        double least = least_;
        for (const std::size_t i : picks) least = std::min(least, goal.loss(batch, i));
        if (least == least_) return;
        for (const std::size_t i : picks) {
            const double loss = goal.loss(batch, i);
            if (loss <= least + goal.tolerance) offer({loss, batch[i]});
        }
        drop_beaten();
    }
    void add_flag_nobody() { offer({0, Point<Count>{}}); }
    void add(const BestPoint& later) {
        for (const Contender& contender : later.contenders_) offer(contender);
        drop_beaten();
    }

    std::optional<Point<Count>> point() const {
        if (contenders_.empty()) return std::nullopt;
        return contenders_[first_].point;
    }

    // The points that could still be best if more were added, before or after them.
    std::vector<Point<Count>> contenders() const {
        std::vector<Point<Count>> points;
        for (std::size_t i = first_; i < contenders_.size(); ++i)
            points.push_back(contenders_[i].point);
        return points;
    }

private:
    struct Contender {
        double loss;
        Point<Count> point;
    };

    void offer(const Contender& contender) {
        if (contender.loss >= least_) return;
        least_ = contender.loss;
        contenders_.push_back(contender);
    }
    void drop_beaten() {
        while (first_ < contenders_.size() && contenders_[first_].loss > least_ + goal_.tolerance) {
            ++first_;
        }
    }

    Goal goal_;
    double least_ = std::numeric_limits<double>::infinity();
    std::vector<Contender> contenders_;  // by falling loss; those before first_ are beaten
    std::size_t first_ = 0;
};

}  // namespace costsweep
