// A subset of a batch's points.
#pragma once

#include <cstddef>
#include <cstdint>

#include "curve.hpp"

namespace costsweep {

// Indices in rising order. Filters have no branches, since their tests are unpredictable.
struct Picks {
    std::uint16_t index[kBatchPoints];
    std::size_t size = 0;

    const std::uint16_t* begin() const { return index; }
    const std::uint16_t* end() const { return index + size; }
    std::uint16_t back() const { return index[size - 1]; }

    template <class Test>
    static Picks where(std::size_t points, Test test) {
        Picks picks;
        std::size_t kept = 0;
        for (std::size_t i = 1; i <= points; ++i) {
            picks.index[kept] = static_cast<std::uint16_t>(i);
            kept += test(i);
        }
        picks.size = kept;
        return picks;
    }

    template <class Test>
    Picks where(Test test) const {
        Picks picks;
        std::size_t kept = 0;
        for (const std::uint16_t i : *this) {
            picks.index[kept] = i;
            kept += test(i);
        }
        picks.size = kept;
        return picks;
    }

    // Makes sure that `last`, which no pick exceeds, is picked.
    void end_with(std::size_t last) {
        if (size == 0 || back() != last) index[size++] = static_cast<std::uint16_t>(last);
    }
};

}  // namespace costsweep
