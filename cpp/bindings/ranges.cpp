// Columns cut into ranges of scores.
#include "kernel/ranges.hpp"

#include <pybind11/stl.h>

#include <vector>

#include "bindings/arrays.hpp"

namespace costsweep {
namespace {

// Each pile gets arrays of its own, so that it can be sent and freed by itself.
std::vector<std::vector<py::array>> deal(const py::tuple& labels, const py::array& scores,
                                         const std::vector<double>& cuts,
                                         const py::tuple& columns) {
    const auto rows = static_cast<std::size_t>(scores.size());
    const Column by = scores_from(scores, rows);
    const Labels classes = labels_from(labels, rows);
    const Ranges ranges = without_gil([&] { return Ranges(classes, by, rows, cuts); });
    std::vector<std::vector<py::array>> dealt;
    for (const py::handle given : columns) {
        const Column column = column_from(given, rows);
        std::vector<py::array>& arrays = dealt.emplace_back();
        std::vector<char*> starts;
        for (const std::size_t size : ranges.sizes()) {
            arrays.emplace_back(as_array(given).dtype(),
                                std::vector{static_cast<py::ssize_t>(size)});
            starts.push_back(static_cast<char*>(arrays.back().mutable_data()));
        }
        without_gil([&] { ranges.deal(column, starts); });
    }
    return dealt;
}

}  // namespace

void bind_ranges(py::module_& module) { module.def("deal", deal); }

}  // namespace costsweep
