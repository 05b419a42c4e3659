// What the binding files share.
#pragma once

#include <pybind11/pybind11.h>

namespace costsweep {

namespace py = pybind11;

void bind_terms(py::module_& module);
void bind_geometry(py::module_& module);
void bind_curves(py::module_& module);

}  // namespace costsweep
