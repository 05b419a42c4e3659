// Bootstrap resamples, and the measures on them.
#include <pybind11/native_enum.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "bindings/arrays.hpp"
#include "kernel/bootstrap/resampler.hpp"

namespace costsweep {
namespace {

SamplingUnits make_units(const ScoredRows& model, const RowOrder& order, py::handle clusters) {
    const std::int64_t* const codes = items_of<std::int64_t>(clusters, model.targets.size);
    if (codes) return without_gil([&] { return SamplingUnits(model.targets, codes); });
    if (model.ruled) throw py::value_error("rows under a rule are drawn in clusters");
    check_same_rows(model.targets.size, order.size);
    return without_gil([&] { return SamplingUnits(model.targets, order); });
}

ResampledCurves make_curves(const ScoredRows& model, const RowOrder& order,
                            const SamplingUnits& units, ResampledCurves::Thresholds kept) {
    check_same_rows(model.targets.size, units.rows());
    return without_gil([&] { return ResampledCurves(model, order, units, kept); });
}

CostSpread make_spread(const ScoredRows& model, double threshold, const SamplingUnits& units,
                       const ResolvedScenario& scenario) {
    check_same_rows(model.targets.size, units.rows());
    return without_gil([&] { return CostSpread(model, threshold, units, scenario); });
}

std::int64_t count_positive(const SamplingUnits& units, const ScoredRows& model) {
    check_same_rows(model.targets.size, units.rows());
    return without_gil([&] { return units.count_flagged(model.counted().labels); });
}

py::list shares_by_class(const SamplingUnits& units, const ScoredRows& model,
                         const Totals& totals) {
    check_same_rows(model.targets.size, units.rows());
    py::list classes;
    for (const ClassShares& x : without_gil([&] { return class_shares(model, units, totals); })) {
        classes.append(py::make_tuple(x.rows, x.weight.squares, x.weight.greatest,
                                      x.error_cost.squares, x.error_cost.greatest, x.unit_squares));
    }
    return classes;
}

ResampledModel make_model(const Shared<ResampledCurves>& curves, const ResolvedScenario& scenario,
                          const std::vector<Measure>& measures,
                          const std::vector<Shared<CostSpread>>& spreads) {
    return {curves, scenario, measures, {spreads.begin(), spreads.end()}};
}

Resampler make_resampler(const Shared<SamplingUnits>& units,
                         const std::vector<ResampledModel>& models, Resampler::DrawMethod method) {
    return without_gil([&] { return Resampler(units, models, method); });
}

py::array measure(const Resampler& resampler, const Dense<std::uint64_t>& seeds) {
    const auto count = static_cast<std::size_t>(seeds.size());
    const std::size_t numbers = resampler.numbers();
    const auto write = [&, first = seeds.data()](double* out) {
        resampler.measure(first, count, out);
    };
    return filled_array<double>(count * numbers, write).reshape({count, numbers});
}

bool draws_every_row(const Resampler& resampler, std::uint64_t seed) {
    std::vector<double> unused(resampler.numbers());
    return resampler.measure(&seed, 1, unused.data()) > 0;
}

py::array draws(const Resampler& resampler, std::uint64_t seed) {
    const auto copy = [](const auto& draw_counts) {
        return to_array(
            std::vector<std::int64_t>(draw_counts.data(), draw_counts.data() + draw_counts.size()));
    };
    return std::visit(copy, resampler.draws(seed));
}

}  // namespace

void bind_bootstrap(py::module_& module) {
    using Units = SamplingUnits;
    py::class_<Units, Shared<Units>>(module, "SamplingUnits", py::is_final())
        .def(py::init(&make_units), "model"_a, "order"_a, "clusters"_a = py::none())
        .def_property_readonly("rows", &Units::rows)
        .def_property_readonly("draws", &Units::draws)
        .def_property_readonly("have_copies", [](const Units& x) { return !x.copies().empty(); })
        .def("of_row", &Units::of_row, "row"_a)
        .def(
            "count_flagged",
            [](const Units& x, const BoundLabels& decisions) {
                return without_gil(
                    [&, flags = decisions.of(x.rows())] { return x.count_flagged(flags); });
            },
            "decisions"_a)
        .def("count_positive", count_positive, "model"_a)
        .def("class_shares", shares_by_class, "model"_a, "totals"_a);

    using Thresholds = ResampledCurves::Thresholds;
    py::native_enum<Thresholds>(module, "Thresholds", "enum.Enum")
        .value("ALL", Thresholds::all)
        .value("CORNERS", Thresholds::corners)
        .value("GAINS", Thresholds::gains)
        .finalize();

    py::class_<ResampledCurves, Shared<ResampledCurves>>(module, "ResampledCurves", py::is_final())
        .def(py::init(&make_curves), "model"_a, "order"_a, "units"_a,
             "kept"_a = Thresholds::corners);

    py::class_<CostSpread, Shared<CostSpread>>(module, "CostSpread", py::is_final())
        .def(py::init(&make_spread), "model"_a, "threshold"_a, "units"_a, "scenario"_a);

    py::class_<ResampledModel>(module, "ResampledModel", py::is_final())
        .def(py::init(&make_model), "curves"_a.none(false), "scenario"_a, "measures"_a, "spreads"_a)
        .def_property_readonly("measures",
                               [](const ResampledModel& x) { return x.measures.size(); })
        .def_property_readonly("spreads", [](const ResampledModel& x) { return x.spreads.size(); });

    py::native_enum<Resampler::DrawMethod>(module, "DrawMethod", "enum.Enum")
        .value("QUICKEST", Resampler::DrawMethod::quickest)
        .value("BY_ROWS", Resampler::DrawMethod::by_rows)
        .value("BY_CELLS", Resampler::DrawMethod::by_cells)
        .value("WRONG_GUESS", Resampler::DrawMethod::wrong_guess)
        .finalize();

    py::class_<Resampler>(module, "Resampler", py::is_final())
        .def(py::init(&make_resampler), "units"_a.none(false), "models"_a,
             "way"_a = Resampler::DrawMethod::quickest)
        .def("measure", measure, "seeds"_a)
        .def("draws", draws, "seed"_a)
        .def("draws_every_row", draws_every_row, "seed"_a, ReleaseGil());
}

}  // namespace costsweep
