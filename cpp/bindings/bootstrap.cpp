// Bootstrap resamples, and the measures on them.
#include <pybind11/native_enum.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "bindings/arrays.hpp"
#include "kernel/bootstrap/resampler.hpp"

namespace costsweep {
namespace {

template <class T>
using Shared = std::shared_ptr<T>;

SamplingUnits make_units(const BoundTargets& targets, const RowOrder& order, py::handle clusters) {
    check_same_rows(targets.size, order.size);
    const std::int64_t* const codes = items_of<std::int64_t>(clusters, targets.size);
    return without_gil([&] { return SamplingUnits(targets, order, codes); });
}

ResampledCurves make_curves(const BoundTargets& targets, const RowOrder& order,
                            const SamplingUnits& units, bool every_threshold, const Budget* budget,
                            py::handle shares) {
    check_same_rows(targets.size, order.size);
    check_same_rows(targets.size, units.rows());
    const double* const served = items_of<double>(shares, targets.size);
    if (!budget != !served) throw py::value_error("a budget and its shares go together");
    if (budget) check_same_rows(targets.size, budget->rows());
    return without_gil([&] {
        ResampledCurves curves(targets, order, units, every_threshold);
        if (budget) curves.apply(*budget, served, targets, order, units, every_threshold);
        return curves;
    });
}

CostSpread make_spread(const BoundTargets& targets, const BoundLabels& decisions,
                       const SamplingUnits& units, const ResolvedScenario& scenario) {
    check_same_rows(targets.size, units.rows());
    const Labels flags = decisions.of(targets.size);
    return without_gil([&] { return CostSpread(targets, flags, units, scenario); });
}

ResampledModel make_model(const Shared<ResampledCurves>& curves, const ResolvedScenario& scenario,
                          const std::vector<Measure>& measures,
                          const std::vector<Shared<CostSpread>>& spreads) {
    return {curves, scenario, measures, {spreads.begin(), spreads.end()}};
}

Resampler make_resampler(const Shared<SamplingUnits>& units,
                         const std::vector<ResampledModel>& models, Resampler::Way way) {
    return without_gil([&] { return Resampler(units, models, way); });
}

py::array measure(const Resampler& resampler, const Dense<std::uint64_t>& seeds) {
    const auto count = static_cast<std::size_t>(seeds.size());
    const std::size_t numbers = resampler.numbers();
    const auto write = [&, seed = seeds.data()](double* out) {
        for (std::size_t i = 0; i < count; ++i) resampler.measure(seed[i], out + i * numbers);
    };
    return filled_array<double>(count * numbers, write).reshape({count, numbers});
}

bool draws_every_row(const Resampler& resampler, std::uint64_t seed) {
    std::vector<double> unused(resampler.numbers());
    return resampler.measure(seed, unused.data());
}

py::array draws(const Resampler& resampler, std::uint64_t seed) {
    const auto copy = [](const auto& times) {
        return to_array(std::vector<std::int64_t>(times.data(), times.data() + times.size()));
    };
    return std::visit(copy, resampler.draws(seed));
}

}  // namespace

void bind_bootstrap(py::module_& module) {
    using Units = SamplingUnits;
    py::class_<Units, Shared<Units>>(module, "SamplingUnits", py::is_final())
        .def(py::init(&make_units), "targets"_a, "order"_a, "clusters"_a = py::none())
        .def_property_readonly("rows", &Units::rows)
        .def_property_readonly("draws", &Units::draws)
        .def_property_readonly("have_copies", [](const Units& x) { return !x.copies().empty(); })
        .def("of_row", &Units::of_row, "row"_a)
        .def(
            "count_flagged",
            [](const Units& x, const BoundLabels& decisions) {
                return x.count_flagged(decisions.of(x.rows()));
            },
            "decisions"_a);

    py::class_<ResampledCurves, Shared<ResampledCurves>>(module, "ResampledCurves", py::is_final())
        .def(py::init(&make_curves), "targets"_a, "order"_a, "units"_a, py::kw_only(),
             "every_threshold"_a = false, "budget"_a = py::none(), "shares"_a = py::none());

    py::class_<CostSpread, Shared<CostSpread>>(module, "CostSpread", py::is_final())
        .def(py::init(&make_spread), "targets"_a, "decisions"_a, "units"_a, "scenario"_a);

    py::class_<ResampledModel>(module, "ResampledModel", py::is_final())
        .def(py::init(&make_model), "curves"_a.none(false), "scenario"_a, "measures"_a, "spreads"_a)
        .def_property_readonly("measures",
                               [](const ResampledModel& x) { return x.measures.size(); })
        .def_property_readonly("spreads", [](const ResampledModel& x) { return x.spreads.size(); });

    py::native_enum<Resampler::Way>(module, "Way", "enum.Enum")
        .value("QUICKEST", Resampler::Way::quickest)
        .value("BY_ROWS", Resampler::Way::by_rows)
        .value("BY_CELLS", Resampler::Way::by_cells)
        .value("WRONG_GUESS", Resampler::Way::wrong_guess)
        .finalize();

    py::class_<Resampler>(module, "Resampler", py::is_final())
        .def(py::init(&make_resampler), "units"_a.none(false), "models"_a,
             "way"_a = Resampler::Way::quickest)
        .def("measure", measure, "seeds"_a)
        .def("draws", draws, "seed"_a)
        .def("draws_every_row", draws_every_row, "seed"_a, ReleaseGil());
}

}  // namespace costsweep
