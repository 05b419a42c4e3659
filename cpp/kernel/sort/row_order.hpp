// The order of the rows by score, which says which rows each threshold flags.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernel/curve/table.hpp"

namespace costsweep {

struct RowOrder {
    std::size_t size;  // the number of rows in the input
    // The indices of each class's rows by falling score, with ties in the input's order.
    std::vector<std::size_t> rows[2];
    // How many rows of each class each threshold flags, whatever their weights.
    TableStorage<std::int64_t> table;

    // Writes DeLong's placement of each row, at its index: twice the number of rows of the other
    // class that it is rightly ordered with. A tie counts once.
    void write_placements(std::int64_t* out) const;
};

}  // namespace costsweep
