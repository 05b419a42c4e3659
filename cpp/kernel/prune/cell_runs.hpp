// A fine grid's cells in runs, each of which ends at a marked cell or holds none.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "kernel/sort/grid.hpp"

namespace costsweep {

// The runs of a grid's cells. They take two bits a cell, so a grid far too fine for a histogram
// stays in cache.
class CellRuns {
public:
    explicit CellRuns(std::size_t cells) : words_(cells / kWordCells + 1) {}

    void mark(Cell cell) { words_[cell / kWordCells].marks |= kFirstCell >> cell % kWordCells; }

    // Numbers the runs, and returns how many there are. Call it after the last mark. No run is
    // longer than a small part of the grid.
    std::size_t number_runs() {
        constexpr std::size_t kLeastRuns = 2048;
        const std::size_t longest = std::size_t{1} << bit_width(words_.size() / kLeastRuns);
        std::uint32_t run = 0;
        for (std::size_t i = 0; i < words_.size(); ++i) {
            run += count_ones(words_[i].marks) + ((i & (longest - 1)) == 0);
            words_[i].last_run = run;
        }
        return run + 1;
    }

    struct Location {
        std::uint32_t run, marked;
    };
    Location find(Cell cell) const { return locate_in(words_[cell / kWordCells], cell); }

    // Writes the run of each cell in a tile, and whether the cell is marked. The look-ups have
    // their own loop, so that the arithmetic vectorizes.
    void find(const TileOf<Cell>& cells, std::size_t size, TileOf<std::uint32_t>& runs,
              TileOf<std::uint32_t>& marked) const {
        TileOf<Word> tile_words;
        const Word* const words = words_.data();
        COSTSWEEP_UNROLL(8)
        for (std::size_t i = 0; i < size; ++i) {
            std::memcpy(&tile_words[i], &words[cells[i] / kWordCells], sizeof(Word));
        }
        for (std::size_t i = 0; i < size; ++i) {
            const Location location = locate_in(tile_words[i], cells[i]);
            runs[i] = location.run;
            marked[i] = location.marked;
        }
    }

    // Returns the first cell of this run or a later one, or a number past the grid's end.
    Cell start_of(std::size_t run) const {
        Cell low = 0, high = static_cast<Cell>(words_.size() * kWordCells);
        while (low < high) {
            const Cell middle = (low + high) / 2;
            find(middle).run < run ? low = middle + 1 : high = middle;
        }
        return low;
    }

private:
    static constexpr Cell kWordCells = 32, kFirstCell = 1u << 31;

    struct Word {
        std::uint32_t marks, last_run;
    };

    // Counts the set bits. Unlike the CPU's own instruction, this vectorizes.
    static std::uint32_t count_marks(std::uint32_t bits) {
        bits -= bits >> 1 & 0x55555555;
        bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
        bits = (bits + (bits >> 4)) & 0x0f0f0f0f;
        bits += bits >> 8;
        return (bits + (bits >> 16)) & 0x3f;
    }

    static Location locate_in(const Word& word, Cell cell) {
        const std::uint32_t from_here = word.marks << cell % kWordCells;
        return {word.last_run - count_marks(from_here), from_here / kFirstCell};
    }

    std::vector<Word> words_;
};

}  // namespace costsweep
