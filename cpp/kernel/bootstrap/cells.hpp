// Cells of rows that add the same to every sum, so that one count can stand for all their draws.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "kernel/bootstrap/drawn_sums.hpp"
#include "kernel/bootstrap/units.hpp"

namespace costsweep {

// A division of the sampling units into cells. Each unit must be a row, or the copies of one. A
// unit with too few like it stays alone, and such single units are numbered first.
class Cells {
public:
    // Two units are alike if they add the same to each of `sums` at each of its thresholds.
    Cells(const SamplingUnits& units, const std::vector<DrawnSums>& sums);

    const Grouping& grouping() const { return grouping_; }

    // Draws how often each cell comes up.
    Draws draw(Random& random) const { return multinomial_.draw(random); }
    // Draws how often each unit comes up, given the cells' draws. The two steps together have the
    // distribution of drawing the rows one by one.
    Draws draw_units(Random& random, const Draws& cells) const;

private:
    // The units, cell by cell. Most bootstraps never need them.
    struct Members {
        Indices starts, units;
    };

    void number(const Indices& rows_of_cell, const Indices& neighbours);
    const Members& members() const;
    template <class DrawCount>
    Buffer<DrawCount> draw_units_as(Random& random, const Draws& cells) const;

    const SamplingUnits& units_;
    Indices cell_of_unit_;
    Grouping grouping_{};
    Multinomial multinomial_;
    mutable std::mutex members_lock_;
    mutable std::optional<Members> members_;
};

}  // namespace costsweep
