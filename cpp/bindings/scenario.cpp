// Costs and limits, applied to points, tables and hulls.
#include "kernel/metrics/scenario.hpp"

#include <pybind11/native_enum.h>

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "bindings/table.hpp"
#include "kernel/metrics/audit.hpp"
#include "kernel/metrics/table_columns.hpp"

namespace costsweep {
namespace {

// Reads the limits from a dict. A limit that is absent or None limits nothing, and other keys are
// ignored.
LimitValues limit_values(const py::dict& limits) {
    LimitValues values;
    for (std::size_t i = 0; i < values.size(); ++i) {
        const py::handle value = PyDict_GetItemString(limits.ptr(), kLimits[i].name);
        values[i] = value && !value.is_none() ? value.cast<double>() : kLimits[i].unlimited();
    }
    return values;
}

Scenario make_scenario(py::handle costs, const py::dict& limits, std::optional<double> prevalence,
                       Alerting alerting, std::optional<AtEnds<double>> ends) {
    Scenario scenario{PerRowCosts{}, limit_values(limits), prevalence, alerting, ends};
    if (py::isinstance<CostRange>(costs)) {
        scenario.costs = costs.cast<const CostRange&>();
    } else if (!costs.is_none()) {
        scenario.costs = costs.cast<const FixedCosts&>();
    }
    return scenario;
}

Resolved resolve(const Scenario& scenario, const Totals& totals, std::optional<double> stated_size,
                 std::optional<double> stated_odds) {
    return {scenario, totals, {stated_size, stated_odds}};
}

std::vector<Resolved> at_ends(const Resolved& scenario) {
    const auto& ends = scenario.stated().prevalence_ends;
    if (!ends) return {scenario};
    return {scenario.at_prevalence((*ends)[0]), scenario.at_prevalence((*ends)[1])};
}

std::optional<Resolved> at_middle(const Resolved& scenario) {
    if (!scenario.stated().prevalence_ends) return std::nullopt;
    return scenario.at_prevalence(*scenario.stated().prevalence);
}

py::object count_of(double count, const Resolved& scenario) {
    if (scenario.has_whole_counts()) return py::int_(static_cast<std::int64_t>(count));
    return py::float_(count);
}

template <class T, void (TableColumns::*write)(T*) const>
Dense<T> table_column(const Resolved& scenario, const Table& table, std::size_t threads) {
    return table.with_columns([&](const auto& points) {
        const TableColumns columns{scenario, points, table.size(), threads};
        return filled_array<T>(columns.size, [&](T* out) { (columns.*write)(out); });
    });
}

// Takes a row of nine counts for each group, and returns a row of the members of MissBounds for
// each.
Dense<double> bound_misses_by_group(const Dense<std::int64_t>& counts, const py::dict& limits,
                                    double tail) {
    const LimitValues values = limit_values(limits);
    const auto groups = static_cast<std::size_t>(counts.size()) / 9;
    return filled_array<double>(7 * groups, [&, x = counts.data()](double* out) mutable {
        for (std::size_t i = 0; i < groups; ++i, x += 9) {
            check_stop();
            const MissBounds bounds = bound_misses(
                {{x[0], x[1], x[2]}, {x[3], x[4], x[5]}, {x[6], x[7], x[8]}}, values, tail);
            for (const double member :
                 {bounds.estimate, bounds.least, bounds.most, 1.0 * bounds.is_sampled,
                  1.0 * bounds.is_contradicted, 1.0 * bounds.broken_at_best,
                  1.0 * bounds.broken_at_worst}) {
                *out++ = member;
            }
        }
    });
}

void bind_limits(py::module_& module) {
    py::class_<Limit>(module, "Limit", py::is_final())
        .def_readonly("name", &Limit::name)
        .def_readonly("description", &Limit::description)
        .def_readonly("measure", &Limit::measure)
        .def_readonly("share_words", &Limit::share_words)
        .def_property_readonly("is_minimum",
                               [](const Limit& x) { return x.kind == Limit::least_share; })
        .def_property_readonly("is_count",
                               [](const Limit& x) { return x.kind == Limit::greatest_count; });
    py::dict limits;
    for (const Limit& limit : kLimits) limits[limit.name] = Limit(limit);
    module.attr("LIMITS") = limits;
    module.def("bound_misses", bound_misses_by_group, "counts"_a, "limits"_a, "tail"_a);
}

}  // namespace

py::dict members_of(const OperatingPoint& point, const Resolved& scenario) {
    py::list violated;
    for (std::size_t i = 0; i < std::size(kLimits); ++i) {
        if (point.violated >> i & 1) violated.append(kLimits[i].name);
    }
    py::dict members;
    members["threshold"] = point.threshold;
    members["tp"] = count_of(point.tp, scenario);
    members["fp"] = count_of(point.fp, scenario);
    members["fn"] = count_of(point.fn, scenario);
    members["tn"] = count_of(point.tn, scenario);
    members["precision"] = point.precision;
    members["recall"] = point.recall;
    members["fpr"] = point.fpr;
    members["alert_rate"] = point.alert_rate;
    members["cost"] = point.cost;
    members["total_cost"] = point.total_cost;
    members["total_saving"] = point.total_saving;
    members["normalized_cost"] = point.normalized_cost;
    members["weighted_accuracy"] = 1 - point.normalized_cost;
    members["violated"] = py::tuple(violated);
    return members;
}

void bind_scenario(py::module_& module) {
    bind_limits(module);

    py::native_enum<Criterion>(module, "Criterion", "enum.Enum")
        .value("COST", Criterion::cost)
        .value("WEIGHTED_ACCURACY", Criterion::weighted_accuracy)
        .value("ACCURACY", Criterion::accuracy)
        .value("YOUDEN", Criterion::youden)
        .value("TOPLEFT", Criterion::topleft)
        .value("RECALL", Criterion::recall)
        .finalize();

    py::native_enum<Alerting>(module, "Alerting", "enum.Enum")
        .value("PLAIN", Alerting::plain)
        .value("WHOLE_ALERTS", Alerting::whole_alerts)
        .value("SHARED_ALERTS", Alerting::shared_alerts)
        .finalize();

    py::class_<FixedCosts>(module, "FixedCosts", py::is_final())
        .def(py::init<double, double, double, double>(), "tp"_a, "fp"_a, "fn"_a, "tn"_a);

    py::class_<Resolved> resolved(module, "ResolvedScenario", py::is_final());
    py::class_<Scenario>(module, "Scenario", py::is_final())
        .def(py::init(&make_scenario), "costs"_a, "limits"_a, "prevalence"_a, "alerting"_a,
             "prevalence_ends"_a)
        .def("where_mistakes_may_pay",
             [](Scenario x) {
                 x.costs = PerRowCosts{true};
                 return x;
             })
        .def("resolve", resolve, "totals"_a, "stated_size"_a = py::none(),
             "stated_odds"_a = py::none());

    const auto by_class = [&](const char* of_negatives, const char* of_positives,
                              ByClass (Resolved::*get)() const) {
        resolved.def_property_readonly(of_negatives,
                                       [=](const Resolved& x) { return (x.*get)()[kNegative]; });
        resolved.def_property_readonly(of_positives,
                                       [=](const Resolved& x) { return (x.*get)()[kPositive]; });
    };
    by_class("negatives", "positives", &Resolved::weight);
    by_class("negative_scale", "positive_scale", &Resolved::scale);
    by_class("mean_fp_cost", "mean_fn_cost", &Resolved::mean_error_cost);
    resolved.def_property_readonly("stated", &Resolved::stated)
        .def_property_readonly("totals", [](const Resolved& x) { return x.totals(); })
        .def_property_readonly("size", [](const Resolved& x) { return sum_of(x.weight()); })
        .def_property_readonly("has_both_classes",
                               [](const Resolved& x) { return x.totals().has_both_classes(); })
        .def_property_readonly(
            "has_rule", [](const Resolved& x) { return x.stated().alerting != Alerting::plain; })
        .def_property_readonly("capacity", [](const Resolved& x) { return x.limits().capacity(); })
        .def_property_readonly("has_currency", &Resolved::has_currency)
        .def_property_readonly("has_row_costs", &Resolved::has_row_costs)
        .def_property_readonly("base_cost", &Resolved::base_cost)
        .def_property_readonly("error_cost",
                               [](const Resolved& x) { return sum_of(x.error_cost()); })
        .def_property_readonly("t", &Resolved::t)
        .def_property_readonly("distribution", &Resolved::distribution)
        .def_property_readonly("region_area",
                               [](const Resolved& x) { return feasible_region(x.limits()).area(); })
        .def_property_readonly("limits",
                               [](const Resolved& x) {
                                   py::dict limits;
                                   for (std::size_t i = 0; i < std::size(kLimits); ++i) {
                                       limits[kLimits[i].name] = x.limits().values()[i];
                                   }
                                   return limits;
                               })
        .def(
            "with_limits",
            [](const Resolved& x, const py::dict& limits) {
                return x.with_limits(limit_values(limits));
            },
            "limits"_a)
        .def_property_readonly("at_ends", at_ends)
        .def_property_readonly("at_middle", at_middle)
        .def("without_rule", &Resolved::without_rule, "totals"_a)
        .def("for_resample", &Resolved::for_resample, "totals"_a)
        .def(
            "point_members",
            [](const Resolved& x, const Point<double>& point) {
                return members_of(x.operating_point(point), x);
            },
            "point"_a)
        .def("cost_column", table_column<double, &TableColumns::write_costs>, "table"_a,
             "threads"_a)
        .def("weighted_accuracy_column",
             table_column<double, &TableColumns::write_weighted_accuracies>, "table"_a, "threads"_a)
        .def("feasible_column", table_column<bool, &TableColumns::write_feasible>, "table"_a,
             "threads"_a);
}

}  // namespace costsweep
