#include "kernel/metrics/restricted_curve.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

namespace costsweep {
namespace {

ThresholdRanges intersection(const ThresholdRanges& first, const ThresholdRanges& second) {
    ThresholdRanges both;
    for (auto a = first.begin(), b = second.begin(); a != first.end() && b != second.end();) {
        const ThresholdRange shared{std::min(a->highest, b->highest),
                                    std::max(a->lowest, b->lowest)};
        if (shared.lowest <= shared.highest) both.push_back(shared);
        ++(a->lowest > b->lowest ? a : b);
    }
    return both;
}

template <class Count>
class PointsWithin final : public Curve<Count> {
public:
    PointsWithin(std::shared_ptr<const Curve<Count>> curve, ThresholdRanges ranges)
        : curve_(std::move(curve)), ranges_(std::move(ranges)) {}

    std::size_t segments() const override { return curve_->segments(); }
    // points_in and highest_threshold return upper bounds, since they ignore the ranges.
    std::size_t points_in(std::size_t segment) const override { return curve_->points_in(segment); }
    double highest_threshold(std::size_t segment) const override {
        return curve_->highest_threshold(segment);
    }
    bool has_row_costs() const override { return curve_->has_row_costs(); }
    bool may_fall() const override { return curve_->may_fall(); }

    void walk(std::size_t segment, const typename Curve<Count>::Visit& visit) const override {
        if (points_in(segment) == 0) return;
        if (first_range_below(highest_threshold(segment)) == ranges_.end()) return;
        curve_->walk(segment, [&](const Batch<Count>& batch) {
            auto range = first_range_below(batch.thresholds[1]);
            for (; range != ranges_.end() && range->highest >= batch.thresholds[batch.size];
                 ++range) {
                const std::size_t above =
                    batch.count_reaching(std::nextafter(range->highest, kInfinity));
                const std::size_t through = batch.count_reaching(range->lowest);
                if (above < through) visit({batch.from(above), through - above});
            }
        });
    }

private:
    auto first_range_below(double threshold) const {
        const auto above = [=](const ThresholdRange& range) { return range.lowest > threshold; };
        return std::partition_point(ranges_.begin(), ranges_.end(), above);
    }

    std::shared_ptr<const Curve<Count>> curve_;
    ThresholdRanges ranges_;
};

template <class Count>
AnyCurve points_within(std::shared_ptr<const Curve<Count>> curve, const ThresholdRanges& ranges) {
    return std::make_shared<PointsWithin<Count>>(std::move(curve), ranges);
}

class RestrictedCurve final : public ConfusionCurve {
public:
    RestrictedCurve(std::shared_ptr<const ConfusionCurve> curve, PerLimit<ThresholdRanges> allowed)
        : ConfusionCurve(curve->threads()),
          curve_(std::move(curve)),
          allowed_(std::move(allowed)) {}

    Totals totals() const override { return curve_->totals(); }
    AnyCurve points() const override { return curve_->points(); }
    CurvePointer without_rule() const override { return curve_->without_rule(); }

    AnyCurve points_for(const CurveQuery& query) const override {
        if (!query.objective && !query.feasible_hull) return curve_->points_for(query);
        if (query.has_areas() || query.partial_area || query.hull) {
            throw std::invalid_argument("ask a restricted curve about the whole curve separately");
        }
        ThresholdRanges ranges{{kInfinity, -kInfinity}};
        for (std::size_t i = 0; i < allowed_.size(); ++i) {
            if (query.limits.is_set(i)) ranges = intersection(ranges, allowed_[i]);
        }
        return std::visit([&](auto curve) { return points_within(std::move(curve), ranges); },
                          points());
    }

private:
    std::shared_ptr<const ConfusionCurve> curve_;
    PerLimit<ThresholdRanges> allowed_;
};

}  // namespace

std::shared_ptr<ConfusionCurve> restrict_to(std::shared_ptr<const ConfusionCurve> curve,
                                            PerLimit<ThresholdRanges> allowed) {
    return std::make_shared<RestrictedCurve>(std::move(curve), std::move(allowed));
}

}  // namespace costsweep
