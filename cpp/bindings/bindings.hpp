// What the binding files share.
#pragma once

#include <pybind11/pybind11.h>

namespace costsweep {

namespace py = pybind11;

template <class Work>
auto without_gil(Work work) {
    const py::gil_scoped_release released;
    return work();
}

void bind_terms(py::module_& module);
void bind_geometry(py::module_& module);
void bind_curves(py::module_& module);
void bind_ranges(py::module_& module);
void bind_resampling(py::module_& module);

}  // namespace costsweep
