#include "kernel/metrics/hull_tree.hpp"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "kernel/curve/table.hpp"
#include "kernel/metrics/summary.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

constexpr std::size_t kBranches = 8;

template <class Count>
class HullTree final : public ConfusionCurve {
    using Points = std::vector<Point<double>>;
    struct Stretch {
        Points candidates;
        Box box;
    };

public:
    HullTree(std::shared_ptr<const ConfusionCurve> curve, const Curve<Count>& points,
             const CurveQuery& unlimited)
        : ConfusionCurve(1),
          curve_(std::move(curve)),
          table_(points.size(), points.has_row_costs(), points.may_fall()),
          levels_(1),
          objective_(unlimited.objective) {
        tabulate(points, table_.columns(), curve_->threads());
        for (std::size_t first = 0; first + 1 < table_.size(); first += kBatchPoints) {
            check_stop_at(first);
            const Batch<Count> batch = leaf(first / kBatchPoints);
            Summary<Count> summary(unlimited);
            summary.add(batch);
            levels_[0].push_back({summary.points_found(), batch.box(1, batch.size)});
        }
        while (levels_.back().size() > 1) {
            const std::vector<Stretch>& below = levels_.back();
            std::vector<Stretch> level;
            for (std::size_t i = 0; i < below.size(); ++i) {
                if (i % kBranches == 0) level.push_back({{}, below[i].box});
                Points& parent_candidates = level.back().candidates;
                parent_candidates.insert(parent_candidates.end(), below[i].candidates.begin(),
                                         below[i].candidates.end());
                level.back().box.include(below[i].box);
            }
            for (Stretch& stretch : level) {
                check_stop();
                Summary<Count> summary(unlimited);
                const auto joined = curve_through(stretch.candidates);
                for (std::size_t i = 0; i < joined->segments(); ++i) {
                    joined->walk(i, [&](const Batch<Count>& batch) { summary.add(batch); });
                }
                stretch.candidates = summary.points_found();
            }
            levels_.push_back(std::move(level));
        }
    }

    Totals totals() const override { return curve_->totals(); }
    AnyCurve points() const override { return curve_->points(); }
    CurvePointer without_rule() const override { return curve_->without_rule(); }

    CurveAnswer answer(const CurveQuery& query) const override {
        const bool by_distance = query.objective && query.objective->kind == Objective::corner;
        // Where the curve may fall, the first of several equal points need not be a hull's vertex.
        const bool may_lack_first = table_.columns().may_fall && query.objective &&
                                    !query.objective->is_same_as(*objective_);
        if (query.has_areas() || query.partial_area || query.hull || by_distance || may_lack_first)
            return curve_->answer(query);
        Points candidates;
        gather(levels_.size() - 1, 0, query.limits, candidates);
        return curve_of(curve_through(candidates), totals(), 1)->answer(query);
    }

private:
    Batch<Count> leaf(std::size_t i) const {
        const std::size_t before = i * kBatchPoints;
        return {table_.columns().from(before), std::min(kBatchPoints, table_.size() - 1 - before)};
    }

    void gather(std::size_t level, std::size_t node, const Limits& limits,
                Points& candidates) const {
        if (node >= levels_[level].size()) return;
        const Stretch& stretch = levels_[level][node];
        const Coverage coverage = limits.coverage(stretch.box);
        if (coverage == Coverage::none) return;
        if (coverage == Coverage::all) {
            candidates.insert(candidates.end(), stretch.candidates.begin(),
                              stretch.candidates.end());
        } else if (level == 0) {
            const Batch<Count> batch = leaf(node);
            for (std::size_t i = 1; i <= batch.size; ++i) {
                if (!limits.violated(batch.tp[i], batch.fp[i]))
                    candidates.push_back(point_cast<double>(batch[i]));
            }
        } else {
            for (std::size_t i = 0; i < kBranches; ++i)
                gather(level - 1, node * kBranches + i, limits, candidates);
        }
    }

    std::shared_ptr<const Curve<Count>> curve_through(const Points& points) const {
        const auto table = std::make_shared<TableStorage<Count>>(
            points.size() + 1, table_.columns().fn_cost_avoided != nullptr,
            table_.columns().may_fall);
        const CurveColumns<Count> columns = table->columns();
        columns.set(0, {});
        for (std::size_t i = 0; i < points.size(); ++i)
            columns.set(i + 1, point_cast<Count>(points[i]));
        return points_of(table);
    }

    std::shared_ptr<const ConfusionCurve> curve_;
    TableStorage<Count> table_;
    std::vector<std::vector<Stretch>> levels_;  // from batches up to the whole curve
    std::optional<Objective> objective_;        // whose cheapest points the stretches keep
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
    const auto make = [&](const auto& points) {
        if (scenario.has_row_costs() || points->may_fall())
            unlimited.objective = scenario.objective(Criterion::cost);
        return make_tree(curve, *points, unlimited);
    };
    return std::visit(make, curve->points());
}

}  // namespace costsweep
