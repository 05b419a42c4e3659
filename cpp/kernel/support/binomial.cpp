#include "kernel/support/binomial.hpp"

#include <algorithm>
#include <cmath>

#include "kernel/support/numbers.hpp"

namespace costsweep {
namespace {

constexpr double kTwoPi = 6.283185307179586;
// With this many of each outcome, the approximate bound has the right level to about 1e-7.
constexpr double kManyOutcomes = 1e6;

// Returns the logarithm of the ratio of n! to Stirling's approximation of it.
double stirling_error(double n) {
    if (n < 40) return std::log(std::tgamma(n + 1) / std::sqrt(kTwoPi * n)) - n * (std::log(n) - 1);
    const double s = 1 / (n * n);
    return (1.0 / 12 - (1.0 / 360 - (1.0 / 1260 - s / 1680) * s) * s) / n;
}

}  // namespace

// Uses Stirling errors and the deviance, because the log factorials of many trials would cancel and
// lose precision.
double binomial_chance(double k, double n, double p) {
    if (k == 0) return std::exp(n * std::log1p(-p));
    if (k == n) return std::pow(p, n);
    const double excess = k - n * p, rest = n - k;
    const double deviance =
        k * std::log1p(excess / (n * p)) + rest * std::log1p(-excess / (n * (1 - p)));
    return std::exp(stirling_error(n) - stirling_error(k) - stirling_error(rest) - deviance) *
           std::sqrt(n / (kTwoPi * k * rest));
}

ConfidenceLevel::ConfidenceLevel(double chance) : tail(chance), z(0) {
    double high = 40;
    for (int step = 0; step < 64; ++step) {
        const double middle = (z + high) / 2;
        (std::erfc(middle / std::sqrt(2.0)) / 2 > tail ? z : high) = middle;
    }
}

double Binomial::upper_bound(const ConfidenceLevel& level) const {
    const double a = count + 1, b = trials - count, z = level.z;
    const double var_a = 1 / (9 * a), var_b = 1 / (9 * b);
    const double room = (1 - var_b) * (1 - var_b) - z * z * var_b;
    if (!(room > 0 && b > 0 && var_b < 1)) return 1;
    const double spread = z * std::sqrt(var_a * room + var_b * (1 - var_a) * (1 - var_a));
    const double root = ((1 - var_a) * (1 - var_b) + spread) / room;
    const double odds = a / b * root * root * root;
    return odds / (1 + odds);
}

bool Binomial::rules_out_more_than(double rate, const ConfidenceLevel& level) const {
    if (rate >= 1) return true;
    if (count >= trials * rate) return false;
    if (std::min(count, trials - count) > kManyOutcomes) return upper_bound(level) <= rate;
    // Sum the probability of at most `count` successes. Below the mean the terms fall ever faster,
    // so a geometric series bounds the remainder.
    const double most = level.tail * (1 + kTolerance), odds_against = (1 - rate) / rate;
    double sum = 0, term = binomial_chance(count, trials, rate);
    for (double k = count;; --k) {
        sum += term;
        if (sum > most) return false;
        const double ratio = k / (trials - k + 1) * odds_against;
        term *= ratio;
        if (sum + term / (1 - ratio) <= most) return true;
    }
}

}  // namespace costsweep
