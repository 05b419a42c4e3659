// Rows that are counted but not yet sorted, so that only those that matter need be.
#pragma once

#include <cstddef>
#include <memory>

#include "input.hpp"
#include "question.hpp"
#include "ranking.hpp"

namespace costsweep {

// It reads the input again, which must outlive it.
class Survey {
public:
    virtual ~Survey() = default;
    virtual Totals totals() const = 0;

    // A curve that gives the whole curve's answer to this question. Throws BadValue if it finds
    // that the input has changed.
    virtual AnyCurve curve_for(const Question& question, std::size_t threads) const = 0;
};

// Null where a survey could not pay: for per-row costs, which class totals do not bound, and for
// scores with very few values. `scores` is f32 or f64. Throws BadValue.
std::unique_ptr<Survey> survey(const Truth& truth, const Column& scores, std::size_t threads);

}  // namespace costsweep
