// Adaptive Clenshaw-Curtis quadrature.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <stdexcept>
#include <vector>

namespace costsweep {

inline constexpr std::size_t kPanelNodes = 17, kMostPanels = 200000;
inline constexpr double kPanelError = 1e-12;

using PanelValues = std::array<double, kPanelNodes>;

// Returns the Chebyshev points from 0 to 1. They include both ends, so that a narrow feature at an
// end is not missed.
const PanelValues& panel_nodes();

struct NoConvergence : std::domain_error {
    NoConvergence()
        : std::domain_error(
              "The mean over this cost distribution does not converge. Check that its ppf is "
              "accurate and has no NaN, or use a simpler distribution.") {}
};

// A function that replaces each of a panel's nodes with the integrand's value there.
using Integrand = std::function<void(PanelValues&)>;

// Returns the integral from the least edge to the greatest, with an error far below 1e-9. The edges
// must lie within [0, 1]. The integrand must be of order 1, and smooth between edges. Throws
// NoConvergence.
double integrate(std::vector<double> edges, const Integrand& integrand);

}  // namespace costsweep
