// The least cost that a hull achieves as the costs vary, and the area that it beats.
#pragma once

#include <cstddef>
#include <vector>

#include "kernel/geometry/hull.hpp"
#include "kernel/geometry/region.hpp"

namespace costsweep {

// A range of slopes of iso-cost lines.
struct Slopes {
    double low, high;
};

// The vertex of a hull that is cheapest over some slopes.
struct CheapestVertex {
    Slopes slopes;
    std::size_t vertex;
};

// The shares of the greatest cost that the negatives and the positives carry: t and 1 - t.
struct CostShares {
    double of_negatives, of_positives;

    static CostShares at_t(double t) { return {t, 1 - t}; }
    // Returns the shares at a slope. Both keep their full precision.
    static CostShares at_slope(double slope);

    double normalized_cost(double fpr, double fnr) const {
        return of_negatives * fpr + of_positives * fnr;
    }
};

inline double t_of(double slope) { return 1 / (1 + 1 / slope); }

// A hull's least cost, as a function of the costs. Costs are given as the slope of their iso-cost
// lines, t / (1 - t), from 0 to infinity. Unlike t, the slope keeps its precision at both ends.
class CostCurve {
public:
    // The hull must have a vertex. `weight` holds the totals of the classes, in the hull's units.
    CostCurve(const Hull& hull, ByClass weight, const Polygon& region = {});

    const Polygon& region() const { return region_; }

    // Returns the index of the cheapest vertex. Among equals it picks the one with the fewest
    // alerts.
    std::size_t cheapest_vertex(double slope) const;

    // Returns the cheapest vertices over these slopes, by rising slope. A vertex that is cheapest
    // only within the tolerance of an end is left out.
    std::vector<CheapestVertex> cheapest_vertices(Slopes slopes) const;

    // Returns the least normalized cost of any vertex.
    double least_cost(double slope) const;

    // Returns the part of the region that costs at least as much as the cheapest vertex.
    Polygon lesser_region(double slope) const;
    double lesser_area(double slope) const { return lesser_region(slope).area(); }

    // Returns the least amount by which a point costs more than the hull, at any of these slopes.
    double least_extra_cost(Rates point, Slopes slopes) const;

    // Returns the ends of these slopes, and each one between them at which the cheapest vertex
    // changes. Against any one point, the hull's lead is least at one of them.
    std::vector<double> corners(Slopes slopes) const;

    // Returns the slopes between which least_cost and lesser_area are smooth, unordered.
    std::vector<double> breakpoints() const;

private:
    Rates cheapest(double slope) const { return hull_[cheapest_vertex(slope)]; }

    std::vector<Rates> hull_;
    std::vector<double> edge_slopes_;  // falling; edge i follows vertex i
    Polygon region_;
};

// Returns the cheapest vertices over a range of C_FP / C_FN. That ratio is the iso-cost slope when
// the axes are counts and not rates.
inline std::vector<CheapestVertex> cheapest_by_ratio(const Hull& hull, Slopes ratios) {
    return CostCurve(hull, ByClass{1, 1}).cheapest_vertices(ratios);
}

}  // namespace costsweep
