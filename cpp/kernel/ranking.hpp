// The one sort: rows are dealt into bands of scores, and each band is sorted by itself.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <variant>

#include "curve.hpp"
#include "input.hpp"
#include "tally.hpp"

namespace costsweep {

using AnyCurve = std::variant<std::unique_ptr<Curve<std::int64_t>>, std::unique_ptr<Curve<double>>>;

struct Ranking {
    AnyCurve curve;  // owns a sorted copy of the rows, and does not refer to the input
    Totals totals;
};

// `scores` is f32 or f64. Rows of weight 0 are dropped. Throws BadValue.
// `above` is what is flagged of other rows, which all have higher scores. The curve goes on from
// it.
Ranking rank(const Truth& truth, const Column& scores, std::size_t threads,
             const Point<double>& above = {});

}  // namespace costsweep
