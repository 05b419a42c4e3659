// Means over a distribution of costs, as integrals over its quantiles.
#pragma once

#include <functional>
#include <utility>
#include <vector>

namespace costsweep {

// Replaces each number with the function's value there.
using Integrand = std::function<void(std::vector<double>&)>;

// The integral from the least edge to the greatest, all within [0, 1], of a function within
// [0, 1] that is smooth between edges. It is good to far better than 1e-9, or else NaN.
double integrate(std::vector<double> edges, const Integrand& integrand);

// Costs that are uniform in some spelling. Both kinds of mistake are then linear in the quantile.
struct UniformCosts {
    double alarms_from, misses_from, alarms_to, misses_to;

    double slope_at(double quantile) const {
        return ((1 - quantile) * alarms_from + quantile * alarms_to) /
               ((1 - quantile) * misses_from + quantile * misses_to);
    }

    // Outside 0 to 1, or NaN, for a slope that the costs do not reach.
    double quantile_of(double slope) const {
        return (slope * misses_from - alarms_from) /
               ((alarms_to - alarms_from) - slope * (misses_to - misses_from));
    }

    // The mean of function(slope), which is smooth between the kinks.
    template <class Function>
    double mean(const Function& function, const std::vector<double>& kinks) const {
        if (alarms_from == alarms_to && misses_from == misses_to) return function(slope_at(0));
        std::vector<double> edges{0, 1};
        for (const double kink : kinks) {
            const double quantile = quantile_of(kink);
            if (quantile > 0 && quantile < 1) edges.push_back(quantile);
        }
        return integrate(std::move(edges), [&](std::vector<double>& values) {
            for (double& value : values) value = function(slope_at(value));
        });
    }
};

}  // namespace costsweep
