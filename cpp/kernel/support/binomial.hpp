// Binomial probabilities, and confidence bounds on a rate.
#pragma once

namespace costsweep {

// Returns the probability of exactly k successes in n trials. Both k and n must be whole.
double binomial_chance(double k, double n, double p);

// A one-sided level of confidence.
struct ConfidenceLevel {
    // Takes the probability that the bound is wrong, which must be at most a half.
    explicit ConfidenceLevel(double chance);

    double tail, z;  // a standard normal exceeds z with the chance `tail`
};

// A count of successes in some trials. Neither number need be whole, unless a method says so.
struct Binomial {
    double count, trials;

    // Returns the Clopper-Pearson upper bound on the rate, a quantile of Beta(count + 1, trials -
    // count), in Paulson's cube-root approximation. Returns 1 if there are too few failures for
    // that approximation.
    double upper_bound(const ConfidenceLevel& level) const;

    // Tests exactly whether the Clopper-Pearson bound is at most `rate`. The count and the trials
    // must be whole.
    bool rules_out_more_than(double rate, const ConfidenceLevel& level) const;
};

}  // namespace costsweep
