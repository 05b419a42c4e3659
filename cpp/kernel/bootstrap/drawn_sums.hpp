// Bootstrap resamples of rows that are already in order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <optional>
#include <vector>

namespace costsweep {

using Indices = std::vector<std::uint32_t>;

// Returns the first `count` indices: 0, 1, 2 and so on.
inline Indices first_indices(std::size_t count) {
    Indices places(count);
    std::iota(places.begin(), places.end(), 0);
    return places;
}

// The terms of a sum, by falling score. Each adds its value every time that its unit is drawn, or
// adds 1 if there are no values.
struct SumTerms {
    Indices units;
    std::optional<std::vector<double>> values;

    double value(std::size_t i) const { return values ? (*values)[i] : 1; }
};

// Units that are alike in every sum, so that one count can stand for all their draws.
struct Grouping {
    static constexpr std::uint32_t kNone = ~std::uint32_t{0};

    std::uint32_t cells;
    std::uint32_t singles;  // how many leading cells hold one item, which is seldom drawn twice
    // For each unit, the cell that it represents, or kNone. Each cell has one representative. Empty
    // if each unit is its own cell.
    Indices represented_cell;
};

// A column of the curve in any resample. Which rows a threshold flags never changes, and the walk
// has already found them, so all that is left is to count each row as often as it was drawn.
class DrawnSums {
public:
    // `flagged` holds how many of the terms each threshold flags, and must not fall.
    DrawnSums(SumTerms terms, Indices flagged);

    // Returns the same sums at only some of the thresholds, without copying any term.
    DrawnSums at(const Indices& thresholds) const;
    // Returns the same sums at only some of the thresholds, computed from the cells' draws. The
    // result has at most one term for a cell between two thresholds, and cannot be reduced further.
    DrawnSums reduced(const Indices& thresholds, const Grouping& cells) const;

    const SumTerms& terms() const { return *terms_; }
    const Indices& flagged() const { return flagged_; }

    // Writes the sum at each threshold, given how often each unit was drawn. Sum is double if the
    // terms have values, and otherwise std::int64_t.
    template <class DrawCount, class Sum>
    void write(const DrawCount* draw_counts, Sum* sums) const;

private:
    // A range of cells in which terms are so dense that it is quicker to give every cell a value.
    struct Run {
        std::uint32_t threshold, first_cell, cells;
    };

    void find_blocks();
    template <class DrawCountOf, class Sum>
    void add_terms(DrawCountOf draw_count_of, Sum* sums) const;
    template <class DrawCount, class Sum>
    void add_runs(const DrawCount* draw_counts, Sum* sums) const;

    std::shared_ptr<const SumTerms> terms_;
    Indices flagged_;
    Indices ends_in_block_;  // how many of flagged_ lie in each block of terms
    bool in_sequence_;
    std::vector<Run> runs_;
    std::vector<double> run_values_;
    std::vector<std::int16_t> run_counts_;  // replaces run_values_ if the terms have no values
};

}  // namespace costsweep
