// Adaptive Clenshaw-Curtis quadrature.
#pragma once

#include <functional>
#include <vector>

namespace costsweep {

// Replaces each number with the function's value there.
using Integrand = std::function<void(std::vector<double>&)>;

// The integral from the least edge to the greatest, all within [0, 1], of a function within
// [0, 1] that is smooth between edges. It is good to far better than 1e-9, or else NaN.
double integrate(std::vector<double> edges, const Integrand& integrand);

}  // namespace costsweep
