// Budgets for each period, and scores as risks.
#include <cstdint>
#include <vector>

#include "bindings/arrays.hpp"
#include "kernel/metrics/risks.hpp"
#include "kernel/prune/budget.hpp"

namespace costsweep {
namespace {

Budget make_budget(const BoundTargets& targets, py::handle periods, double alerts,
                   double negative_scale, double positive_scale) {
    const std::int64_t* const codes = items_of<std::int64_t>(periods, targets.size);
    if (!codes || targets.size == 0) throw py::value_error("a budget needs rows and their periods");
    const ByClass scale{negative_scale, positive_scale};
    return without_gil([&] { return Budget(targets, codes, alerts, scale); });
}

py::tuple serve(const Budget& budget, py::handle scores, bool whole_rows) {
    const Column column = scores_from(scores, budget.rows());
    const ServedRows served = without_gil([&] { return budget.serve(column, whole_rows); });
    return py::make_tuple(to_array(served.rows), to_array(served.shares));
}

py::array exceeded_by(const Budget& budget, const BoundLabels& decisions) {
    const Labels flags = decisions.of(budget.rows());
    return to_array(without_gil([&] { return budget.exceeded_by(flags); })).view("bool");
}

ScoreSums score_sums(const BoundTargets& targets, py::handle scores) {
    const Column column = scores_from(scores, targets.size);
    return without_gil([&] { return sum_scores(targets, column); });
}

Dense<double> risks(const RiskSteps& steps, const py::array& scores) {
    const auto rows = static_cast<std::size_t>(scores.size());
    const Column column = scores_from(scores, rows);
    return filled_array<double>(rows, [&](double* out) { steps.write_risks(column, rows, out); });
}

Dense<double> savings(const RiskSteps& steps, const py::array& scores, const py::dict& by) {
    const auto rows = static_cast<std::size_t>(scores.size());
    const Column column = scores_from(scores, rows);
    const auto cost = [&](const char* outcome) { return column_from(by[outcome], rows); };
    const RowCosts costs{cost("tp"), cost("fp"), cost("fn"), cost("tn")};
    return filled_array<double>(
        rows, [&](double* out) { steps.write_savings(column, costs, rows, out); });
}

}  // namespace

void bind_policies(py::module_& module) {
    py::class_<Budget>(module, "Budget", py::is_final())
        .def(py::init(&make_budget), "targets"_a, "periods"_a, "alerts"_a, "negative_scale"_a = 1,
             "positive_scale"_a = 1, py::keep_alive<1, 2>(), py::keep_alive<1, 3>())
        .def_property_readonly("capacity", &Budget::capacity)
        .def_property_readonly("capacities",
                               [](const Budget& x) { return to_array(x.capacities()); })
        .def("serve", serve, "scores"_a, "whole_rows"_a = false)
        .def("exceeded_by", exceeded_by, "decisions"_a);

    py::class_<ScoreSums>(module, "ScoreSums", py::is_final())
        .def(py::init(&score_sums), "targets"_a, "scores"_a)
        .def_readonly("squared_error", &ScoreSums::squared_error)
        .def_readonly("sum", &ScoreSums::sum)
        .def_readonly("least", &ScoreSums::least)
        .def_readonly("greatest", &ScoreSums::greatest);

    py::class_<RiskSteps>(module, "RiskSteps", py::is_final())
        .def(py::init<std::vector<double>, std::vector<double>>(), "least_scores"_a, "risks"_a)
        .def("risks", risks, "scores"_a)
        .def("savings", savings, "scores"_a, "costs"_a);
}

}  // namespace costsweep
