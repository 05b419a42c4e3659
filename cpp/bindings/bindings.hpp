// What the binding files share.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <chrono>
#include <optional>

#include "kernel/support/stop.hpp"

namespace costsweep {

namespace py = pybind11;
using namespace py::literals;

// Lets Python stop the kernel's work on this thread. Once that has run for a while, this runs the
// signal handlers and asks `_core/threads.py` now and then, and throws whatever they raise.
class Interruptible final : public Stopper {
public:
    Interruptible() {}
    void check() override;

private:
    using Clock = std::chrono::steady_clock;
    std::optional<Clock::time_point> next_check_;  // unset at first, so a short call reads no clock
};

using ReleaseGil = py::call_guard<Interruptible, py::gil_scoped_release>;

template <class Work>
auto without_gil(Work work) {
    Interruptible interruptible;
    const py::gil_scoped_release released;
    return work();
}

void bind_counts(py::module_& module);
void bind_geometry(py::module_& module);
void bind_scenario(py::module_& module);
void bind_rows(py::module_& module);
void bind_curves(py::module_& module);
void bind_rules(py::module_& module);
void bind_bootstrap(py::module_& module);
void bind_policies(py::module_& module);
void bind_compare(py::module_& module);
void bind_forecast(py::module_& module);

}  // namespace costsweep
