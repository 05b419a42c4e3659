// What a hull achieves within a region, as the costs vary.
#pragma once

#include <vector>

#include "region.hpp"

namespace costsweep {

struct Slopes {
    double low, high;
};

// Costs are given as the slope of their iso-cost lines, t / (1 - t), from 0 to infinity.
// Unlike t, the slope keeps its precision at both ends.
class Frontier {
public:
    // `hull` is an upper hull with at least one vertex, by falling threshold.
    Frontier(std::vector<Rates> hull, const Polygon& region);

    const Polygon& region() const { return region_; }

    // The least normalized cost of any vertex.
    double least_cost(double slope) const;

    // The part of the region that costs at least as much, and its area.
    Polygon lesser_region(double slope) const;
    double lesser_area(double slope) const { return lesser_region(slope).area(); }

    // The least amount by which a point costs more than the hull, at any of these slopes.
    double least_extra_cost(Rates point, Slopes slopes) const;

    // The slopes between which least_cost and lesser_area are smooth, unordered.
    std::vector<double> kinks() const;

private:
    Rates cheapest(double slope) const;

    std::vector<Rates> hull_;
    std::vector<double> edge_slopes_;  // falling; edge i follows vertex i
    Polygon region_;
};

}  // namespace costsweep
