// A subset of a batch's points.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernel/curve/curve.hpp"

namespace costsweep {

// A list of indices in rising order. Its filters have no branches, since their tests are
// unpredictable.
struct IndexList {
    std::uint16_t index[kBatchPoints];
    std::size_t size = 0;

    const std::uint16_t* begin() const { return index; }
    const std::uint16_t* end() const { return index + size; }
    std::uint16_t back() const { return index[size - 1]; }

    template <class Test>
    static IndexList where(std::size_t points, Test test) {
        IndexList indices;
        std::size_t kept = 0;
        for (std::size_t i = 1; i <= points; ++i) {
            indices.index[kept] = static_cast<std::uint16_t>(i);
            kept += test(i);
        }
        indices.size = kept;
        return indices;
    }

    template <class Test>
    IndexList where(Test test) const {
        IndexList indices;
        std::size_t kept = 0;
        for (const std::uint16_t i : *this) {
            indices.index[kept] = i;
            kept += test(i);
        }
        indices.size = kept;
        return indices;
    }

    // Makes sure that `last`, which no index exceeds, is listed.
    void end_with(std::size_t last) {
        if (size == 0 || back() != last) index[size++] = static_cast<std::uint16_t>(last);
    }
};

}  // namespace costsweep
