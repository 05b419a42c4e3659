#include "kernel/bootstrap/random.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "kernel/support/binomial.hpp"

namespace costsweep {
namespace {

double by_inversion(Random& random, double trials, double chance) {
    const double odds = chance / (1 - chance);
    double count = 0, term = binomial_chance(0, trials, chance);
    for (double left = random.fraction() - term; left >= 0 && term > 0 && count < trials;
         left -= term) {
        term *= odds * (trials - count) / (count + 1);
        ++count;
    }
    return count;
}

// Draws a binomial count by Hörmann's transformed rejection with a squeeze (1993). It needs a mean
// of 10 or more.
double by_rejection(Random& random, double trials, double chance) {
    const double deviation = std::sqrt(trials * chance * (1 - chance));
    const double b = 1.15 + 2.53 * deviation, a = -0.0873 + 0.0248 * b + 0.01 * chance;
    for (double peak = 0;;) {
        const double u = random.fraction() - 0.5, v = random.fraction(), edge = 0.5 - std::abs(u);
        const double count = std::floor((2 * a / edge + b) * u + trials * chance + 0.5);
        if (edge >= 0.07 && v <= 0.92 - 4.2 / b) return count;
        if (!(count >= 0 && count <= trials)) continue;
        const double hat = (2.83 + 5.1 / b) * deviation / (a / (edge * edge) + b);
        if (peak == 0) peak = binomial_chance(std::floor((trials + 1) * chance), trials, chance);
        if (v * hat * peak <= binomial_chance(count, trials, chance)) return count;
    }
}

}  // namespace

std::int64_t draw_binomial(Random& random, std::int64_t trials, double chance) {
    if (chance > 0.5) return trials - draw_binomial(random, trials, 1 - chance);
    const auto n = static_cast<double>(trials);
    return static_cast<std::int64_t>(n * chance < 10 ? by_inversion(random, n, chance)
                                                     : by_rejection(random, n, chance));
}

void draw_multinomial(Random& random, const std::vector<std::int64_t>& sizes, std::int64_t draws,
                      std::int64_t* counts) {
    std::int64_t items = std::accumulate(sizes.begin(), sizes.end(), std::int64_t{0});
    for (const std::int64_t size : sizes) {
        if (size == items) {
            *counts++ = std::exchange(draws, 0);
            continue;
        }
        const double chance = static_cast<double>(size) / static_cast<double>(items);
        draws -= * counts++ = draw_binomial(random, draws, chance);
        items -= size;
    }
}

}  // namespace costsweep
