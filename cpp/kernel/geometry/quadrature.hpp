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

// Chebyshev's points from 0 to 1. The ends are among them, so a thin layer there cannot hide.
const PanelValues& panel_nodes();

struct NoConvergence : std::domain_error {
    NoConvergence()
        : std::domain_error(
              "The mean over this cost distribution does not converge. Check that its ppf is "
              "accurate and has no NaN, or use a simpler distribution.") {}
};

// Replaces each of a panel's nodes with the function's value there.
using Integrand = std::function<void(PanelValues&)>;

// The integral from the least edge to the greatest, all within [0, 1], of a function of about that
// size that is smooth between edges. It is good to far better than 1e-9. Throws NoConvergence.
double integrate(std::vector<double> edges, const Integrand& integrand);

}  // namespace costsweep
