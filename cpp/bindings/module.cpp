#include <pybind11/pybind11.h>

#include "bindings/bindings.hpp"
#include "kernel/input.hpp"
#include "kernel/simd.hpp"

PYBIND11_MODULE(_core, module) {
    using namespace costsweep;
    module.doc() = "The compiled kernel. Private: _core.pyi describes it.";
    py::register_exception<BadValue>(module, "BadValue", PyExc_ValueError);
    module.def("use_avx2", [](bool wanted) { return avx2_enabled = wanted && cpu_has_avx2(); });
    bind_terms(module);
    bind_geometry(module);
    bind_curves(module);
    bind_ranges(module);
    bind_resampling(module);
}
