// Rows are cut into chunks of a fixed size, so that no result depends on the number of threads.
#pragma once

#include <algorithm>
#include <cstddef>

#include "kernel/input/column.hpp"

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

// Calls visit(i) for each row of a tile, and meanwhile prefetches the tile of columns `a` and `b`
// that starts at row `next`. Prefetching hides their latency behind work that does not wait on
// memory, or waits on other memory.
template <class Visit>
void for_each_row_fetching(std::size_t next, std::size_t size, std::size_t rows, const Column a,
                           const Column b, Visit visit) {
    // With no such tile, the first is fetched again, which is cheaper than a branch.
    if (next + size > rows) next = 0;
    std::size_t i = 0;
    for (; i + 8 <= size; i += 8) {
        a.prefetch(next + i);
        b.prefetch(next + i);
        for (std::size_t j = 0; j < 8; ++j) visit(i + j);
    }
    for (; i < size; ++i) visit(i);
}

}  // namespace costsweep
