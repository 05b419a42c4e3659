// Scores as risks, and a policy's alerts on rows that lack labels.
#include <cstdint>
#include <vector>

#include "bindings/arrays.hpp"
#include "kernel/metrics/audit.hpp"
#include "kernel/metrics/risks.hpp"
#include "kernel/metrics/scenario.hpp"

namespace costsweep {
namespace {

ScoreSums score_sums(const BoundTargets& targets, py::handle scores) {
    const Column column = scores_from(scores, targets.size);
    return without_gil([&] { return sum_scores(targets, column); });
}

Dense<double> risks(const RiskSteps& steps, const py::array& scores) {
    const auto rows = static_cast<std::size_t>(scores.size());
    const Column column = scores_from(scores, rows);
    return filled_array<double>(rows, [&](double* out) { steps.write_risks(column, rows, out); });
}

RowCosts costs_by_outcome(const py::dict& cost_arrays, std::size_t rows) {
    const auto cost = [&](const char* outcome) { return column_from(cost_arrays[outcome], rows); };
    return {cost("tp"), cost("fp"), cost("fn"), cost("tn")};
}

Dense<double> savings(const RiskSteps& steps, const py::array& scores,
                      const py::dict& cost_arrays) {
    const auto rows = static_cast<std::size_t>(scores.size());
    const Column column = scores_from(scores, rows);
    const RowCosts costs = costs_by_outcome(cost_arrays, rows);
    return filled_array<double>(
        rows, [&](double* out) { steps.write_savings(column, costs, rows, out); });
}

Column only(const double& number) { return {reinterpret_cast<const char*>(&number), 0, Type::f64}; }

double risk(const RiskSteps& steps, double score) {
    double out;
    steps.write_risks(only(score), 1, &out);
    return out;
}

double saving(const RiskSteps& steps, double score, double tp, double fp, double fn, double tn) {
    double out;
    steps.write_savings(only(score), {only(tp), only(fp), only(fn), only(tn)}, 1, &out);
    return out;
}

py::object labels_with_gaps(const py::array& labels) {
    const auto rows = static_cast<std::size_t>(labels.size());
    const Column column = column_from(labels, rows);
    bool are_valid = column.type == Type::f64;
    const auto codes = filled_array<std::uint8_t>(rows, [&](std::uint8_t* out) {
        are_valid = are_valid && read_labels_with_gaps(column, rows, out);
    });
    return are_valid ? py::object(codes) : py::none();
}

py::tuple tally_groups(const py::array& labels, py::handle flagged, py::handle audited,
                       py::handle groups, std::size_t count, const py::dict& costs) {
    const auto size = static_cast<std::size_t>(labels.size());
    const MonitoredRows rows{
        size,
        items_of<std::uint8_t>(labels, size),
        items_of<std::uint8_t>(flagged, size),
        items_of<std::uint8_t>(audited, size),
        items_of<std::int64_t>(groups, size),
        count,
        costs.empty() ? std::nullopt : std::optional(costs_by_outcome(costs, size))};
    std::vector<std::int64_t> counts;
    std::vector<double> saving_bounds;
    for (const GroupSums& sums : without_gil([&] { return sum_groups(rows); })) {
        counts.insert(counts.end(), sums.counts.begin(), sums.counts.end());
        saving_bounds.insert(saving_bounds.end(),
                             {sums.least_saving.value(), sums.most_saving.value()});
    }
    return py::make_tuple(to_array(counts), to_array(saving_bounds));
}

}  // namespace

void bind_policies(py::module_& module) {
    module.def(
        "ranked_scores",
        [](const ConfusionCurve& curve, const ResolvedScenario& scenario, const Doubles& ranks,
           const Doubles& cuts) {
            const RankedScores found =
                without_gil([&, rising = to_vector(ranks), falling = to_vector(cuts)] {
                    return ranked_scores(curve, scenario.scale(), rising, falling);
                });
            return py::make_tuple(to_array(found.scores), to_array(found.ranks), found.total);
        },
        "curve"_a, "scenario"_a, "ranks"_a, "cuts"_a);
    module.def("labels_with_gaps", labels_with_gaps, "labels"_a);
    module.def("tally_groups", tally_groups, "labels"_a, "flagged"_a, "audited"_a, "groups"_a,
               "count"_a, "costs"_a);

    py::class_<ScoreSums>(module, "ScoreSums", py::is_final())
        .def(py::init(&score_sums), "targets"_a, "scores"_a)
        .def_readonly("squared_error", &ScoreSums::squared_error)
        .def_readonly("sum", &ScoreSums::sum)
        .def_readonly("least", &ScoreSums::least)
        .def_readonly("greatest", &ScoreSums::greatest);

    py::class_<RiskSteps>(module, "RiskSteps", py::is_final())
        .def(py::init<std::vector<double>, std::vector<double>, bool>(), "least_scores"_a,
             "risks"_a, "joined"_a)
        .def("risks", risks, "scores"_a)
        .def("risk", risk, "score"_a)
        .def("saving", saving, "score"_a, "tp"_a, "fp"_a, "fn"_a, "tn"_a)
        .def("savings", savings, "scores"_a, "costs"_a);
}

}  // namespace costsweep
