// Confidence bounds on a binomial rate.
#pragma once

#include <cmath>

namespace costsweep {

// The z that a standard normal exceeds with this chance, which is at most a half.
inline double normal_score(double tail) {
    double low = 0, high = 40;
    for (int step = 0; step < 64; ++step) {
        const double middle = (low + high) / 2;
        (std::erfc(middle / std::sqrt(2.0)) / 2 > tail ? low : high) = middle;
    }
    return low;
}

// The Clopper-Pearson upper bound, a quantile of Beta(count + 1, the rest), in Paulson's cube-root
// approximation. Where too few trials are left for that, the bound is 1.
inline double upper_bound(double count, double trials, double z) {
    const double a = count + 1, b = trials - count;
    const double var_a = 1 / (9 * a), var_b = 1 / (9 * b);
    const double room = (1 - var_b) * (1 - var_b) - z * z * var_b;
    if (!(room > 0 && var_b < 1)) return 1;
    const double spread = z * std::sqrt(var_a * room + var_b * (1 - var_a) * (1 - var_a));
    const double root = ((1 - var_a) * (1 - var_b) + spread) / room;
    const double odds = a / b * root * root * root;
    return odds / (1 + odds);
}

}  // namespace costsweep
