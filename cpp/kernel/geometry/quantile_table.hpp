// A continuous distribution's quantile function, as polynomials that are quick to evaluate.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <vector>

#include "kernel/geometry/quadrature.hpp"

namespace costsweep {

// A quantile function, tabulated over a coordinate from 0 to 1 that is called the `place`. The
// quantile of a place is the Beta(8, 8) distribution function there. That change of variable
// stretches the tails, where a quantile function is singular, so few pieces are needed.
class QuantileTable {
public:
    // A function that replaces each quantile with its value.
    using QuantileFunction = std::function<void(std::vector<double>&)>;

    // Tabulates a function whose values lie from 0 to `greatest`. The function is not kept. Throws
    // std::domain_error.
    QuantileTable(const QuantileFunction& function, double greatest);

    static double quantile_at(double place);
    static double density_at(double place) {
        const double p = place * (1 - place), cubed = p * p * p;
        return 51480 * cubed * cubed * p;
    }
    static double place_of_quantile(double quantile);

    double value_at(double place) const;
    double place_of_value(double value) const;

    // Replaces each of a panel's places, which lie in one piece, with its value.
    void to_values(PanelValues& places) const;

    // Returns the ends of the pieces, rising. The places beyond them have less than 1e-13 of the
    // mass.
    const std::vector<double>& edges() const { return edges_; }

private:
    struct Piece {
        double middle, half_width, first_value;
        PanelValues chebyshev;

        template <std::size_t Size>
        void evaluate(std::array<double, Size>& places) const;
        double operator()(double place) const;
    };

    const Piece& piece_at(double place) const;

    std::vector<Piece> pieces_;
    std::vector<double> edges_;
};

}  // namespace costsweep
