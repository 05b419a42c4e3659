// Bootstrap draws, and the curves that they give.
#include <cstdint>
#include <memory>

#include "bindings/arrays.hpp"
#include "kernel/bootstrap/cost_spread.hpp"
#include "kernel/bootstrap/draw.hpp"
#include "kernel/bootstrap/resampled_curves.hpp"

namespace costsweep {
namespace {

void check_same_rows(std::size_t rows, std::size_t others) {
    if (rows != others) throw py::value_error("these are other rows");
}

Draws draws_from(const py::array& draws, std::size_t units) {
    if (draws.itemsize() == 1) return items_of<std::uint8_t>(draws, units);
    return items_of<std::int64_t>(draws, units);
}

SamplingUnits make_units(const BoundTargets& targets, const RowOrder& order, py::handle clusters) {
    check_same_rows(targets.size, order.size);
    const std::int64_t* const codes = items_of<std::int64_t>(clusters, targets.size);
    return without_gil([&] { return SamplingUnits(targets, order, codes); });
}

py::array draw_units(const SamplingUnits& units, std::uint64_t seed) {
    const std::uint32_t count = units.count();
    if (units.copies().empty()) {
        return filled_array<std::uint8_t>(count, [&](auto* out) { draw(seed, count, out); });
    }
    return filled_array<std::int64_t>(count, [&](auto* out) { units.draw_copies(seed, out); });
}

ResampledCurves make_curves(const BoundTargets& targets, const RowOrder& order,
                            const SamplingUnits& units, bool every_threshold) {
    check_same_rows(targets.size, order.size);
    check_same_rows(targets.size, units.rows());
    return without_gil([&] { return ResampledCurves(targets, order, units, every_threshold); });
}

std::shared_ptr<ConfusionCurve> curve_in(const ResampledCurves& curves, const py::array& draws) {
    const Draws times = draws_from(draws, curves.units());
    return without_gil([&] { return curves.curve(times); });
}

CostSpread make_spread(const BoundTargets& targets, const BoundLabels& decisions,
                       const SamplingUnits& units, const ResolvedScenario& scenario) {
    check_same_rows(targets.size, units.rows());
    const Labels flags = decisions.of(targets.size);
    return without_gil([&] { return CostSpread(targets, flags, units, scenario); });
}

double relative_error(const CostSpread& spread, const py::array& draws) {
    const Draws times = draws_from(draws, spread.units());
    return without_gil([&] { return spread.relative_error(times); });
}

}  // namespace

void bind_bootstrap(py::module_& module) {
    using Units = SamplingUnits;
    py::class_<Units>(module, "SamplingUnits", py::is_final())
        .def(py::init(&make_units), "targets"_a, "order"_a, "clusters"_a = py::none())
        .def_property_readonly("rows", &Units::rows)
        .def_property_readonly("draws", &Units::draws)
        .def_property_readonly("copies", [](const Units& x) { return to_array(x.copies()); })
        .def_property_readonly("needs_multinomial", &Units::needs_multinomial)
        .def("of_row", &Units::of_row, "row"_a)
        .def("draw", draw_units, "seed"_a)
        .def(
            "count_flagged",
            [](const Units& x, const BoundLabels& decisions) {
                return x.count_flagged(decisions.of(x.rows()));
            },
            "decisions"_a);

    py::class_<ResampledCurves>(module, "ResampledCurves", py::is_final())
        .def(py::init(&make_curves), "targets"_a, "order"_a, "units"_a, py::kw_only(),
             "every_threshold"_a = false)
        .def("curve", curve_in, "draws"_a, py::keep_alive<0, 1>());

    py::class_<CostSpread>(module, "CostSpread", py::is_final())
        .def(py::init(&make_spread), "targets"_a, "decisions"_a, "units"_a, "scenario"_a)
        .def("relative_error", relative_error, "draws"_a);
}

}  // namespace costsweep
