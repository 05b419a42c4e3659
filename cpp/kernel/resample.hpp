// Bootstrap resamples of rows that are already in order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace costsweep {

// A column of the curve in any resample. Which rows a threshold flags never changes, and the walk
// has already found them, so all that is left is to count each row as often as it was drawn.
class DrawnSums {
public:
    // Rows are by falling score, each with its unit and perhaps a value.
    // `flagged` holds how many of them each threshold flags, and must not fall.
    DrawnSums(std::vector<std::uint32_t> units, std::optional<std::vector<double>> values,
              std::vector<std::uint32_t> flagged);

    std::size_t thresholds() const { return flagged_.size(); }
    std::size_t units_needed() const { return units_needed_; }
    bool has_values() const { return values_.has_value(); }

    // Sum is double if the rows have values, and otherwise std::int64_t.
    template <class Times, class Sum>
    void write(const Times* times, Sum* sums) const;

private:
    template <class TimesOf, class Sum>
    void add_up(TimesOf times_of, Sum* sums) const;

    std::vector<std::uint32_t> units_;
    std::optional<std::vector<double>> values_;
    std::vector<std::uint32_t> flagged_;
    std::vector<std::size_t> ends_in_block_;  // how many of flagged_ lie in each block of rows
    std::size_t units_needed_;
    bool in_sequence_;
};

}  // namespace costsweep
