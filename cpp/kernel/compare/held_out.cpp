#include "kernel/compare/held_out.hpp"

#include <algorithm>
#include <stdexcept>

#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

// What one fold adds to the pooled counts when the slope rises past a value.
struct CountChange {
    double slope, tp, fp;
};

}  // namespace

HeldOutPath held_out_path(const OtherFolds& folds, const OtherFolds::Scenarios& scenarios,
                          const ResolvedScenario& pooled, Slopes slopes) {
    const std::vector<Hull> hulls = folds.hulls(scenarios, pooled.limits(), slopes);
    HeldOutPath path{{slopes.low}, {0}, {0}};
    std::vector<CountChange> changes;
    for (std::size_t i = 0; i < hulls.size(); ++i) {
        check_stop();
        const ByClass others = scenarios[i].totals().weight;
        if (hulls[i].empty()) {
            ++path.folds_without_choice;
            path.fp[0] += pooled.totals().weight[kNegative] - others[kNegative];
            continue;
        }
        Point<double> before;
        for (const CheapestVertex& x : CostCurve(hulls[i], others).cheapest_vertices(slopes)) {
            const Point<double>& own = *point_at(folds.folds()[i], hulls[i][x.vertex].threshold);
            changes.push_back({x.slopes.low, own.tp - before.tp, own.fp - before.fp});
            before = own;
        }
    }
    stable_sort_with_checks(changes.begin(), changes.end(),
                            [](const auto& a, const auto& b) { return a.slope < b.slope; });
    for_each_index(changes.size(), [&](std::size_t i) {
        const auto [slope, tp, fp] = changes[i];
        if (tp == 0 && fp == 0) return;
        // Folds that change at one slope, but for rounding, must leave no piece between them.
        if (slope > path.slopes.back() * (1 + kTolerance)) {
            path.slopes.push_back(slope);
            path.tp.push_back(path.tp.back());
            path.fp.push_back(path.fp.back());
        }
        path.tp.back() += tp;
        path.fp.back() += fp;
    });
    path.slopes.push_back(slopes.high);
    for (std::size_t i = 0; i < path.tp.size() && path.folds_without_choice == 0; ++i)
        path.breaks_limit |= pooled.limits().violated(path.tp[i], path.fp[i]) != 0;
    return path;
}

double held_out_volume(const HeldOutPath& path, const ResolvedScenario& pooled) {
    const Polygon region = feasible_region(pooled.limits());
    const double area = region.area();
    if (area == 0) return kNaN;
    const CostDistribution distribution = pooled.distribution();
    CompensatedSum<double> volume;
    for (std::size_t i = 0; i < path.tp.size(); ++i) {
        check_stop();
        const CostCurve costs({{0, path.tp[i], path.fp[i], 0, 0}}, pooled.totals().weight, region);
        const auto share = [&](double slope) { return costs.lesser_area(slope) / area; };
        std::vector<double> ends = costs.breakpoints();
        if (path.tp.size() == 1) return std::min(distribution.mean(share, ends), 1.0);
        double low = path.slopes[i];
        ends.push_back(path.slopes[i + 1]);
        std::sort(ends.begin(), ends.end());
        for (const double high : ends) {
            if (high <= low || high > path.slopes[i + 1]) continue;
            volume.add(distribution.partial_mean(share, {low, high}));
            low = high;
        }
    }
    return std::min(volume.value(), 1.0);
}

Point<double> raised_to_limits(const OtherFolds& folds, const std::vector<double>& thresholds,
                               const ResolvedScenario& pooled) {
    if (thresholds.size() != folds.folds().size())
        throw std::invalid_argument("this needs a threshold for each fold");
    std::vector<FoldPoints> allowed;
    for (std::size_t i = 0; i < thresholds.size(); ++i) {
        check_stop();
        const FoldPoints& fold = folds.folds()[i];
        allowed.emplace_back(fold.data(), point_at(fold, thresholds[i]) + 1);
    }
    FoldPoints sums = sum_of_curves(allowed.data(), allowed.size());
    for (; sums.size() > 1 && pooled.limits().violated(sums.back().tp, sums.back().fp);
         sums.pop_back()) {
        check_stop_at(sums.size());
    }
    return sums.back();
}

}  // namespace costsweep
