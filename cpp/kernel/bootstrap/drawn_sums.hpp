// Bootstrap resamples of rows that are already in order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <vector>

namespace costsweep {

// The units 0, 1, 2 and so on.
inline std::vector<std::uint32_t> first_units(std::size_t count) {
    std::vector<std::uint32_t> units(count);
    std::iota(units.begin(), units.end(), 0);
    return units;
}

// A column of the curve in any resample. Which rows a threshold flags never changes, and the walk
// has already found them, so all that is left is to count each row as often as it was drawn.
class DrawnSums {
public:
    // Rows are by falling score, each with its unit and perhaps a value.
    // `flagged` holds how many of them each threshold flags, and must not fall.
    DrawnSums(std::vector<std::uint32_t> units, std::optional<std::vector<double>> values,
              std::vector<std::uint32_t> flagged);

    bool has_values() const { return values_.has_value(); }
    const std::vector<std::uint32_t>& units() const { return units_; }
    const std::vector<std::uint32_t>& flagged() const { return flagged_; }

    // Sum is double if the rows have values, and otherwise std::int64_t.
    template <class Times, class Sum>
    void write(const Times* times, Sum* sums) const;

    // For rows with values and a single threshold.
    template <class Times>
    double total(const Times* times) const;

private:
    template <class TimesOf, class Sum>
    void add_up(TimesOf times_of, Sum* sums) const;
    template <class TimesOf>
    double add_all(TimesOf times_of) const;

    std::vector<std::uint32_t> units_;
    std::optional<std::vector<double>> values_;
    std::vector<std::uint32_t> flagged_;
    std::vector<std::size_t> ends_in_block_;  // how many of flagged_ lie in each block of rows
    bool in_sequence_;
};

}  // namespace costsweep
