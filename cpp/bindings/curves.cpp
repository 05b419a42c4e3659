// Rows in; curves, summaries and tables out. The GIL is released for all per-row work.
#include <pybind11/stl.h>

#include <memory>
#include <optional>
#include <tuple>
#include <utility>
#include <variant>

#include "bindings/arrays.hpp"
#include "kernel/ranking.hpp"
#include "kernel/summary.hpp"
#include "kernel/table.hpp"
#include "kernel/tally.hpp"

namespace costsweep {
namespace {

struct BoundCurve {
    AnyCurve curve;
    py::object table;  // keeps alive the arrays that a TableCurve reads
};

using GoalTuple = std::tuple<int, double, double, double>;

template <class Work>
auto without_gil(Work work) {
    const py::gil_scoped_release released;
    return work();
}

py::tuple totals_tuple(const Totals& totals) {
    const auto pair = [](ByClass sums) { return py::make_tuple(+sums[0], +sums[1]); };
    return py::make_tuple(pair(totals.weight), pair(totals.stake), pair(totals.absolute_stake),
                          pair(totals.floor));
}

py::tuple rank_rows(const py::tuple& truth, const py::array& scores, std::size_t threads) {
    const Truth rows = truth_from(truth);
    const Column column = column_from(scores, rows.size);
    if (column.type != Type::f32 && column.type != Type::f64) {
        throw py::type_error("the kernel needs float32 or float64 scores");
    }
    Ranking ranking = without_gil([&] { return rank(rows, column, threads); });
    return py::make_tuple(BoundCurve{std::move(ranking.curve), py::none()},
                          totals_tuple(ranking.totals));
}

py::tuple tally_rows(const py::tuple& truth, const py::tuple& decisions, std::size_t threads) {
    const Truth rows = truth_from(truth);
    const Labels flags = labels_from(decisions, rows.size);
    const Tally sums = without_gil([&] { return tally(rows, flags, threads); });
    return py::make_tuple(to_tuple(sums.flagged), totals_tuple(sums.totals));
}

template <class Count>
AnyCurve table_curve(const Columns<Count>& columns, std::size_t size) {
    return std::unique_ptr<Curve<Count>>(std::make_unique<TableCurve<Count>>(columns, size));
}

template <class Count>
py::tuple summarize_curve(const Curve<Count>& curve, const Question& question,
                          std::size_t threads) {
    if (question.goal && question.goal->kind == Goal::stakes && !curve.has_row_costs()) {
        throw py::value_error("this curve has no per-row costs");
    }
    const Summary<Count> summary = without_gil([&] { return summarize(curve, question, threads); });
    const auto vertices = [](bool wanted, const UpperHull<Count>& hull) -> py::object {
        if (wanted) return to_table(hull.vertices());
        return py::none();
    };
    py::object best = py::none();
    if (const auto point = summary.best.point()) best = to_tuple(*point);
    const double partial = question.partial_area ? summary.partial_area.share(question.limits) : 0;
    return py::make_tuple(best, summary.areas.auc(), summary.areas.average_precision(), partial,
                          vertices(question.hull, summary.hull),
                          vertices(question.feasible_hull, summary.feasible_hull));
}

py::tuple summarize_any(const BoundCurve& self, const Limits& limits,
                        const std::optional<GoalTuple>& goal, bool areas, bool partial_area,
                        bool hull, bool feasible_hull, std::size_t threads) {
    Question question{limits, std::nullopt, areas, partial_area, hull, feasible_hull};
    if (goal) {
        const auto [kind, per_miss, per_alarm, tolerance] = *goal;
        question.goal = {static_cast<Goal::Kind>(kind), per_miss, per_alarm, tolerance};
    }
    return std::visit([&](const auto& curve) { return summarize_curve(*curve, question, threads); },
                      self.curve);
}

template <class Count>
py::tuple tabulate_curve(const Curve<Count>& curve, std::size_t threads) {
    py::tuple table = empty_table<Count>(curve.size(), curve.has_row_costs());
    const Columns<Count> columns = columns_from<Count>(table, curve.size());
    without_gil([&] { tabulate(curve, columns, threads); });
    return table;
}

}  // namespace

void bind_curves(py::module_& module) {
    py::class_<BoundCurve>(module, "Curve", py::is_final())
        .def("summarize", summarize_any)
        .def("tabulate", [](const BoundCurve& self, std::size_t threads) {
            return std::visit([&](const auto& curve) { return tabulate_curve(*curve, threads); },
                              self.curve);
        });

    module.def("rank", rank_rows);
    module.def("tally", tally_rows);
    module.def("curve_of", [](const py::tuple& table) {
        const auto curve = [](const auto& columns, std::size_t size) {
            return table_curve(columns, size);
        };
        return BoundCurve{with_table(table, curve), table};
    });
    module.def("first_other", [](const py::array& values, double value) {
        const auto size = static_cast<std::size_t>(values.size());
        return first_other(column_from(values, size), size, value);
    });
}

}  // namespace costsweep
