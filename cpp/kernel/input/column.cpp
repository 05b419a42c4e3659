#include "kernel/input/column.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernel/input/by_hand.hpp"
#include "kernel/support/simd.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

constexpr double kLargest = std::numeric_limits<double>::max();

// Calls visit with a zero of the C++ type that `type` names.
template <class Visit>
auto with_type(Type type, Visit visit) {
    switch (type) {
        case Type::u8: return visit(std::uint8_t{});
        case Type::u16: return visit(std::uint16_t{});
        case Type::u32: return visit(std::uint32_t{});
        case Type::u64: return visit(std::uint64_t{});
        case Type::i8: return visit(std::int8_t{});
        case Type::i16: return visit(std::int16_t{});
        case Type::i32: return visit(std::int32_t{});
        case Type::i64: return visit(std::int64_t{});
        case Type::f32: return visit(float{});
        default: return visit(double{});
    }
}

}  // namespace

double Column::number(std::size_t row) const {
    return with_type(type, [&](auto zero) { return static_cast<double>(at<decltype(zero)>(row)); });
}

bool try_reading(const Column& column, std::size_t begin, std::size_t size, double least,
                 double* out) {
    return with_type(column.type, [&](auto zero) {
        using T = decltype(zero);
        return vectorized([=] {
            std::uint64_t outside = 0;
            column.scan<T>(begin, size, [&](std::size_t i, T raw) {
                const auto value = static_cast<double>(raw);
                out[i] = value;
                outside |= !((value >= least) & (value <= kLargest));
            });
            return outside == 0;
        });
    });
}

void read_labels(const Labels& labels, std::size_t begin, std::size_t size,
                 std::uint8_t* positive) {
#ifdef COSTSWEEP_BY_HAND
    if (labels.column.type == Type::i64 && labels.column.stride == 8 && by_hand::can_take(size) &&
        std::max(std::abs(labels.positive), std::abs(labels.negative)) <= 126) {
        const auto yes = static_cast<std::int16_t>(labels.positive),
                   no = static_cast<std::int16_t>(labels.negative);
        if (!by_hand::read_labels(labels.column.address(begin), yes, no, positive))
            throw BadValue();
        return;
    }
#endif
    const bool bad = with_type(labels.column.type, [&](auto zero) {
        using T = decltype(zero);
        return vectorized([=] {
            const auto yes = static_cast<T>(labels.positive), no = static_cast<T>(labels.negative);
            std::uint8_t other = 0;
            labels.column.scan<T>(begin, size, [&other, yes, no, positive](std::size_t i, T label) {
                positive[i] = label == yes;
                other |= static_cast<std::uint8_t>((label != yes) & (label != no));
            });
            return other != 0;
        });
    });
    if (bad) throw BadValue();
}

std::optional<std::size_t> first_other(const Column& column, std::size_t size, double value) {
    return with_type(column.type, [&](auto zero) -> std::optional<std::size_t> {
        for (std::size_t row = 0; row < size; ++row) {
            if (static_cast<double>(column.at<decltype(zero)>(row)) != value) return row;
        }
        return std::nullopt;
    });
}

std::pair<double, double> range_of(const Column& column, std::size_t size) {
    double least = kInfinity, greatest = -kInfinity;
    TileOf<double> values;
    for (std::size_t begin = 0; begin < size; begin += kTileRows) {
        check_stop_at(begin);
        const std::size_t rows = std::min(kTileRows, size - begin);
        try_reading(column, begin, rows, -kLargest, values.data());
        for (std::size_t i = 0; i < rows; ++i) {
            least = std::min(least, values[i]);
            greatest = std::max(greatest, values[i]);
        }
    }
    return {least, greatest};
}

void check_finite(const Column& column, std::size_t size) {
    TileOf<double> values;
    for (std::size_t begin = 0; begin < size; begin += kTileRows) {
        check_stop_at(begin);
        read_numbers(column, begin, std::min(kTileRows, size - begin), -kLargest, values.data());
    }
}

double next_lower(const Column& scores, std::size_t size, double threshold) {
    // Each lane keeps its own maximum, so that the comparisons do not wait for each other.
    constexpr std::size_t kLanes = 32;
    std::array<double, kLanes> greatest;
    greatest.fill(-kInfinity);
    TileOf<double> values;
    for (std::size_t begin = 0; begin < size; begin += kTileRows) {
        check_stop_at(begin);
        const std::size_t rows = std::min(kTileRows, size - begin);
        try_reading(scores, begin, rows, -kLargest, values.data());
        std::fill(values.begin() + static_cast<std::ptrdiff_t>(rows), values.end(), -kInfinity);
        greatest = vectorized([&values, threshold, so_far = greatest] {
            auto lanes = so_far;
            for (std::size_t i = 0; i < kTileRows; i += kLanes) {
                for (std::size_t lane = 0; lane < kLanes; ++lane) {
                    const double value = values[i + lane];
                    lanes[lane] = (value < threshold) & (value > lanes[lane]) ? value : lanes[lane];
                }
            }
            return lanes;
        });
    }
    return *std::max_element(greatest.begin(), greatest.end());
}

}  // namespace costsweep
