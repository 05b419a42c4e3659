// Rows are cut into chunks of a fixed size, so that no result depends on the number of threads.
#pragma once

#include <algorithm>
#include <cstddef>

#include "input.hpp"

namespace costsweep {

inline constexpr std::size_t kChunkRows = 1 << 15;

inline std::size_t count_chunks(std::size_t rows) { return (rows + kChunkRows - 1) / kChunkRows; }

// Calls visit(begin, size) for each tile of one chunk.
template <class Visit>
void for_each_tile(std::size_t chunk, std::size_t rows, Visit visit) {
    const std::size_t end = std::min(rows, (chunk + 1) * kChunkRows);
    for (std::size_t begin = chunk * kChunkRows; begin < end; begin += kTileRows) {
        visit(begin, std::min(kTileRows, end - begin));
    }
}

}  // namespace costsweep
