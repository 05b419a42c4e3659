// Sums over rows that need no order.
#pragma once

#include <cmath>
#include <cstddef>

#include "curve.hpp"
#include "input.hpp"
#include "numbers.hpp"

namespace costsweep {

// Each class's weight and, with per-row costs, its sums of Tile::stake and Tile::floor.
struct Totals {
    ByClass weight{}, stake{}, absolute_stake{}, floor{};
};

// The parts of Totals that a curve's last point gives.
template <class Count>
Totals totals_at(const Point<Count>& last) {
    return {ByClass{static_cast<double>(last.fp), static_cast<double>(last.tp)},
            ByClass{last.spent, last.saved}};
}

// The parts of Totals that the walk does not give.
struct CostSums {
    CompensatedSum<ByClass> absolute_stake, floor;

    void add(const Tile& tile) {
        CostSums sums = *this;  // a local copy stays in registers
        for (std::size_t i = 0; i < tile.size; ++i) {
            sums.absolute_stake.add(for_class(tile.positive[i], std::abs(tile.stake[i])));
            sums.floor.add(for_class(tile.positive[i], tile.floor[i]));
        }
        *this = sums;
    }
    void add(const CostSums& other) {
        absolute_stake.add(other.absolute_stake);
        floor.add(other.floor);
    }
};

struct Tally {
    Totals totals;
    Point<double> flagged;
};

// Counts decisions that are already made. Throws BadValue.
Tally tally(const Truth& truth, const Labels& decisions, std::size_t threads);

}  // namespace costsweep
