// Rows in; curves, summaries and tables out. The GIL is released for all per-row work.
#include <pybind11/stl.h>

#include <array>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>
#include <variant>

#include "bindings/arrays.hpp"
#include "kernel/ranking.hpp"
#include "kernel/summary.hpp"
#include "kernel/survey.hpp"
#include "kernel/table.hpp"
#include "kernel/tally.hpp"

namespace costsweep {
namespace {

struct BoundTruth {
    Truth rows;
    py::object arrays;  // keeps alive what `rows` points into
};

struct BoundCurve {
    AnyCurve curve;
    py::object table;  // keeps alive the arrays that a TableCurve reads
    Totals totals{};
};

struct BoundSurvey {
    std::unique_ptr<Survey> survey;
    py::object truth, scores;  // kept alive for the second pass
};

using GoalTuple = std::tuple<int, double, double, double>;

py::tuple totals_tuple(const Totals& totals) {
    const auto pair = [](ByClass sums) { return py::make_tuple(+sums[0], +sums[1]); };
    return py::make_tuple(pair(totals.weight), pair(totals.stake), pair(totals.absolute_stake),
                          pair(totals.floor));
}

BoundCurve rank_rows(const BoundTruth& truth, py::handle scores, std::size_t threads,
                     const std::array<double, 4>& above) {
    const Column column = scores_from(scores, truth.rows.size);
    const Point<double> start{0, above[0], above[1], above[2], above[3]};
    Ranking ranking = without_gil([&] { return rank(truth.rows, column, threads, start); });
    return {std::move(ranking.curve), py::none(), ranking.totals};
}

py::object survey_or_rank(const BoundTruth& truth, const py::object& scores, std::size_t threads) {
    const Column column = scores_from(scores, truth.rows.size);
    auto counted = without_gil([&] { return survey(truth.rows, column, threads); });
    if (!counted) return py::cast(rank_rows(truth, scores, threads, {}));
    return py::cast(BoundSurvey{std::move(counted), truth.arrays, scores});
}

py::tuple tally_rows(const BoundTruth& truth, const py::tuple& decisions, std::size_t threads) {
    const Truth& rows = truth.rows;
    const Labels flags = labels_from(decisions, rows.size);
    const Tally sums = without_gil([&] { return tally(rows, flags, threads); });
    return py::make_tuple(to_tuple(sums.flagged), totals_tuple(sums.totals));
}

template <class Count>
AnyCurve table_curve(const Columns<Count>& columns, std::size_t size) {
    return std::unique_ptr<Curve<Count>>(std::make_unique<TableCurve<Count>>(columns, size));
}

template <class Count>
Summary<Count> walk(const Curve<Count>& curve, const Question& question, std::size_t threads) {
    if (question.goal && question.goal->kind == Goal::stakes && !curve.has_row_costs()) {
        throw py::value_error("this curve has no per-row costs");
    }
    return without_gil([&] { return summarize(curve, question, threads); });
}

template <class Count>
py::tuple outline_curve(const Curve<Count>& curve, const Question& question) {
    const Summary<Count> summary = walk(curve, question, 1);
    return py::make_tuple(to_table(summary.outline(), curve.has_row_costs()), summary.areas.auc(),
                          summary.areas.average_precision());
}

template <class Count>
py::tuple summarize_curve(const Curve<Count>& curve, const Question& question,
                          std::size_t threads) {
    const Summary<Count> summary = walk(curve, question, threads);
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

py::tuple summarize_any(const AnyCurve& any, const Question& question, std::size_t threads) {
    return std::visit([&](const auto& curve) { return summarize_curve(*curve, question, threads); },
                      any);
}

Question make_question(const Limits& limits, const std::optional<GoalTuple>& goal, bool areas,
                       bool partial_area, bool hull, bool feasible_hull,
                       const std::optional<std::pair<double, double>>& slopes) {
    Question question{limits, std::nullopt, areas, partial_area, hull, feasible_hull, std::nullopt};
    if (goal) {
        const auto [kind, per_miss, per_alarm, tolerance] = *goal;
        question.goal = {static_cast<Goal::Kind>(kind), per_miss, per_alarm, tolerance};
    }
    if (slopes) question.slopes = {slopes->first, slopes->second};
    return question;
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
    py::class_<BoundTruth>(module, "Truth", py::is_final())
        .def(py::init(
            [](const py::tuple& arrays) { return BoundTruth{truth_from(arrays), arrays}; }));
    py::class_<Question>(module, "Question", py::is_final()).def(py::init(&make_question));

    py::class_<BoundCurve>(module, "Curve", py::is_final())
        .def("summarize",
             [](const BoundCurve& self, const Question& question, std::size_t threads) {
                 return summarize_any(self.curve, question, threads);
             })
        .def("outline",
             [](const BoundCurve& self, const Question& question) {
                 return std::visit(
                     [&](const auto& curve) { return outline_curve(*curve, question); },
                     self.curve);
             })
        .def("totals", [](const BoundCurve& self) { return totals_tuple(self.totals); })
        .def("__len__",
             [](const BoundCurve& self) {
                 return std::visit([](const auto& curve) { return curve->size(); }, self.curve);
             })
        .def("tabulate", [](const BoundCurve& self, std::size_t threads) {
            return std::visit([&](const auto& curve) { return tabulate_curve(*curve, threads); },
                              self.curve);
        });

    py::class_<BoundSurvey>(module, "Survey", py::is_final())
        .def("totals", [](const BoundSurvey& self) { return totals_tuple(self.survey->totals()); })
        .def("curve_for", [](const BoundSurvey& self, const Question& question,
                             std::size_t threads) {
            return BoundCurve{
                without_gil([&] { return self.survey->curve_for(question, threads); }), py::none()};
        });

    module.def("rank", [](const BoundTruth& truth, py::handle scores, std::size_t threads) {
        return rank_rows(truth, scores, threads, {});
    });
    module.def("rank_below", rank_rows);
    module.def("survey", survey_or_rank);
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
