// Bootstrap draws, and the curves that they give.
#include <cstdint>
#include <optional>
#include <vector>

#include "bindings/arrays.hpp"
#include "kernel/draw.hpp"
#include "kernel/resample.hpp"

namespace costsweep {
namespace {

template <class T>
std::vector<T> copy_of(py::handle object) {
    const auto size = static_cast<std::size_t>(as_array(object).size());
    const T* const items = items_of<T>(object, size);
    return {items, items + size};
}

py::array draw_units(std::uint64_t seed, std::uint32_t units) {
    py::array_t<std::uint8_t> times(py::ssize_t{units});
    without_gil([=, out = times.mutable_data()] { draw(seed, units, out); });
    return times;
}

template <class Times, class Sum>
py::array sums_for(const DrawnSums& column, const py::array& draws) {
    const auto size = static_cast<std::size_t>(draws.size());
    if (size < column.units_needed()) throw py::value_error("these draws are of other units");
    const Times* const times = items_of<Times>(draws, size);
    py::array_t<Sum> sums(static_cast<py::ssize_t>(column.thresholds()));
    without_gil([&, out = sums.mutable_data()] { column.write(times, out); });
    return sums;
}

template <class Times>
py::array sums_of_any_type(const DrawnSums& column, const py::array& draws) {
    return column.has_values() ? sums_for<Times, double>(column, draws)
                               : sums_for<Times, std::int64_t>(column, draws);
}

}  // namespace

void bind_resampling(py::module_& module) {
    module.def("draw", draw_units);
    py::class_<DrawnSums>(module, "DrawnSums", py::is_final())
        .def(py::init([](py::handle units, py::handle values, py::handle flagged) {
            return DrawnSums(
                copy_of<std::uint32_t>(units),
                values.is_none() ? std::nullopt : std::optional(copy_of<double>(values)),
                copy_of<std::uint32_t>(flagged));
        }))
        .def("under", [](const DrawnSums& column, const py::array& draws) {
            return draws.itemsize() == 1 ? sums_of_any_type<std::uint8_t>(column, draws)
                                         : sums_of_any_type<std::int64_t>(column, draws);
        });
}

}  // namespace costsweep
