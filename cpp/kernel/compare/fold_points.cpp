#include "kernel/compare/fold_points.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>
#include <variant>

#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

// Returns the sum of two curves, at the thresholds of both.
FoldPoints sum_of_two(const FoldPoints& a, const FoldPoints& b) {
    FoldPoints sum(1);
    sum.reserve(a.size() + b.size());
    for (std::size_t i = 1, j = 1; i < a.size() || j < b.size();) {
        check_stop_at(sum.size());
        const double threshold = std::max(i < a.size() ? a[i].threshold : -kInfinity,
                                          j < b.size() ? b[j].threshold : -kInfinity);
        i += i < a.size() && !(a[i].threshold < threshold);
        j += j < b.size() && !(b[j].threshold < threshold);
        const auto &x = a[i - 1], &y = b[j - 1];
        sum.push_back({threshold, x.tp + y.tp, x.fp + y.fp, x.fn_cost_avoided + y.fn_cost_avoided,
                       x.fp_cost_incurred + y.fp_cost_incurred});
    }
    return sum;
}

// Returns the whole number that a sum of shares of alerts misses only by rounding, or else the sum.
// A limit can tell no false alarm, or every positive, from any other count.
double whole_if_near(double count) {
    constexpr double kMostRounding = 1e-9;
    const double whole = std::round(count);
    return std::abs(count - whole) < kMostRounding ? whole : count;
}

}  // namespace

FoldPoints listed_points(const ConfusionCurve& curve) {
    FoldPoints points(1);
    const auto list = [&](const auto& all) {
        points.reserve(all->size());
        for (std::size_t segment = 0; segment < all->segments(); ++segment) {
            check_stop();
            all->walk(segment, [&](const auto& batch) {
                for (std::size_t i = 1; i <= batch.size; ++i)
                    points.push_back(point_cast<double>(batch[i]));
            });
        }
    };
    std::visit(list, curve.points());
    return points;
}

std::vector<FoldPoints> dealt_points(const RowsInFolds& rows, const ScoredRows& model) {
    if (model.targets.weights) throw std::invalid_argument("these rows must have no weights");
    const RowOrder order = model.order();
    const CurveColumns<std::int64_t> table = order.table.columns();
    const Increments::Item* const items =
        model.ruled ? model.ruled->increments.items().data() : nullptr;
    // Unless a false alarm can pay or be taken back, a threshold must gain a positive to be chosen.
    const bool keeps_all = model.ruled || rows.has_refunds;

    std::vector<FoldPoints> folds(rows.folds, FoldPoints(1));
    std::vector<Point<double>> sums(rows.folds);
    std::vector<std::uint8_t> has_changed(rows.folds);
    std::size_t added[2] = {};
    StepCounter steps;
    const auto add_until = [&](int label, std::int64_t count) {
        for (std::size_t& next = added[label]; next < static_cast<std::size_t>(count); ++next) {
            steps.add();
            const std::size_t i = order.rows[label][next];
            const std::size_t fold = rows.slots[items ? items[i].row : i] / 2;
            Point<double>& sum = sums[fold];
            has_changed[fold] = 1;
            (label == kPositive ? sum.tp : sum.fp) += items ? items[i].weight : 1;
            if (rows.error_cost.empty()) continue;
            (label == kPositive ? sum.fn_cost_avoided : sum.fp_cost_incurred) +=
                items ? items[i].error_cost : rows.error_cost[i];
        }
    };
    for (std::size_t i = 1; i < order.table.size(); ++i) {
        if (!keeps_all && table.tp[i] == table.tp[i - 1]) continue;
        add_until(kNegative, table.fp[i]);
        add_until(kPositive, table.tp[i]);
        for (std::size_t fold = 0; fold < rows.folds; ++fold) {
            if (!std::exchange(has_changed[fold], std::uint8_t{0})) continue;
            Point<double>& sum = sums[fold];
            sum.threshold = table.thresholds[i];
            if (items) sum.tp = whole_if_near(sum.tp), sum.fp = whole_if_near(sum.fp);
            folds[fold].push_back(sum);
        }
    }
    return folds;
}

// The curves are added by halves. Unlike a running sum, this leaves exactly 0 when the only fold
// that flags anything is taken away, and a limit can tell 0 from any other count.
FoldPoints sum_of_curves(const FoldPoints* folds, std::size_t count) {
    check_stop();
    const std::size_t half = count / 2;
    if (count == 2) return sum_of_two(folds[0], folds[1]);
    const FoldPoints later = sum_of_curves(folds + half, count - half);
    if (half == 1) return sum_of_two(folds[0], later);
    return sum_of_two(sum_of_curves(folds, half), later);
}

const Point<double>* point_at(const FoldPoints& points, double threshold) {
    const auto reaches = [=](const Point<double>& x) { return x.threshold >= threshold; };
    return std::partition_point(points.data() + 1, points.data() + points.size(), reaches) - 1;
}

}  // namespace costsweep
