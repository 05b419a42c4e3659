// The caller's arrays, read in place and checked a tile at a time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <utility>

#include "kernel/support/numbers.hpp"

namespace costsweep {

// The error for an invalid value in the input. The caller finds and describes the value, off the
// hot path.
struct BadValue : std::invalid_argument {
    BadValue()
        : std::invalid_argument("the input holds a bad value, or changed while it was read") {}
};

enum class Type { u8, u16, u32, u64, i8, i16, i32, i64, f32, f64 };

// A view of numbers at any stride and alignment. A stride of 0 repeats one number.
struct Column {
    const char* data;
    std::ptrdiff_t stride;
    Type type;

    std::size_t item_size() const {
        constexpr std::size_t kSizes[] = {1, 2, 4, 8, 1, 2, 4, 8, 4, 8};
        return kSizes[static_cast<std::size_t>(type)];
    }

    const char* address(std::size_t row) const {
        return data + static_cast<std::ptrdiff_t>(row) * stride;
    }

    template <class T>
    T at(std::size_t row) const {
        T value;
        std::memcpy(&value, address(row), sizeof value);
        return value;
    }

    // Returns one row's value as a double. It suits a few scattered rows, whose values have already
    // been checked.
    double number(std::size_t row) const;

    void prefetch(std::size_t row) const { prefetch_for_read(address(row)); }

    // Prefetches a range of rows, so that they are in cache after some other work.
    void prefetch(std::size_t begin, std::size_t end) const {
        for (std::size_t row = begin; stride != 0 && row < end; row += 8) prefetch(row);
    }

    // Calls use(i, value) for rows begin + i. Contiguous data gets a loop that can be vectorized.
    template <class T, class Use>
    void scan(std::size_t begin, std::size_t size, Use use) const {
        const char* first = address(begin);
        if (stride == sizeof(T)) {
            const Column dense{first, sizeof(T), type};
            for (std::size_t i = 0; i < size; ++i) use(i, dense.at<T>(i));
        } else if (stride == 0 && size > 0) {
            const T repeated = at<T>(0);
            for (std::size_t i = 0; i < size; ++i) use(i, repeated);
        } else {
            const Column strided{first, stride, type};
            for (std::size_t i = 0; i < size; ++i) use(i, strided.at<T>(i));
        }
    }
};

// A view of contiguous numbers at any alignment.
template <class T>
struct Contiguous {
    const char* data;

    T operator[](std::size_t i) const {
        T value;
        std::memcpy(&value, data + i * sizeof(T), sizeof value);
        return value;
    }
};

template <class T>
Column column_of(const T* items, Type type) {
    return {reinterpret_cast<const char*>(items), sizeof(T), type};
}

inline Column score_column(const float* scores) { return column_of(scores, Type::f32); }
inline Column score_column(const double* scores) { return column_of(scores, Type::f64); }

// A column that is zero in every row.
inline constexpr Column kZeros{"", 0, Type::u8};

// A column with two values, one for each class. Both values must be exact in the column's type.
struct Labels {
    Column column;
    double positive, negative;
};

// A tile is a run of up to this many rows, which are read and checked together.
inline constexpr std::size_t kTileRows = 512;

template <class T>
using TileOf = std::array<T, kTileRows>;

// Writes a tile's numbers, and returns whether each is finite and no less than `least`.
bool try_reading(const Column& column, std::size_t begin, std::size_t size, double least,
                 double* out);

// Writes a tile's numbers. Throws BadValue unless each is finite and no less than `least`.
inline void read_numbers(const Column& column, std::size_t begin, std::size_t size, double least,
                         double* out) {
    if (!try_reading(column, begin, size, least, out)) throw BadValue();
}

// Writes 1 for each positive in a tile and 0 for each negative. Throws BadValue for anything else.
void read_labels(const Labels& labels, std::size_t begin, std::size_t size, std::uint8_t* positive);

// Returns the greatest score below the threshold, or minus infinity. Scores are f32 or f64.
double next_lower(const Column& scores, std::size_t size, double threshold);

// Returns the least and the greatest of the numbers that are not NaN.
std::pair<double, double> range_of(const Column& column, std::size_t size);

// Throws BadValue unless every number is finite.
void check_finite(const Column& column, std::size_t size);

// Returns the first row that does not hold `value`, if there is one.
std::optional<std::size_t> first_other(const Column& column, std::size_t size, double value);

}  // namespace costsweep
