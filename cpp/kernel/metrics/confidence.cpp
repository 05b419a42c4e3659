#include "kernel/metrics/confidence.hpp"

#include <algorithm>
#include <cmath>

#include "kernel/support/binomial.hpp"

namespace costsweep {
namespace {

// Whether one limit holds at a point, with the rows read as a random sample.
class LimitTest {
public:
    LimitTest(std::size_t index, const ResolvedScenario& scenario)
        : limit_(kLimits[index]),
          weight_(scenario.totals().weight),
          plane_(scenario.limits().exact()[index]),
          by_class_(scenario.has_prevalence() && (limit_.among & kPositives) &&
                    (limit_.among & kNegatives)) {
        const double value = scenario.limits().values()[index];
        most_ = limit_.kind == Limit::least_share      ? 1 - value
                : limit_.kind == Limit::greatest_share ? value
                                                       : value / sum_of(weight_);
    }

    // A share of the alerts can fall and rise again, so it can pass by luck at some threshold.
    bool can_pass_by_luck() const { return limit_.among == kAlerts; }

    bool passes(double tp, double fp, double z) const {
        if (by_class_) return passes_by_class(tp, fp, z);
        const bool is_minimum = limit_.kind == Limit::least_share;
        double bad = count(is_minimum ? limit_.among & ~limit_.counted : limit_.counted, tp, fp);
        // The threshold is itself a flagged row's score, which is worth the half row.
        if (limit_.among == kAllRows) bad -= 0.5;
        return upper_bound(bad, count(limit_.among, tp, fp), z) <= most_;
    }

private:
    double count(unsigned outcomes, double tp, double fp) const {
        const auto of_class = [=](unsigned flagged, unsigned other, double part, double whole) {
            if (outcomes & other) return outcomes & flagged ? whole : whole - part;
            return outcomes & flagged ? part : 0;
        };
        return of_class(kTp, kFn, tp, weight_[kPositive]) +
               of_class(kFp, kTn, fp, weight_[kNegative]);
    }

    // Under a prevalence, each class's rate is bounded apart. Their margins add in quadrature.
    bool passes_by_class(double tp, double fp, double z) const {
        const auto margin = [z](double per_row, double flagged, double rows) {
            const double bad = per_row < 0 ? rows - flagged : flagged;
            return std::abs(per_row) * (rows * upper_bound(bad, rows, z) - bad);
        };
        const double margins = std::hypot(margin(plane_.per_tp, tp, weight_[kPositive]),
                                          margin(plane_.per_fp, fp, weight_[kNegative]));
        return plane_.per_tp * tp + plane_.per_fp * fp + margins <= plane_.bound;
    }

    Limit limit_;
    ByClass weight_;
    HalfPlane plane_;
    bool by_class_;
    double most_;  // the greatest share of the outcomes that count against the limit
};

// The runs of thresholds that pass at `z`, of which one at least passes at `strict_z`.
template <class Count>
ThresholdRanges passing_runs(const Curve<Count>& curve, const LimitTest& test, double z,
                             double strict_z) {
    ThresholdRanges runs;
    bool running = false, confirmed = false;
    const auto end_run = [&] {
        if (running && !confirmed) runs.pop_back();
        running = confirmed = false;
    };
    for (std::size_t segment = 0; segment < curve.segments(); ++segment) {
        curve.walk(segment, [&](const Batch<Count>& batch) {
            for (std::size_t i = 1; i <= batch.size; ++i) {
                const Point<double> point = point_cast<double>(batch[i]);
                if (!test.passes(point.tp, point.fp, z)) {
                    end_run();
                    continue;
                }
                if (!running) runs.push_back({point.threshold, point.threshold});
                runs.back().lowest = point.threshold;
                running = true;
                confirmed = confirmed || test.passes(point.tp, point.fp, strict_z);
            }
        });
    }
    end_run();
    return runs;
}

}  // namespace

PerLimit<ThresholdRanges> confident_thresholds(const ConfusionCurve& curve,
                                               const ResolvedScenario& scenario,
                                               double confidence) {
    // About how many independent tests a search over the thresholds amounts to.
    const double looks = std::max(1.0, 2 * std::log(sum_of(scenario.totals().weight)));
    const double z = normal_score(1 - confidence),
                 strict_z = normal_score((1 - confidence) / looks);
    PerLimit<ThresholdRanges> allowed;
    for (std::size_t i = 0; i < allowed.size(); ++i) {
        if (!scenario.limits().is_set(i)) continue;
        const LimitTest test(i, scenario);
        allowed[i] = std::visit(
            [&](const auto& points) {
                return passing_runs(*points, test, z, test.can_pass_by_luck() ? strict_z : z);
            },
            curve.points());
    }
    return allowed;
}

}  // namespace costsweep
