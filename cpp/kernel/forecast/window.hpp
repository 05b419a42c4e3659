// The range of scores that some folds' training rows need, so that only its rows are sorted.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "kernel/forecast/dealt_rows.hpp"
#include "kernel/sort/row_order.hpp"

namespace costsweep {

struct Window {
    RowOrder order;  // of the rows inside it, by their indices among all the rows
    // The sums of the rows above it: for each fold's training rows, and for all the rows.
    std::vector<Point<double>> training_above;
    Point<double> all_above;
};

// Returns a window that holds every point which could answer a query on any of these folds'
// training rows. The query is for the best point by `criterion`, or else for Partial VOROS. Returns
// nothing if the rows cannot be pruned. Throws BadValue.
std::optional<Window> find_window(const DealtRows& rows, const ScoredRows& model,
                                  const std::vector<std::size_t>& folds,
                                  std::optional<Criterion> criterion);

}  // namespace costsweep
