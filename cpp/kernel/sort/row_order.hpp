// Which rows each threshold flags.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernel/curve/table.hpp"

namespace costsweep {

struct RowOrder {
    std::size_t size;  // of the input
    // The indices of each class's rows by falling score, with ties in the input's order.
    std::vector<std::size_t> rows[2];
    // How many of them each threshold flags, whatever their weights.
    TableStorage<std::int64_t> table;

    // Writes DeLong's placement of each row, at its index: twice the number of rows of the other
    // class that it is rightly ordered with. A tie counts once.
    void write_placements(std::int64_t* out) const {
        const auto [thresholds, tp, fp, fn_cost_avoided, fp_cost_incurred] = table.columns();
        const std::int64_t negatives = fp[table.size() - 1];
        const std::size_t *negative = rows[kNegative].data(), *positive = rows[kPositive].data();
        for (std::size_t i = 1; i < table.size(); ++i) {
            for (auto row = fp[i - 1]; row < fp[i]; ++row) out[negative[row]] = tp[i - 1] + tp[i];
            for (auto row = tp[i - 1]; row < tp[i]; ++row) {
                out[positive[row]] = 2 * negatives - fp[i - 1] - fp[i];
            }
        }
    }
};

}  // namespace costsweep
