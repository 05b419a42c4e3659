// The least cost that any of several models achieves, as the costs vary.
#pragma once

#include <cstddef>
#include <vector>

#include "kernel/geometry/cost_curve.hpp"
#include "kernel/geometry/hull.hpp"

namespace costsweep {

// The models that are cheapest over a range of cost ratios.
struct CheapestModels {
    Slopes ratios;  // of C_FP / C_FN
    std::vector<std::size_t> models;
};

// The hull of the models' hulls, of which at least one must have a vertex.
class Envelope {
public:
    Envelope(std::vector<Hull> hulls, bool whole_counts);

    // Returns the cheapest models over the ratios from 0 to infinity. Models tie where they share a
    // point.
    std::vector<CheapestModels> cheapest() const;

    // Returns each model's regret: the most by which its normalized cost exceeds the least of any
    // model, at any of these slopes.
    std::vector<double> regrets(ByClass weight, Slopes slopes) const;

private:
    std::vector<Hull> hulls_;
    Hull joint_;
};

}  // namespace costsweep
