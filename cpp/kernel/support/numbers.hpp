// Arithmetic that does not drift or overflow.
#pragma once

#include <cstdint>
#include <cstring>
#include <limits>

#include "kernel/support/compiler.hpp"

namespace costsweep {

// Quantities that agree to this relative amount count as equal.
inline constexpr double kTolerance = 1e-12;

// The relative error in a compensated sum of rounded weights, with room to spare.
inline constexpr double kRounding = 2 * std::numeric_limits<double>::epsilon();

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

// One value for each class, added as a unit. Index it with a row's label.
using ByClass = Double2;
inline constexpr int kNegative = 0, kPositive = 1;

inline double sum_of(ByClass pair) { return pair[kNegative] + pair[kPositive]; }

// Returns `value` in the lane of the row's class and zero in the other, without a branch.
inline ByClass for_class(unsigned positive, double value) {
    static constexpr ByClass kLanes[2] = {{1, 0}, {0, 1}};
    return kLanes[positive] * value;
}

// A sum that carries its rounding errors along (Knuth's two-sum), for doubles or ByClass.
template <class T>
class CompensatedSum {
public:
    CompensatedSum() = default;
    // Joins the sums of the two classes. T must be ByClass.
    CompensatedSum(const CompensatedSum<double>& negative, const CompensatedSum<double>& positive)
        : sum_{negative.sum_, positive.sum_}, error_{negative.error_, positive.error_} {}

    void add(T term) {
        const T sum = sum_ + term;
        const T absorbed = sum - sum_;
        error_ += (sum_ - (sum - absorbed)) + (term - absorbed);
        sum_ = sum;
    }
    void add(const CompensatedSum& other) {
        add(other.sum_);
        error_ += other.error_;
    }
    T value() const { return sum_ + error_; }

private:
    template <class>
    friend class CompensatedSum;

    T sum_{}, error_{};
};

template <class To, class From>
To bit_cast(From from) {
    static_assert(sizeof(To) == sizeof(From));
    To to;
    std::memcpy(&to, &from, sizeof to);
    return to;
}

// Returns `if_set` if `flag` is 1, and `if_clear` if it is 0. Unlike the conditional operator, this
// never branches and always vectorizes.
inline double choose(unsigned flag, double if_set, double if_clear) {
    const std::uint64_t mask = -std::uint64_t{flag};
    return bit_cast<double>((bit_cast<std::uint64_t>(if_set) & mask) |
                            (bit_cast<std::uint64_t>(if_clear) & ~mask));
}

}  // namespace costsweep
