// A tile of rows, each with its cell in a grid.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernel/input/targets.hpp"
#include "kernel/input/tile_rows.hpp"
#include "kernel/sort/grid.hpp"
#include "kernel/support/simd.hpp"

namespace costsweep {

inline TileRows rows_in(const TileOf<Cell>& cells, std::size_t size, const CellRange range) {
    return {cells, size, range.first, range.last};
}

struct TileInCells : Tile {
    TileOf<Cell> cells;
};

template <class Score>
struct LocatedTile : TileInCells {
    Column scores;  // from the tile's first row on

    // Reads a tile, and finds the cell of each row. Throws BadValue.
    void read(const Targets& targets, const Column& all_scores, const Grid<Score>& grid,
              std::size_t begin, std::size_t rows) {
        Tile::read(targets, begin, rows);
        if (!vectorized([&] { return grid.locate(all_scores, begin, rows, cells); }))
            throw BadValue();
        scores = {all_scores.address(begin), all_scores.stride, all_scores.type};
    }

    // Writes the rows that lie in some cells, and the cell of each. Returns their number.
    template <class Record>
    COSTSWEEP_OUT_OF_LINE std::size_t copy(CellRange range, Record* records,
                                           std::uint16_t* cell_of_record) const {
        const TileRows chosen = rows_in(cells, size, range);
        const Column column = scores;
        for (const std::size_t i : chosen) {
            Record& record = *records++;
            record.key = key_of(column.at<Score>(i), positive[i]);
            if constexpr (Record::kWeighted) record.weight = weight[i];
            if constexpr (Record::kCosted) record.error_cost = error_cost[i];
            *cell_of_record++ = static_cast<std::uint16_t>(cells[i]);
        }
        return chosen.size();
    }
};

}  // namespace costsweep
