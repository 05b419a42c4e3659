// Cost curves, and distributions of costs.
#include <pybind11/native_enum.h>

#include <memory>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "bindings/table.hpp"
#include "kernel/geometry/cost_curve.hpp"
#include "kernel/geometry/cost_distribution.hpp"

namespace costsweep {
namespace {

CostRange make_range(RatioForm form, double low, double high, const py::object& quantile_function) {
    if (quantile_function.is_none()) return {form, low, high, nullptr};
    const auto to_values = [&](std::vector<double>& numbers) {
        const Doubles values = quantile_function(to_array(numbers));
        if (static_cast<std::size_t>(values.size()) != numbers.size()) {
            throw py::value_error("a cost distribution must give one result for each number");
        }
        numbers = to_vector(values);
    };
    return {form, low, high, std::make_shared<QuantileTable>(to_values, greatest_value(form))};
}

CostCurve make_cost_curve(py::handle hull, double negatives, double positives,
                          const std::optional<Doubles>& region) {
    Polygon polygon;
    for (py::ssize_t i = 1; region && i < region->size(); i += 2) {
        polygon.append({region->data()[i - 1], region->data()[i]});
    }
    return {hull_table(hull).points(), ByClass{negatives, positives}, polygon};
}

auto schedule_of(py::handle hull, double low, double high) {
    const Hull vertices = hull_table(hull).points();
    std::vector<std::tuple<double, double, double>> steps;
    for (const auto [ratios, vertex] : cheapest_by_ratio(vertices, {low, high})) {
        steps.emplace_back(ratios.low, ratios.high, vertices[vertex].threshold);
    }
    return steps;
}

// Returns what the ratios from `low` to `high` contribute to a point's mean normalized cost.
// `distribution` is of the ratio C_FP / C_FN, and `odds` is N / P.
double partial_mean_cost(const CostDistribution& distribution, double low, double high, double fpr,
                         double fnr, double odds) {
    const auto cost = [=](double ratio) {
        return CostShares::at_t(t_of(ratio * odds)).normalized_cost(fpr, fnr);
    };
    return distribution.partial_mean(cost, {low, high});
}

}  // namespace

void bind_geometry(py::module_& module) {
    py::class_<CostCurve>(module, "CostCurve", py::is_final())
        .def(py::init(&make_cost_curve), "hull"_a, "negatives"_a, "positives"_a,
             "region"_a = py::none())
        .def_property_readonly("region_area", [](const CostCurve& x) { return x.region().area(); })
        .def("cheapest_vertex", &CostCurve::cheapest_vertex, "slope"_a)
        .def("least_cost", py::vectorize(&CostCurve::least_cost), "slope"_a)
        .def("lesser_area", py::vectorize(&CostCurve::lesser_area), "slope"_a)
        .def(
            "lesser_region",
            [](const CostCurve& x, double slope) { return corners_of(x.lesser_region(slope)); },
            "slope"_a);
    module.def("cheapest_thresholds", schedule_of, "hull"_a, "low"_a, "high"_a);

    py::native_enum<RatioForm>(module, "RatioForm", "enum.Enum")
        .value("FP_TO_FN", RatioForm::fp_to_fn)
        .value("FN_TO_FP", RatioForm::fn_to_fp)
        .value("WEIGHT", RatioForm::weight)
        .value("T", RatioForm::t)
        .finalize();

    py::class_<CostRange>(module, "CostRange", py::is_final())
        .def(py::init(&make_range), "form"_a, "low"_a, "high"_a,
             "quantile_function"_a = py::none());

    py::class_<CostDistribution>(module, "CostDistribution", py::is_final())
        .def(py::init<const CostRange&, double, double>(), "costs"_a, "odds"_a, "stated_odds"_a)
        .def_property_readonly(
            "support",
            [](const CostDistribution& x) { return std::pair(x.support().low, x.support().high); })
        .def(
            "t_at",
            [](const CostDistribution& x, const Doubles& quantiles) {
                std::vector<double> values = to_vector(quantiles);
                for (double& value : values) value = t_of(x.slope_at(value));
                return to_array(values);
            },
            "quantiles"_a)
        .def(
            "probability",
            [](const CostDistribution& x, double low, double high) {
                return x.partial_mean([](double) { return 1.0; }, {low, high});
            },
            "low"_a, "high"_a)
        .def("partial_mean_cost", partial_mean_cost, "low"_a, "high"_a, py::kw_only(), "fpr"_a,
             "fnr"_a, "odds"_a);
}

}  // namespace costsweep
