#include "kernel/geometry/quantile_table.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernel/support/numbers.hpp"
#include "kernel/support/simd.hpp"

namespace costsweep {
namespace {

constexpr std::size_t kDegree = kPanelNodes - 1;
// With more unfinished pieces than this at once, the fit is following the numerical noise of the
// function itself.
constexpr std::size_t kPiecesOfNoise = 128;
constexpr double kFirstPlace = 1.0 / 128, kLeastValue = 1e-290, kGreatestValue = 1e290;

// Returns the Chebyshev coefficients of the polynomial through a panel's values. Measuring from the
// first value keeps a constant exact.
PanelValues chebyshev_coefficients(const double* values) {
    const auto cosine = [](std::size_t multiple) {
        const std::size_t turned = multiple % (2 * kDegree);
        return 1 - 2 * panel_nodes()[std::min(turned, 2 * kDegree - turned)];
    };
    const auto halved_at_ends = [](std::size_t i) { return i % kDegree ? 1 : 0.5; };
    PanelValues coefficients{};
    for (std::size_t k = 0; k <= kDegree; ++k) {
        for (std::size_t i = 0; i <= kDegree; ++i) {
            coefficients[k] +=
                halved_at_ends(i) * (values[i] - values[0]) * cosine(k * (kDegree - i));
        }
        coefficients[k] *= halved_at_ends(k) * 2 / kDegree;
    }
    coefficients[0] += values[0];
    return coefficients;
}

}  // namespace

// Each round halves all the unfinished pieces, so that the function is called few times.
QuantileTable::QuantileTable(const QuantileFunction& function, double greatest) {
    std::vector<double> values{0.25, 0.75};
    function(values);
    // Tighten the tolerance for a very narrow distribution, so that probabilities stay good to
    // 1e-9.
    double narrowness = 1000 * (values[1] - values[0]) / std::min(values[1], greatest - values[0]);
    if (!(narrowness < 1)) narrowness = 1;

    std::vector<std::pair<double, double>> unfinished{
        {kFirstPlace, 0.25}, {0.25, 0.5}, {0.5, 0.75}, {0.75, 1 - kFirstPlace}};
    while (!unfinished.empty()) {
        if (unfinished.size() + pieces_.size() > kMostPanels) throw NoConvergence();
        if (unfinished.size() > kPiecesOfNoise) narrowness = 1;
        values.clear();
        for (const auto& [start, end] : unfinished) {
            for (const double node : panel_nodes()) {
                values.push_back(quantile_at(start + (end - start) * node));
            }
        }
        function(values);
        for (double& value : values) {
            if (std::isnan(value)) throw NoConvergence();
            value = std::clamp(value, 0.0, std::min(greatest, kGreatestValue));
        }
        const double* next = values.data();
        for (const auto& [start, end] : std::exchange(unfinished, {})) {
            const double* const piece_values = std::exchange(next, next + kPanelNodes);
            const double middle = (start + end) / 2, low = piece_values[0],
                         high = piece_values[kDegree];
            const PanelValues fit = chebyshev_coefficients(piece_values);
            double error = 0;
            for (std::size_t k = kDegree - 2; k <= kDegree; ++k) error += std::abs(fit[k]);
            // Costs depend on the ratio of a value to its distance from the greatest.
            const double scale = std::min(low, greatest - high) * narrowness;
            const double mass = quantile_at(end) - quantile_at(start);
            if (error <= 4 * kRounding * high + kLeastValue ||
                error * mass <= kPanelError * scale || mass <= kPanelError) {
                pieces_.push_back({middle, middle - start, low, fit});
            } else {
                unfinished.insert(unfinished.end(), {{start, middle}, {middle, end}});
            }
        }
    }
    std::sort(pieces_.begin(), pieces_.end(),
              [](const Piece& a, const Piece& b) { return a.middle < b.middle; });
    for (const Piece& piece : pieces_) edges_.push_back(piece.middle - piece.half_width);
    edges_.push_back(1 - kFirstPlace);
}

// Computes the Beta(8, 8) distribution function as the probability of 8 or more successes in 15
// trials.
double QuantileTable::quantile_at(double place) {
    if (place > 0.5) return 1 - quantile_at(1 - place);
    double sum = 0, failures = 1;
    for (const double coefficient : {1, 15, 105, 455, 1365, 3003, 5005, 6435}) {
        sum = sum * place + coefficient * failures;
        failures *= 1 - place;
    }
    const double squared = place * place;
    return sum * (squared * squared) * (squared * squared);
}

double QuantileTable::place_of_quantile(double quantile) {
    double place = 0.5;
    for (double step = 0.25; step > kRounding; step /= 2) {
        place += quantile_at(place) < quantile ? step : -step;
    }
    return place;
}

double QuantileTable::value_at(double place) const {
    place = std::clamp(place, edges_.front(), edges_.back());
    return piece_at(place)(place);
}

// Inverts the table by false position, with the Illinois modification so that both ends move.
double QuantileTable::place_of_value(double value) const {
    const auto starts_below = [=](const Piece& piece) { return piece.first_value < value; };
    const auto next = std::partition_point(pieces_.begin(), pieces_.end(), starts_below);
    if (next == pieces_.begin()) return edges_.front();
    const Piece& piece = next[-1];
    double kept = piece.middle - piece.half_width, kept_error = piece.first_value - value;
    double place = piece.middle + piece.half_width, error = piece(place) - value;
    if (error <= 0) return place;
    for (int step = 0; step < 100 && error != 0; ++step) {
        const double move = error / (error - kept_error) * (kept - place);
        const double next_error = piece(place + move) - value;
        if ((next_error < 0) == (error < 0)) {
            kept_error /= 2;
        } else {
            kept = place;
            kept_error = error;
        }
        place += move;
        error = next_error;
        if (std::abs(kept - place) < kPanelError || std::abs(error) <= kRounding * value) break;
    }
    return place;
}

void QuantileTable::to_values(PanelValues& places) const {
    const Piece& piece = piece_at(places[kDegree / 2]);
    vectorized([&] { piece.evaluate(places); });
}

const QuantileTable::Piece& QuantileTable::piece_at(double place) const {
    const auto inner = edges_.begin() + 1;
    return pieces_.begin()[std::upper_bound(inner, edges_.end() - 1, place) - inner];
}

// Evaluates the polynomial in place, by Clenshaw's recurrence.
template <std::size_t Size>
void QuantileTable::Piece::evaluate(std::array<double, Size>& places) const {
    std::array<double, Size> twice, last{}, before{};
    for (std::size_t i = 0; i < Size; ++i) twice[i] = (places[i] - middle) * (2 / half_width);
    for (std::size_t k = kDegree; k > 0; k -= 2) {
        for (std::size_t i = 0; i < Size; ++i) {
            before[i] = twice[i] * last[i] + (chebyshev[k] - before[i]);
            last[i] = twice[i] * before[i] + (chebyshev[k - 1] - last[i]);
        }
    }
    for (std::size_t i = 0; i < Size; ++i) {
        places[i] = twice[i] / 2 * last[i] + (chebyshev[0] - before[i]);
    }
}

double QuantileTable::Piece::operator()(double place) const {
    std::array<double, 1> one{place};
    evaluate(one);
    return one[0];
}

}  // namespace costsweep
