// A scenario's prices and limits, applied to points and tables.
#include <pybind11/stl.h>

#include <array>
#include <cstddef>
#include <optional>

#include "bindings/arrays.hpp"
#include "kernel/limits.hpp"
#include "kernel/prices.hpp"
#include "kernel/region.hpp"
#include "kernel/table.hpp"

namespace costsweep {
namespace {

template <std::size_t N>
using Numbers = std::array<double, N>;

Limits make_limits(Numbers<2> weight, Numbers<2> scale, Numbers<5> values) {
    return {{values[0], values[1], values[2], values[3], values[4]},
            {ByClass{weight[0], weight[1]}, ByClass{scale[0], scale[1]}}};
}

Prices make_prices(const Limits& limits, double t, Numbers<4> fixed,
                   const std::optional<Numbers<2>>& per_row) {
    const auto [tp, fp, fn, tn] = fixed;
    const auto [floor, positive_stakes] = per_row.value_or(Numbers<2>{});
    return {limits.classes(), t, tp, fp, fn, tn, per_row.has_value(), floor, positive_stakes};
}

py::tuple price(const Prices& prices, double tp, double fp, double saved, double spent) {
    const Point<double> point{0, tp, fp, saved, spent};
    return py::make_tuple(prices.total_cost(point), prices.cost(point),
                          prices.normalized_cost(point));
}

template <class T, class Value>
py::array_t<T> column(const py::tuple& table, std::size_t threads, const Value& value) {
    return with_table(table, [&](const auto& points, std::size_t size) {
        py::array_t<T> out(static_cast<py::ssize_t>(size));
        T* const items = out.mutable_data();
        {
            const py::gil_scoped_release released;
            fill_column(points, size, items, threads, value);
        }
        return out;
    });
}

}  // namespace

void bind_terms(py::module_& module) {
    py::class_<Limits>(module, "Limits", py::is_final())
        .def(py::init(&make_limits))
        .def("violated", &Limits::violated<double>)
        .def("region", [](const Limits& limits) { return corners(feasible_region(limits)); })
        .def("region_area", [](const Limits& limits) { return feasible_region(limits).area(); })
        .def("feasible", [](const Limits& limits, const py::tuple& table, std::size_t threads) {
            return column<bool>(table, threads, [limits](const auto& point) {
                return !limits.violated(point.tp, point.fp);
            });
        });

    py::class_<Prices>(module, "Prices", py::is_final())
        .def(py::init(&make_prices))
        .def("price", price)
        .def("cost",
             [](const Prices& prices, const py::tuple& table, std::size_t threads) {
                 return column<double>(table, threads,
                                       [prices](const auto& point) { return prices.cost(point); });
             })
        .def("weighted_accuracy",
             [](const Prices& prices, const py::tuple& table, std::size_t threads) {
                 return column<double>(table, threads, [prices](const auto& point) {
                     return 1 - prices.normalized_cost(point);
                 });
             });
}

}  // namespace costsweep
