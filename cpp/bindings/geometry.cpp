// Hulls and regions, and means over distributions of costs.
#include <pybind11/stl.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "bindings/arrays.hpp"
#include "kernel/frontier.hpp"
#include "kernel/quadrature.hpp"

namespace costsweep {
namespace {

using Doubles = py::array_t<double, py::array::c_style | py::array::forcecast>;

Frontier make_frontier(const Doubles& fpr, const Doubles& tpr, const Doubles& region) {
    if (fpr.size() == 0 || fpr.size() != tpr.size()) throw py::value_error("not a hull");
    std::vector<Rates> hull;
    for (py::ssize_t i = 0; i < fpr.size(); ++i) hull.push_back({fpr.data()[i], tpr.data()[i]});
    Polygon polygon;
    for (py::ssize_t i = 1; i < region.size(); i += 2) {
        polygon.append({region.data()[i - 1], region.data()[i]});
    }
    return {std::move(hull), polygon};
}

py::array_t<double> to_array(const std::vector<double>& values) {
    return py::array_t<double>(static_cast<py::ssize_t>(values.size()), values.data());
}

// A method of one number, applied to each number of an array.
template <class Object, double (Object::*Method)(double) const>
py::array_t<double> for_each(const Object& object, const Doubles& numbers) {
    py::array_t<double> out(
        std::vector<py::ssize_t>(numbers.shape(), numbers.shape() + numbers.ndim()));
    std::transform(numbers.data(), numbers.data() + numbers.size(), out.mutable_data(),
                   [&](double number) { return (object.*Method)(number); });
    return out;
}

double integrate_function(const Doubles& edges, const py::function& function) {
    return integrate({edges.data(), edges.data() + edges.size()}, [&](std::vector<double>& values) {
        const Doubles results = function(to_array(values));
        if (static_cast<std::size_t>(results.size()) != values.size()) {
            throw py::value_error("the integrand must give one value for each quantile");
        }
        std::copy_n(results.data(), values.size(), values.begin());
    });
}

}  // namespace

void bind_geometry(py::module_& module) {
    py::class_<Frontier>(module, "Frontier", py::is_final())
        .def(py::init(&make_frontier))
        .def("region_area", [](const Frontier& frontier) { return frontier.region().area(); })
        .def("least_cost", for_each<Frontier, &Frontier::least_cost>)
        .def("lesser_area", for_each<Frontier, &Frontier::lesser_area>)
        .def("lesser_region", [](const Frontier& frontier,
                                 double slope) { return corners(frontier.lesser_region(slope)); })
        .def("kinks", [](const Frontier& frontier) { return to_array(frontier.kinks()); });

    py::class_<UniformCosts>(module, "UniformCosts", py::is_final())
        .def(py::init<double, double, double, double>())
        .def("slopes", for_each<UniformCosts, &UniformCosts::slope_at>)
        .def("quantiles", for_each<UniformCosts, &UniformCosts::quantile_of>)
        .def("mean_t",
             [](const UniformCosts& costs) {
                 return costs.mean([](double slope) { return 1 / (1 + 1 / slope); }, {});
             })
        .def("mean_least_cost",
             [](const UniformCosts& costs, const Frontier& frontier) {
                 return costs.mean([&](double slope) { return frontier.least_cost(slope); },
                                   frontier.kinks());
             })
        .def("mean_lesser_share", [](const UniformCosts& costs, const Frontier& frontier) {
            const double area = frontier.region().area();
            return costs.mean([&](double slope) { return frontier.lesser_area(slope) / area; },
                              frontier.kinks());
        });

    module.def("integrate", integrate_function);
}

}  // namespace costsweep
