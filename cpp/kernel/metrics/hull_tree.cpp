#include "kernel/metrics/hull_tree.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "kernel/curve/table.hpp"
#include "kernel/metrics/summary.hpp"

namespace costsweep {
namespace {

constexpr std::size_t kBranches = 8;

template <class Count>
class HullTree final : public ConfusionCurve {
    using Points = std::vector<Point<double>>;

public:
    HullTree(std::shared_ptr<const ConfusionCurve> curve, const Curve<Count>& points,
             const CurveQuery& unlimited)
        : ConfusionCurve(1),
          curve_(std::move(curve)),
          table_(points.size(), points.has_row_costs()),
          levels_(1) {
        tabulate(points, table_.columns(), curve_->threads());
        for (std::size_t first = 0; first + 1 < table_.size(); first += kBatchPoints) {
            Summary<Count> summary(unlimited);
            summary.add(leaf(first / kBatchPoints));
            levels_[0].push_back(summary.points_found());
        }
        while (levels_.back().size() > 1) {
            const std::vector<Points>& below = levels_.back();
            std::vector<Points> level((below.size() + kBranches - 1) / kBranches);
            for (std::size_t i = 0; i < below.size(); ++i) {
                Points& own = level[i / kBranches];
                own.insert(own.end(), below[i].begin(), below[i].end());
            }
            for (Points& own : level) {
                Summary<Count> summary(unlimited);
                const auto joined = curve_through(own);
                for (std::size_t i = 0; i < joined->segments(); ++i) {
                    joined->walk(i, [&](const Batch<Count>& batch) { summary.add(batch); });
                }
                own = summary.points_found();
            }
            levels_.push_back(std::move(level));
        }
    }

    Totals totals() const override { return curve_->totals(); }
    AnyCurve points() const override { return curve_->points(); }

    CurveAnswer answer(const CurveQuery& query) const override {
        const bool by_distance = query.objective && query.objective->kind == Objective::corner;
        if (query.areas || query.partial_area || query.hull || by_distance)
            return curve_->answer(query);
        Points found;
        gather(levels_.size() - 1, 0, query.limits, found);
        return curve_of(curve_through(found), totals(), 1)->answer(query);
    }

private:
    Batch<Count> leaf(std::size_t i) const {
        const std::size_t before = i * kBatchPoints;
        return {table_.columns().from(before), std::min(kBatchPoints, table_.size() - 1 - before)};
    }

    void gather(std::size_t level, std::size_t node, const Limits& limits, Points& found) const {
        if (node >= levels_[level].size()) return;
        std::size_t span = kBatchPoints;
        for (std::size_t i = 0; i < level; ++i) span *= kBranches;
        const CurveColumns<Count> table = table_.columns();
        const std::size_t first = node * span + 1, last = std::min(first + span, table_.size()) - 1;
        // A stretch's hull leaves out points that only follow the one before it, so that counts
        // too.
        const Coverage coverage = limits.coverage(table[first - 1], table[last]);
        if (coverage == Coverage::none) return;
        if (coverage == Coverage::all) {
            found.insert(found.end(), levels_[level][node].begin(), levels_[level][node].end());
        } else if (level == 0) {
            for (std::size_t i = first; i <= last; ++i) {
                if (!limits.violated(table.tp[i], table.fp[i]))
                    found.push_back(point_cast<double>(table[i]));
            }
        } else {
            for (std::size_t i = 0; i < kBranches; ++i)
                gather(level - 1, node * kBranches + i, limits, found);
        }
    }

    std::shared_ptr<const Curve<Count>> curve_through(const Points& points) const {
        const auto table = std::make_shared<TableStorage<Count>>(
            points.size() + 1, table_.columns().fn_cost_avoided != nullptr);
        const CurveColumns<Count> columns = table->columns();
        columns.set(0, {});
        for (std::size_t i = 0; i < points.size(); ++i)
            columns.set(i + 1, point_cast<Count>(points[i]));
        return std::make_shared<TableCurve<Count>>(columns, table->size(), table);
    }

    std::shared_ptr<const ConfusionCurve> curve_;
    TableStorage<Count> table_;
    std::vector<std::vector<Points>> levels_;  // from batches up to the whole curve
};

template <class Count>
std::shared_ptr<ConfusionCurve> make_tree(std::shared_ptr<const ConfusionCurve> curve,
                                          const Curve<Count>& points, const CurveQuery& unlimited) {
    return std::make_shared<HullTree<Count>>(std::move(curve), points, unlimited);
}

}  // namespace

std::shared_ptr<ConfusionCurve> with_hull_tree(std::shared_ptr<const ConfusionCurve> curve,
                                               const ResolvedScenario& scenario) {
    LimitValues none;
    for (std::size_t i = 0; i < none.size(); ++i) none[i] = kLimits[i].unlimited();
    CurveQuery unlimited(scenario.with_limits(none).limits());
    unlimited.hull = true;
    if (scenario.has_row_costs()) unlimited.objective = scenario.objective(Rule::cost);
    const auto make = [&](const auto& points) { return make_tree(curve, *points, unlimited); };
    return std::visit(make, curve->points());
}

}  // namespace costsweep
