// A subset of a tile's rows, as a list of their indices.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "kernel/input/by_hand.hpp"
#include "kernel/input/column.hpp"

namespace costsweep {

class TileRows {
public:
    // Lists the rows whose flag is 1. The first `size` flags must each be 0 or 1.
    COSTSWEEP_OUT_OF_LINE TileRows(TileOf<std::uint8_t>& flags, std::size_t size) {
        std::memset(flags.data() + size, 0, kTileRows - size);
        std::size_t listed = 0;
        Short8 first{};
        for (std::size_t row = 0; row < size; row += 8, first += 8) {
            std::uint64_t eight;
            std::memcpy(&eight, &flags[row], 8);
            // One product gathers the flags into its top byte, and the other adds them up there.
            write(listed, eight * 0x0102040810204080u >> 56, first);
            listed += eight * 0x0101010101010101u >> 56;
        }
        size_ = listed;
    }

    // Lists the rows whose number lies from `least` to `greatest`. Numbers must be below 2^31.
    COSTSWEEP_OUT_OF_LINE TileRows(const TileOf<std::uint32_t>& numbers, std::size_t size,
                                   std::uint32_t least, std::uint32_t greatest) {
#ifdef COSTSWEEP_BY_HAND
        if (by_hand::can_take(size)) {
            list_between(numbers, static_cast<std::int32_t>(least),
                         static_cast<std::int32_t>(greatest));
            return;
        }
#endif
        TileOf<std::uint8_t> inside;
        for (std::size_t i = 0; i < size; ++i) inside[i] = numbers[i] - least <= greatest - least;
        *this = TileRows(inside, size);
    }

    std::size_t size() const { return size_; }
    const std::uint16_t* begin() const { return rows_.data(); }
    const std::uint16_t* end() const { return rows_.data() + size_; }

private:
    // Appends the rows of a byte's set bits. It always writes eight entries, to avoid a branch.
    void write(std::size_t listed, std::size_t byte, Short8 first) {
        Short8 rows;
        std::memcpy(&rows, &kSetBits[byte], sizeof rows);
        rows += first;
        std::memcpy(&rows_[listed], &rows, sizeof rows);
    }

#ifdef COSTSWEEP_BY_HAND
    COSTSWEEP_VECTOR_CODE void list_between(const TileOf<std::uint32_t>& numbers,
                                            std::int32_t least, std::int32_t greatest) {
        std::size_t listed = 0;
        Short8 first{};
        const by_hand::Int8 below = by_hand::all(least - 1), above = by_hand::all(greatest + 1);
        COSTSWEEP_UNROLL(4)
        for (std::size_t row = 0; row < kTileRows; row += 8, first += 8) {
            const by_hand::Int8 eight = by_hand::load(&numbers[row]);
            const unsigned inside = by_hand::signs((below - eight) & (eight - above));
            write(listed, inside, first);
            listed += count_ones(inside);
        }
        size_ = listed;
    }
#endif

    // The positions of the set bits of each byte.
    alignas(16) static constexpr auto kSetBits = [] {
        std::array<std::array<std::uint16_t, 8>, 256> places{};
        for (unsigned byte = 0; byte < 256; ++byte) {
            std::size_t count = 0;
            for (std::uint16_t bit = 0; bit < 8; ++bit) {
                if (byte >> bit & 1) places[byte][count++] = bit;
            }
        }
        return places;
    }();

    TileOf<std::uint16_t> rows_;
    std::size_t size_;
};

}  // namespace costsweep
