// Confusion curves: the ways to make one, and what to ask of it. All run without the GIL.
#include <memory>
#include <optional>
#include <utility>
#include <variant>

#include "bindings/table.hpp"
#include "kernel/bootstrap/robust_confidence.hpp"
#include "kernel/curve/contenders.hpp"
#include "kernel/curve/table.hpp"
#include "kernel/metrics/confidence.hpp"
#include "kernel/metrics/hull_tree.hpp"
#include "kernel/metrics/measures.hpp"
#include "kernel/metrics/ruled_curve.hpp"
#include "kernel/prune/bounds.hpp"
#include "kernel/prune/lazy_curve.hpp"
#include "kernel/sort/sort_rows.hpp"

namespace costsweep {
namespace {

// A query's answer as Python sees it, with its hulls scaled to the prevalence.
struct BoundAnswer : CurveAnswer {
    bool whole_counts;
};

CurvePointer from_scores(const BoundTargets& targets, py::handle scores, std::size_t threads,
                         const std::optional<Point<double>>& above) {
    const Column column = scores_from(scores, targets.size);
    const Point<double> start = above.value_or(Point<double>{});
    return without_gil([&] { return sort_rows(targets, column, threads, start); });
}

CurvePointer lazily(const BoundTargets& targets, py::handle scores, std::size_t threads,
                    const std::optional<std::pair<Scenario, std::optional<Criterion>>>& asked,
                    std::size_t fewest_to_prune) {
    const Column column = scores_from(scores, targets.size);
    const auto goal = asked ? std::optional(Goal{asked->first, asked->second}) : std::nullopt;
    return without_gil([&] { return lazy_curve(targets, column, threads, goal, fewest_to_prune); });
}

template <class Count>
AnyCurve points_in(CurveColumns<Count> columns, std::size_t size, bool may_fall) {
    if (size == 0) throw py::value_error("a table starts with the point that flags nobody");
    columns.may_fall = may_fall;
    return std::make_shared<TableCurve<Count>>(columns, size);
}

CurvePointer from_counts(const Table& table, const Totals& totals, std::size_t threads,
                         const CurvePointer& plain) {
    const AnyCurve points = table.with_columns(
        [&](const auto& columns) { return points_in(columns, table.size(), plain != nullptr); });
    if (!plain) return curve_of(points, totals, threads);
    return ruled_curve(points, totals, [plain] { return plain; }, threads);
}

template <class Count>
Table table_of(const Curve<Count>& points, std::size_t threads) {
    Table table = Table::empty<Count>(points.size(), points.has_row_costs());
    const CurveColumns<Count> columns = table.columns<Count>();
    without_gil([&] { tabulate(points, columns, threads); });
    return table;
}

Table contenders_of(const ConfusionCurve& curve, std::size_t spread, std::size_t most) {
    const auto of = [&](const auto& points) {
        const auto kept = without_gil([&] { return contenders(*points, spread, most); });
        return Table::of(kept, false, points->has_row_costs());
    };
    return std::visit(of, without_gil([&] { return curve.points(); }));
}

Table whole_table(const ConfusionCurve& curve) {
    return std::visit([&](const auto& points) { return table_of(*points, curve.threads()); },
                      without_gil([&] { return curve.points(); }));
}

BoundAnswer query(const ConfusionCurve& curve, const Resolved& scenario, bool areas,
                  bool partial_area, bool hull, bool feasible_hull, bool within_costs) {
    CurveQuery asked(scenario.limits());
    asked.auc = asked.average_precision = areas;
    asked.partial_area = partial_area;
    asked.hull = hull;
    asked.feasible_hull = feasible_hull;
    if (within_costs) asked.slopes = scenario.distribution().support();
    BoundAnswer answer{curve.answer(asked), scenario.has_whole_counts()};
    answer.hull = scenario.scaled(std::move(answer.hull));
    answer.feasible_hull = scenario.scaled(std::move(answer.feasible_hull));
    return answer;
}

// Returns how many points a goal's query looks at, and whether it reads the rows again.
std::pair<std::size_t, bool> work_for(const ConfusionCurve& curve, const Resolved& scenario,
                                      std::optional<Criterion> criterion) {
    const CurveQuery asked = query_for(scenario, criterion);
    return {std::visit([](const auto& points) { return points->size(); }, curve.points_for(asked)),
            curve.reads_again_for(asked)};
}

py::dict evaluation_members(const ConfusionCurve& curve, const Resolved& scenario) {
    const Evaluation evaluation = without_gil([&] { return evaluate(curve, scenario); });
    const bool whole = scenario.has_whole_counts();
    const auto count = [=](double weight) {
        return whole ? py::cast(static_cast<std::int64_t>(weight)) : py::cast(weight);
    };
    py::dict members;
    members["best"] =
        evaluation.best ? py::object(members_of(*evaluation.best, scenario)) : py::none();
    members["partial_voros"] = evaluation.partial_voros;
    members["voros"] = evaluation.voros;
    members["auc"] = evaluation.auc;
    members["average_precision"] = evaluation.average_precision;
    members["retuned_normalized_cost"] = evaluation.retuned_normalized_cost;
    members["positives"] = count(scenario.weight()[kPositive]);
    members["negatives"] = count(scenario.weight()[kNegative]);
    members["hull"] = Table::of(evaluation.hull, whole);
    members["feasible_hull"] = Table::of(evaluation.feasible_hull, whole);
    members["feasible_region"] = corners_of(evaluation.feasible_region);
    return members;
}

CurvePointer with_confidence(const CurvePointer& curve, const Resolved& scenario, double tail) {
    return restrict_to(curve, confident_thresholds(*curve, scenario, tail));
}

CurvePointer with_robust_confidence(const CurvePointer& curve, const Resolved& scenario,
                                    double tail, const ScoredRows& model, py::handle clusters) {
    const std::int64_t* const codes = items_of<std::int64_t>(clusters, model.targets.size);
    if (model.ruled && !codes) throw py::value_error("rows under a rule come in clusters");
    return restrict_to(curve, without_gil([&] {
                           return robustly_confident_thresholds(model, codes, scenario, tail);
                       }));
}

// Summarizes one range of scores for several scenarios, which must differ only in their limits.
PartialSummary partial_summary(const ConfusionCurve& curve,
                               const std::vector<Resolved>& scenarios) {
    std::vector<CurveQuery> queries;
    for (const Resolved& scenario : scenarios) {
        queries.push_back(evaluation_query(scenario));
        queries.back().auc = queries.back().average_precision = queries.back().hull =
            queries.size() == 1;
    }
    return curve.partial_summary(queries);
}

std::vector<std::size_t> steps_for_goal(const Table& edges, py::handle fp_refunds,
                                        py::handle fn_refunds, const Resolved& scenario,
                                        std::optional<Criterion> criterion) {
    if (edges.size() == 0) throw py::value_error("a table starts with the point that flags nobody");
    const CurveQuery asked = query_for(scenario, criterion);
    if (!can_prune(asked)) throw py::value_error("pruning needs both classes");
    const double* const of_negatives = items_of<double>(fp_refunds, edges.size());
    const double* const of_positives = items_of<double>(fn_refunds, edges.size());
    std::vector<ByClass> refunds;
    for (std::size_t i = 0; of_negatives && of_positives && i < edges.size(); ++i) {
        refunds.push_back(ByClass{of_negatives[i], of_positives[i]});
    }
    return steps_that_matter(asked, edges.points(), refunds);
}

RowOrder order_of(const BoundTargets& targets, py::handle scores, std::size_t threads) {
    const Column column = scores_from(scores, targets.size);
    return without_gil([&] { return order_rows(targets, column, threads); });
}

Dense<std::int64_t> placements(const RowOrder& order) {
    if (order.size != order.rows[kNegative].size() + order.rows[kPositive].size()) {
        throw py::value_error("rows of weight 0 have no placement");
    }
    return filled_array<std::int64_t>(order.size, [&](auto* out) { order.write_placements(out); });
}

}  // namespace

void bind_curves(py::module_& module) {
    py::class_<BoundAnswer>(module, "CurveAnswer", py::is_final())
        .def_readonly("auc", &BoundAnswer::auc)
        .def_readonly("average_precision", &BoundAnswer::average_precision)
        .def_readonly("partial_auc", &BoundAnswer::partial_auc)
        .def_property_readonly(
            "hull", [](const BoundAnswer& x) { return Table::of(x.hull, x.whole_counts); })
        .def_property_readonly("feasible_hull", [](const BoundAnswer& x) {
            return Table::of(x.feasible_hull, x.whole_counts);
        });

    py::class_<ConfusionCurve, CurvePointer>(module, "ConfusionCurve", py::is_final())
        .def_static("from_scores", from_scores, "targets"_a, "scores"_a, "threads"_a,
                    "above"_a = py::none())
        .def_static("lazily", lazily, "targets"_a, "scores"_a, "threads"_a, "goal"_a,
                    "fewest_to_prune"_a, py::keep_alive<0, 1>(), py::keep_alive<0, 2>())
        .def_static("from_counts", from_counts, "table"_a, "totals"_a, "threads"_a = 1,
                    "without_rule"_a = py::none(), py::keep_alive<0, 1>(), py::keep_alive<0, 4>())
        .def_static("merge", merge, "parts"_a, "totals"_a, "pruned"_a)
        .def(
            "with_hull_tree",
            [](const CurvePointer& curve, const Resolved& scenario) {
                return with_hull_tree(curve, scenario);
            },
            "scenario"_a, ReleaseGil(), py::keep_alive<0, 1>())
        .def("with_confidence", with_confidence, "scenario"_a, "tail"_a, ReleaseGil(),
             py::keep_alive<0, 1>())
        .def("with_robust_confidence", with_robust_confidence, "scenario"_a, "tail"_a, "model"_a,
             "clusters"_a, py::keep_alive<0, 1>())
        .def_property_readonly("totals", &ConfusionCurve::totals)
        .def("without_rule", &ConfusionCurve::without_rule, ReleaseGil(), py::keep_alive<0, 1>())
        .def("table", whole_table)
        .def("contenders", contenders_of, "spread"_a, "most"_a)
        .def("at", &ConfusionCurve::at, "threshold"_a, ReleaseGil())
        .def("query", query, "scenario"_a, py::kw_only(), "areas"_a = false,
             "partial_area"_a = false, "hull"_a = false, "feasible_hull"_a = false,
             "within_costs"_a = false, ReleaseGil())
        .def("best_point", best_point, "scenario"_a, "criterion"_a, ReleaseGil())
        .def("evaluation_members", evaluation_members, "scenario"_a)
        .def("partial_summary", partial_summary, "scenarios"_a, ReleaseGil())
        .def("work_for", work_for, "scenario"_a, "criterion"_a, ReleaseGil());

    module.def("steps_that_matter", steps_for_goal, "edges"_a, "fp_refunds"_a, "fn_refunds"_a,
               "scenario"_a, "criterion"_a);

    py::class_<RowOrder>(module, "RowOrder", py::is_final())
        .def(py::init(&order_of), "targets"_a, "scores"_a, "threads"_a)
        .def("placements", placements);
}

}  // namespace costsweep
