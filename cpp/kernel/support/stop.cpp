#include "kernel/support/stop.hpp"

#include <utility>

#include "kernel/support/compiler.hpp"

namespace costsweep {
namespace {

thread_local Stopper* latest_stopper = nullptr;

}  // namespace

Stopper::Stopper() : outer_(std::exchange(latest_stopper, this)) {}
Stopper::~Stopper() { latest_stopper = outer_; }

COSTSWEEP_OUT_OF_LINE void check_stop() {
    if (latest_stopper) latest_stopper->check();
}

}  // namespace costsweep
