// The distinct values of a column, found by hashing and not by sorting.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernel/input/column.hpp"

namespace costsweep {

// Numbers the distinct values in order of first appearance, and writes each row's number. Returns
// the first row of each value. Two values are the same if their bits are.
std::vector<std::int64_t> number_values(const Column& column, std::size_t rows,
                                        std::int64_t* number_of_row);

}  // namespace costsweep
