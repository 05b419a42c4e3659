// What a bootstrap draws: rows, clusters of rows, or the rows that weights stand for.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernel/bootstrap/draw.hpp"
#include "kernel/input/targets.hpp"
#include "kernel/sort/row_order.hpp"

namespace costsweep {

// The units of a bootstrap. Without clusters, whole weights count rows, and those rows are drawn
// one by one. Other weights cannot be counts, so they stay attached to their rows. Rows of weight 0
// are in no unit.
//
// Rows are numbered by class and then by score. Their order in the input then changes no resample,
// and the model with those scores reads the draws in sequence.
class SamplingUnits {
public:
    // Makes each row a unit. Throws BadValue.
    SamplingUnits(const Targets& targets, const RowOrder& order);
    // Makes each cluster a unit. `clusters` holds a number of 0 or more for each row. Throws
    // BadValue.
    SamplingUnits(const Targets& targets, const std::int64_t* clusters);

    std::size_t rows() const { return unit_of_row_.size(); }
    std::uint32_t count() const { return count_; }
    std::int64_t draws() const { return draws_; }  // in each resample
    std::uint32_t of_row(std::size_t row) const { return unit_of_row_.at(row); }
    const std::vector<std::uint32_t>& present_rows() const { return present_; }

    // Returns the weight that each row has each time that it is drawn. Empty if all are 1.
    const std::vector<double>& weights() const { return weights_; }
    // Returns how many rows each unit stands for. Empty if all are 1.
    const std::vector<std::int64_t>& copies() const { return copies_; }

    // Returns how many of the rows, copies or clusters that can be drawn hold a flagged row.
    std::int64_t count_flagged(const Labels& decisions) const;

    // Returns whether each unit is one row, or the copies of one.
    bool are_rows() const { return count_ == present_.size(); }

    Draws draw(Random& random) const { return multinomial_.draw(random); }

private:
    std::vector<std::uint32_t> present_, unit_of_row_;
    std::vector<double> weights_;
    std::vector<std::int64_t> copies_;
    Multinomial multinomial_;
    std::uint32_t count_;
    std::int64_t draws_;
};

}  // namespace costsweep
