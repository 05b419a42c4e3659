#include "bindings/bindings.hpp"

namespace costsweep {

void Interruptible::check() {
    // Taking the GIL can mean a wait of 5 ms for another thread, so it must be rare.
    constexpr std::chrono::milliseconds kInterval(100);
    const Clock::time_point now = Clock::now();
    if (!next_check_) next_check_ = now + kInterval;
    // Python kills a daemon thread that asks for the GIL during shutdown.
    if (now < *next_check_ || !Py_IsInitialized()) return;
    const py::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    const py::module_ threads = py::module_::import("costsweep._core.threads");
    threads.attr("check_stop")();
    const bool can_be_stopped = threads.attr("can_be_stopped")().cast<bool>();
    next_check_ = can_be_stopped ? Clock::now() + kInterval : Clock::time_point::max();
}

}  // namespace costsweep
