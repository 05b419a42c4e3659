// Measures, models' standings on all the rows or in each group, and thresholds from other folds.
#include <pybind11/native_enum.h>

#include <memory>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "bindings/table.hpp"
#include "kernel/compare/groups.hpp"
#include "kernel/compare/held_out.hpp"
#include "kernel/forecast/dealt_rows.hpp"
#include "kernel/prune/lazy_curve.hpp"

namespace costsweep {
namespace {

using Entry = Standings::Entry;

// Returns a measure that calls a Python function. The caller keeps the function alive.
Measure python_measure(py::handle function) {
    return Measure::of_rows([function](const CurvePointer& curve, const Resolved& scenario) {
        const py::gil_scoped_acquire held;
        return function(curve, scenario).cast<double>();
    });
}

// Makes a curve and measures it in one call, which matters when the rows are few.
double value_of_scores(const BoundTargets& targets, py::handle scores, const Measure& measure,
                       const Resolved& scenario, std::size_t threads, std::size_t fewest_to_prune) {
    const Column column = scores_from(scores, targets.size);
    return without_gil([&] {
        std::optional<Goal> goal;
        if (measure.can_prune) goal = Goal{scenario.stated(), measure.criterion};
        return measure.value(lazy_curve(targets, column, threads, goal, fewest_to_prune), scenario);
    });
}

void bind_measures(py::module_& module) {
    py::native_enum<Metric>(module, "Metric", "enum.Enum")
        .value("PARTIAL_VOROS", Metric::partial_voros)
        .value("VOROS", Metric::voros)
        .value("PARTIAL_AUC", Metric::partial_auc)
        .value("AUC", Metric::auc)
        .value("AVERAGE_PRECISION", Metric::average_precision)
        .value("BEST_COST", Metric::best_cost)
        .value("BEST_WEIGHTED_ACCURACY", Metric::best_weighted_accuracy)
        .value("BEST_RECALL", Metric::best_recall)
        .finalize();
    py::native_enum<PointMember>(module, "PointMember", "enum.Enum")
        .value("COST", PointMember::cost)
        .value("NORMALIZED_COST", PointMember::normalized_cost)
        .value("PRECISION", PointMember::precision)
        .value("RECALL", PointMember::recall)
        .value("ALERT_RATE", PointMember::alert_rate)
        .finalize();
    py::class_<Measure>(module, "Measure", py::is_final())
        .def_static("of", Measure::of, "metric"_a)
        .def_static("at", Measure::at, "threshold"_a, "member"_a)
        .def_static("breaks", Measure::breaks, "threshold"_a, "limit"_a)
        .def_static("calling", python_measure, "function"_a, py::keep_alive<0, 1>())
        .def_readonly("can_prune", &Measure::can_prune)
        .def_readonly("criterion", &Measure::criterion)
        .def(
            "value",
            [](const Measure& x, const CurvePointer& curve, const Resolved& scenario) {
                return x.value(curve, scenario);
            },
            "curve"_a.none(false), "scenario"_a, ReleaseGil());
    module.def("value_of_scores", value_of_scores, "targets"_a, "scores"_a, "measure"_a,
               "scenario"_a, "threads"_a, "fewest_to_prune"_a);
}

void add_standing(Standings& standings, double value, const ConfusionCurve& curve,
                  const ScoredRows& model) {
    standings.add(value, curve, model.scores, model.targets.size);
}

py::list best_members(const Standings& standings) {
    py::list points;
    for (const Entry& entry : standings.entries()) {
        points.append(entry.best ? py::object(members_of(*entry.best, standings.scenario()))
                                 : py::none());
    }
    return points;
}

std::vector<Table> hulls(const Standings& standings) {
    std::vector<Table> tables;
    for (const Entry& entry : standings.entries()) {
        tables.push_back(Table::of(entry.feasible_hull, standings.scenario().has_whole_counts()));
    }
    return tables;
}

auto cheapest(const Standings& standings) {
    std::vector<std::tuple<double, double, std::vector<std::size_t>>> rows;
    for (auto& [ratios, models] : standings.cheapest()) {
        rows.emplace_back(ratios.low, ratios.high, std::move(models));
    }
    return rows;
}

// Returns arrays with a row for each of the standings, and a column for each model.
py::dict columns_of(const std::vector<const Standings*>& parts, std::size_t models) {
    py::dict columns;
    const auto add_column = [&](const char* name, auto values_of) {
        std::vector<double> all;
        for (const Standings* part : parts) {
            std::vector<double> values = part ? values_of(*part) : std::vector<double>();
            values.resize(models, kNaN);
            all.insert(all.end(), values.begin(), values.end());
        }
        columns[name] = to_array(all).reshape({parts.size(), models});
    };
    const auto of_entry = [&](const char* name, auto value_of) {
        add_column(name, [&](const Standings& part) {
            std::vector<double> values;
            for (const Entry& entry : part.entries()) values.push_back(value_of(entry));
            return values;
        });
    };
    const auto of_best = [&](const char* name, auto value_of) {
        of_entry(name, [&](const Entry& x) { return x.best ? value_of(*x.best) : kNaN; });
    };
    add_column("regret", [](const Standings& x) { return x.regrets(); });
    of_entry("value", [](const Entry& x) { return x.value; });
    of_entry("auc", [](const Entry& x) { return x.auc; });
    of_entry("next_lower", [](const Entry& x) { return x.next_lower; });
    of_best("threshold", [](const OperatingPoint& x) { return x.threshold; });
    of_best("precision", [](const OperatingPoint& x) { return x.precision; });
    of_best("recall", [](const OperatingPoint& x) { return x.recall; });
    of_best("alert_rate", [](const OperatingPoint& x) { return x.alert_rate; });
    of_best("weighted_accuracy", [](const OperatingPoint& x) { return 1 - x.normalized_cost; });
    of_best("cost", [](const OperatingPoint& x) { return x.cost.value_or(kNaN); });
    return columns;
}

GroupedRows group_rows(const Partition& groups, const std::vector<ScoredRows>& models) {
    for (const ScoredRows& model : models) {
        check_same_rows(model.targets.size, groups.rows());
        if (!model.ruled != !models[0].ruled) throw py::value_error("these have other rules");
    }
    return without_gil([&] { return GroupedRows(groups, models); });
}

auto compare_groups(const GroupedRows& rows, std::size_t first, std::size_t count,
                    const Scenario& scenario, const Measure& measure) {
    std::vector<std::optional<Standings>> standings;
    for (std::size_t group = first; group < std::min(first + count, rows.groups()); ++group) {
        standings.push_back(rows.compare(group, scenario, measure));
    }
    return standings;
}

OtherFolds given_folds(const std::vector<CurvePointer>& curves) {
    std::vector<FoldPoints> folds;
    for (const CurvePointer& curve : curves) {
        if (!curve) throw py::value_error("each fold needs a curve");
        folds.push_back(listed_points(*curve));
    }
    return OtherFolds(std::move(folds));
}

OtherFolds dealt_folds(const DealtRows& rows, const ScoredRows& model) {
    rows.check_suits(model);
    if (rows.folds->are_divided()) throw py::value_error("each row must be in one fold");
    return OtherFolds(dealt_points(
        {kFoldsADeal, rows.folds->slots(0), rows.error_cost, rows.has_refunds}, model));
}

HeldOutPath path_of(const OtherFolds& folds, const OtherFolds::Scenarios& scenarios,
                    const Resolved& pooled, std::pair<double, double> slopes) {
    return held_out_path(folds, scenarios, pooled, {slopes.first, slopes.second});
}

void bind_other_folds(py::module_& module) {
    py::class_<DealtRows>(module, "DealtRows", py::is_final())
        .def(py::init(
                 [](const Shared<Folds>& folds, const ScoredRows& model, const Resolved& scenario) {
                     return without_gil([&] { return DealtRows(folds, model, scenario); });
                 }),
             "folds"_a.none(false), "model"_a, "scenario"_a)
        .def_property_readonly("training", [](const DealtRows& x) { return x.training; });
    py::class_<HeldOutPath>(module, "HeldOutPath", py::is_final())
        .def_property_readonly("slopes", [](const HeldOutPath& x) { return to_array(x.slopes); })
        .def_property_readonly("tp", [](const HeldOutPath& x) { return to_array(x.tp); })
        .def_property_readonly("fp", [](const HeldOutPath& x) { return to_array(x.fp); })
        .def_readonly("folds_without_choice", &HeldOutPath::folds_without_choice)
        .def_readonly("breaks_limit", &HeldOutPath::breaks_limit)
        .def("volume", held_out_volume, "pooled"_a, ReleaseGil());
    py::class_<OtherFolds>(module, "OtherFolds", py::is_final())
        .def_static("given", given_folds, "curves"_a, ReleaseGil())
        .def_static("dealt", dealt_folds, "rows"_a, "model"_a, ReleaseGil())
        .def("outcomes", &OtherFolds::outcomes, "scenarios"_a, "criterion"_a, ReleaseGil())
        .def("path", path_of, "scenarios"_a, "pooled"_a, "slopes"_a, ReleaseGil())
        .def("raised_to_limits", raised_to_limits, "thresholds"_a, "pooled"_a, ReleaseGil());
}

}  // namespace

void bind_compare(py::module_& module) {
    bind_measures(module);
    bind_other_folds(module);
    py::class_<Standings>(module, "Standings", py::is_final())
        .def(py::init<const Resolved&>(), "scenario"_a)
        .def_static("columns", columns_of, "parts"_a, "models"_a)
        .def("add", add_standing, "value"_a, "curve"_a, "model"_a, ReleaseGil())
        .def_property_readonly("scenario", &Standings::scenario)
        .def("best_members", best_members)
        .def("hulls", hulls)
        .def("cheapest", cheapest);
    py::class_<GroupedRows>(module, "GroupedRows", py::is_final())
        .def(py::init(&group_rows), "groups"_a, "models"_a, py::keep_alive<1, 3>())
        .def("model_in", &GroupedRows::model_in, "group"_a, "model"_a, ReleaseGil(),
             py::keep_alive<0, 1>())
        .def("compare", compare_groups, "first"_a, "count"_a, "scenario"_a, "measure"_a,
             ReleaseGil());
}

}  // namespace costsweep
