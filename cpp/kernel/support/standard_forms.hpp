// Standard C++ replacements for the built-ins of GCC and Clang. They give the same bits.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

namespace costsweep::standard {

inline int bit_width(std::uint64_t value) {
    int width = 0;
    for (int step = 32; step > 0; step /= 2) {
        if (value >> width >> step) width += step;
    }
    return width + (value != 0);
}

// Returns the upper half of the 128-bit product.
inline std::uint64_t high_product(std::uint64_t a, std::uint64_t b) {
    constexpr std::uint64_t kLow = 0xffffffff;
    const std::uint64_t first = (a >> 32) * (b & kLow) + ((a & kLow) * (b & kLow) >> 32);
    const std::uint64_t second = (a & kLow) * (b >> 32) + (first & kLow);
    return (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32);
}

// A signed integer of 128 bits, in two's complement.
class WideInt {
public:
    WideInt(std::int64_t value)
        : high_(value < 0 ? ~std::uint64_t{0} : 0), low_(static_cast<std::uint64_t>(value)) {}

    friend WideInt operator*(WideInt a, WideInt b) {
        return {high_product(a.low_, b.low_) + a.high_ * b.low_ + a.low_ * b.high_,
                a.low_ * b.low_};
    }
    WideInt& operator+=(WideInt other) {
        low_ += other.low_;
        high_ += other.high_ + (low_ < other.low_);
        return *this;
    }
    friend bool operator>(WideInt a, WideInt b) {
        return a.high_ == b.high_ ? a.low_ > b.low_ : (a.high_ ^ kSign) > (b.high_ ^ kSign);
    }

    // Converts with a single rounding: the lowest bit that is kept also records whether any dropped
    // bit was set.
    explicit operator double() const {
        if (high_ & kSign) return -static_cast<double>(*this * -1);
        const int cut = bit_width(high_);
        if (cut == 0) return static_cast<double>(low_);
        const std::uint64_t top = high_ << (64 - cut) | low_ >> cut;
        return std::ldexp(static_cast<double>(top | std::uint64_t{low_ << (64 - cut) != 0}), cut);
    }

private:
    static constexpr std::uint64_t kSign = std::uint64_t{1} << 63;

    WideInt(std::uint64_t high, std::uint64_t low) : high_(high), low_(low) {}

    std::uint64_t high_, low_;
};

// A vector whose operators act on each lane. A single number stands for itself in every lane.
template <class T, std::size_t Size>
struct Lanes {
    T lanes[Size];

    template <class Index>
    constexpr T& operator[](Index i) {
        return lanes[i];
    }
    template <class Index>
    constexpr const T& operator[](Index i) const {
        return lanes[i];
    }

    static Lanes all(T value) {
        Lanes each;
        for (T& lane : each.lanes) lane = value;
        return each;
    }

#define COSTSWEEP_LANEWISE(op)                                                       \
    friend Lanes operator op(Lanes a, const Lanes& b) {                              \
        for (std::size_t i = 0; i < Size; ++i) a[i] = static_cast<T>(a[i] op b[i]);  \
        return a;                                                                    \
    }                                                                                \
    friend Lanes operator op(const Lanes& a, T b) { return a op all(b); }            \
    friend Lanes operator op(T a, const Lanes& b) { return all(a) op b; }            \
    friend Lanes& operator op## = (Lanes & a, const Lanes& b) { return a = a op b; } \
    friend Lanes& operator op## = (Lanes & a, T b) { return a = a op b; }

    COSTSWEEP_LANEWISE(+)
    COSTSWEEP_LANEWISE(-)
    COSTSWEEP_LANEWISE(*)
    COSTSWEEP_LANEWISE(/)
    COSTSWEEP_LANEWISE(^)
    COSTSWEEP_LANEWISE(|)
    COSTSWEEP_LANEWISE(<<)
    COSTSWEEP_LANEWISE(>>)
#undef COSTSWEEP_LANEWISE
};

}  // namespace costsweep::standard
