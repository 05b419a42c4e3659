// Binomial chances, and confidence bounds on a rate.
#pragma once

namespace costsweep {

// The chance of exactly k successes in n trials. Both numbers must be whole.
double binomial_chance(double k, double n, double p);

// A one-sided level of confidence.
struct Level {
    // The chance of being wrong, which is at most a half.
    explicit Level(double chance);

    double tail, z;  // a standard normal exceeds z with the chance `tail`
};

// Neither number need be whole, unless a function says so.
struct Binomial {
    double count, trials;

    // The Clopper-Pearson upper bound, a quantile of Beta(count + 1, the rest), in Paulson's
    // cube-root approximation. Where too few trials are left for that, the bound is 1.
    double upper_bound(const Level& level) const;

    // The exact test of whether that bound is at most `rate`. Both numbers must be whole.
    bool rules_out_more_than(double rate, const Level& level) const;
};

}  // namespace costsweep
