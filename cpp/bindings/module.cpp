#include <exception>
#include <stdexcept>

#include "bindings/bindings.hpp"
#include "kernel/curve/confusion_counts.hpp"
#include "kernel/input/column.hpp"
#include "kernel/support/numbers.hpp"
#include "kernel/support/simd.hpp"

PYBIND11_MODULE(_kernel, module, pybind11::mod_gil_not_used()) {
    using namespace costsweep;
    module.doc() = "The compiled kernel. Private: _kernel.pyi describes it.";
    module.attr("TOLERANCE") = kTolerance;
    module.attr("TOTAL_WEIGHTS") = std::pair(kLeastTotal, kGreatestTotal);
    py::register_exception<BadValue>(module, "BadValue", PyExc_ValueError);
    // A domain error is for users. Backticks in it mark keywords and rows, which Python words.
    module.attr("word_error") = py::module_::import("builtins").attr("str");
    py::register_local_exception_translator([](std::exception_ptr thrown) {
        try {
            if (thrown) std::rethrow_exception(thrown);
        } catch (const std::domain_error& error) {
            const py::object word = py::module_::import("costsweep._kernel").attr("word_error");
            py::set_error(PyExc_ValueError, word(error.what()));
        }
    });
    module.def(
        "use_vector_code",
        [](bool wanted) { return vector_code_enabled = wanted && cpu_runs_vector_code(); },
        "wanted"_a);
    bind_counts(module);
    bind_geometry(module);
    bind_scenario(module);
    bind_rows(module);
    bind_curves(module);
    bind_rules(module);
    bind_policies(module);
    bind_compare(module);
    bind_bootstrap(module);
    bind_forecast(module);
}
