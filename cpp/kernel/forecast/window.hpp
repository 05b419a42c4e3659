// The range of scores that some folds' training rows need, so that only its rows are sorted.
#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <vector>

#include "kernel/forecast/dealt_rows.hpp"
#include "kernel/prune/bounds.hpp"
#include "kernel/sort/row_order.hpp"

namespace costsweep {

// What one model achieves on each fold's training rows. Another that cannot match it there cannot
// be that fold's choice.
class Rival {
public:
    // Adds the next fold, with the points that answer its query. It may have neither.
    void add(const std::optional<CurveQuery>& query, const std::vector<Point<double>>& points) {
        const auto& kept = queries_.emplace_back(query);
        bounds_.emplace_back();
        if (kept) bounds_.back().emplace(*kept, points);
    }
    const std::optional<PruningBound>& in(std::size_t fold) const { return bounds_.at(fold); }

private:
    std::deque<std::optional<CurveQuery>> queries_;  // to which the bounds refer
    std::deque<std::optional<PruningBound>> bounds_;
};

struct Window {
    std::vector<std::size_t> folds;  // those that it is for. If there are none, it holds no rows
    std::optional<RowOrder> order;   // of the rows inside it, by their indices among all the rows
    std::vector<Point<double>> training_above;  // the sums of each fold's training rows above it
    ByClass rows_above;  // how many of all the rows are above it, if they have no weights
};

// Returns a window that holds every point which could answer a query on any of these folds'
// training rows, which must have a scenario. The query is for the best point by `criterion`, or
// else for Partial VOROS. It leaves out the folds in which a `rival` is sure to do better. Returns
// nothing if the rows cannot be pruned. Throws BadValue.
std::optional<Window> find_window(const DealtRows& rows, const ScoredRows& model,
                                  const std::vector<std::size_t>& folds,
                                  std::optional<Criterion> criterion, const Rival* rival);

}  // namespace costsweep
