// One bit for each row of a tile.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "kernel/input/avx2.hpp"
#include "kernel/input/column.hpp"

namespace costsweep {

class TileBits {
public:
    // The first `size` flags are each 0 or 1. The rest are cleared.
    static TileBits pack(TileOf<std::uint8_t>& flags, std::size_t size) {
        std::memset(flags.data() + size, 0, kTileRows - size);
        TileBits bits;
        for (std::size_t word = 0; word < bits.words_.size(); ++word) {
            std::uint64_t packed = 0;
            for (std::size_t byte = 0; byte < 8; ++byte) {
                std::uint64_t eight;
                std::memcpy(&eight, &flags[64 * word + 8 * byte], 8);
                // The product gathers the low bit of each byte into the top byte.
                packed |= (eight * 0x0102040810204080u >> 56) << (8 * byte);
            }
            bits.words_[word] = packed;
        }
        return bits;
    }

    // Which scores of a tile lie from `least` to `greatest`.
    template <class Score>
    static TileBits between(const Column& scores, std::size_t begin, std::size_t size, Score least,
                            Score greatest) {
#ifdef COSTSWEEP_X86_64
        if (sizeof(Score) == 8 && avx2::suits(scores, size)) {
            TileBits bits;
            for (std::size_t word = 0; word < bits.words_.size(); ++word) {
                bits.words_[word] =
                    avx2::between(scores.address(begin + 64 * word), least, greatest);
            }
            return bits;
        }
#endif
        TileOf<std::uint8_t> inside;
        scores.scan<Score>(begin, size, [&](std::size_t i, Score score) {
            inside[i] = (score >= least) & (score <= greatest);
        });
        return pack(inside, size);
    }

    unsigned operator[](std::size_t i) const { return words_[i / 64] >> (i % 64) & 1; }

    // Writes the indices of the set bits, and returns their number.
    std::size_t list(TileOf<std::uint16_t>& indices) const {
        std::size_t count = 0;
        for (std::size_t word = 0; word < words_.size(); ++word) {
            for (std::uint64_t rest = words_[word]; rest; rest &= rest - 1) {
                const auto bit = static_cast<std::size_t>(trailing_zeros(rest));
                indices[count++] = static_cast<std::uint16_t>(64 * word + bit);
            }
        }
        return count;
    }

private:
    std::array<std::uint64_t, kTileRows / 64> words_;
};

}  // namespace costsweep
