#include "kernel/metrics/confusion_curve.hpp"

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <utility>

#include "kernel/curve/table.hpp"
#include "kernel/metrics/summary.hpp"

namespace costsweep {
namespace {

// Walks the curve once for the query, and returns use(summary).
template <class Use>
auto with_summary(const ConfusionCurve& curve, const CurveQuery& query, Use use) {
    const auto walk = [&](const auto& points) {
        const bool by_row_costs = query.objective && query.objective->kind == Objective::row_costs;
        if (by_row_costs && !points->has_row_costs()) {
            throw std::invalid_argument("this curve has no per-row costs");
        }
        return use(summarize(*points, query, curve.threads()));
    };
    return std::visit(walk, curve.points_for(query));
}

class StoredCurve : public ConfusionCurve {
public:
    StoredCurve(AnyCurve points, const Totals& totals, std::size_t threads)
        : ConfusionCurve(threads), points_(std::move(points)), totals_(totals) {}

    Totals totals() const override { return totals_; }
    AnyCurve points() const override { return points_; }

private:
    AnyCurve points_;
    Totals totals_;
};

template <class Count>
AnyCurve joined_points(const std::vector<PartialSummary>& parts, const Totals& totals,
                       bool pruned) {
    std::vector<Point<double>> points(1);
    for (const PartialSummary& part : parts) {
        points.insert(points.end(), part.points.begin(), part.points.end());
    }
    // Where two ranges meet, their weighted sums can differ in the last place.
    const auto mend = [&](double Point<double>::* count, double total) {
        for (std::size_t i = 1; i < points.size(); ++i) {
            points[i].*count = std::max(points[i].*count, points[i - 1].*count);
        }
        const double last = pruned ? total : std::min(points.back().*count, total);
        for (Point<double>& point : points) {
            if (point.*count >= last) point.*count = total;
        }
    };
    mend(&Point<double>::tp, totals.weight[kPositive]);
    mend(&Point<double>::fp, totals.weight[kNegative]);
    const auto table = std::make_shared<TableStorage<Count>>(points.size(), true);
    for (std::size_t i = 0; i < points.size(); ++i) {
        table->columns().set(i, point_cast<Count>(points[i]));
    }
    return points_of(table);
}

// A curve merged from parts. The areas depend on points that the parts left out, so they are summed
// from the parts' areas.
class MergedCurve final : public StoredCurve {
public:
    MergedCurve(const std::vector<PartialSummary>& parts, const Totals& totals, bool pruned)
        : StoredCurve(totals.weighted ? joined_points<double>(parts, totals, pruned)
                                      : joined_points<std::int64_t>(parts, totals, pruned),
                      totals, 1),
          pruned_(pruned) {
        for (const PartialSummary& part : parts) {
            auc_.add(part.auc);
            average_precision_.add(part.average_precision);
        }
    }

    CurveAnswer answer(const CurveQuery& query) const override {
        if (query.partial_area) throw std::invalid_argument("a merged curve has no partial AUC");
        if (pruned_ && (query.has_areas() || query.hull))
            throw std::invalid_argument("a pruned curve has no areas or whole hull");
        CurveAnswer result = StoredCurve::answer(query);
        result.auc = std::min(auc_.value(), 1.0);
        result.average_precision = std::min(average_precision_.value(), 1.0);
        return result;
    }

private:
    bool pruned_;
    CompensatedSum<double> auc_, average_precision_;
};

}  // namespace

CurveAnswer ConfusionCurve::answer(const CurveQuery& query) const {
    return with_summary(*this, query, [&](const auto& summary) {
        return CurveAnswer{summary.best.point(),
                           summary.areas.auc(),
                           summary.areas.average_precision(),
                           query.partial_area ? summary.partial_area.share(query.limits) : 0,
                           summary.hull.vertices(),
                           summary.feasible_hull.vertices()};
    });
}

PartialSummary ConfusionCurve::partial_summary(const std::vector<CurveQuery>& queries) const {
    PartialSummary result{};
    for (const CurveQuery& query : queries) {
        with_summary(*this, query, [&](const auto& summary) {
            for (const auto& point : summary.points_found()) result.points.push_back(point);
            if (!query.has_areas()) return;
            result.auc = summary.areas.auc();
            result.average_precision = summary.areas.average_precision();
        });
    }
    put_in_order(result.points);
    return result;
}

Point<double> ConfusionCurve::at(double threshold) const {
    return std::visit([=](const auto& curve) { return point_cast<double>(curve->at(threshold)); },
                      points());
}

std::shared_ptr<ConfusionCurve> curve_of(AnyCurve points, const Totals& totals,
                                         std::size_t threads) {
    return std::make_shared<StoredCurve>(std::move(points), totals, threads);
}

std::shared_ptr<ConfusionCurve> merge(const std::vector<PartialSummary>& parts,
                                      const Totals& totals, bool pruned) {
    return std::make_shared<MergedCurve>(parts, totals, pruned);
}

}  // namespace costsweep
