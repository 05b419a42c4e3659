// NumPy arrays as the kernel's columns, and back. No row-sized input is copied or cast.
#pragma once

#include <pybind11/numpy.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "bindings/bindings.hpp"
#include "kernel/geometry/region.hpp"
#include "kernel/input/targets.hpp"

namespace costsweep {

inline py::array as_array(py::handle object) {
    if (!py::isinstance<py::array>(object)) throw py::type_error("expected a NumPy array");
    return py::reinterpret_borrow<py::array>(object);
}

inline Type type_of(const py::dtype& dtype) {
    constexpr Type kUnsigned[] = {Type::u8, Type::u16, Type::u32, Type::u64};
    constexpr Type kSigned[] = {Type::i8, Type::i16, Type::i32, Type::i64};
    const int width = bit_width(static_cast<std::uint64_t>(dtype.itemsize())) - 1;
    if (dtype.byteorder() != '>' && width >= 0 && width <= 3) {
        if (dtype.kind() == 'b' || dtype.kind() == 'u') return kUnsigned[width];
        if (dtype.kind() == 'i') return kSigned[width];
        if (dtype.kind() == 'f' && width >= 2) return width == 2 ? Type::f32 : Type::f64;
    }
    throw py::type_error("the kernel cannot read this dtype");
}

// Returns a view of an array of `size` numbers, or of a 0-d array that stands for all of them.
inline Column column_from(py::handle object, std::size_t size) {
    const py::array array = as_array(object);
    const bool repeated = array.ndim() == 0;
    if (!repeated && (array.ndim() != 1 || static_cast<std::size_t>(array.size()) != size)) {
        throw py::value_error("the kernel needs columns of equal length");
    }
    return {static_cast<const char*>(array.data()), repeated ? 0 : array.strides(0),
            type_of(array.dtype())};
}

inline Column scores_from(py::handle scores, std::size_t size) {
    const Column column = column_from(scores, size);
    if (column.type != Type::f32 && column.type != Type::f64) {
        throw py::type_error("the kernel needs float32 or float64 scores");
    }
    return column;
}

inline void check_same_rows(std::size_t rows, std::size_t others) {
    if (rows != others) throw py::value_error("these are other rows");
}

// A contiguous array of exactly this type.
template <class T>
using Dense = py::array_t<T, py::array::c_style>;

// A contiguous array of doubles, converted from any numbers if need be.
using Doubles = py::array_t<double, py::array::c_style | py::array::forcecast>;

// Returns the data of a Dense array of `size` items, or null for None. Callers may write to it only
// if the array is new.
template <class T>
T* items_of(py::handle object, std::size_t size) {
    if (object.is_none()) return nullptr;
    if (!py::isinstance<Dense<T>>(object) ||
        static_cast<std::size_t>(as_array(object).size()) != size) {
        throw py::value_error("the kernel needs a contiguous array of another type or length");
    }
    return const_cast<T*>(static_cast<const T*>(as_array(object).data()));
}

// Returns a new array, which write(data) fills without the GIL.
template <class T, class Write>
Dense<T> filled_array(std::size_t size, Write write) {
    Dense<T> array(static_cast<py::ssize_t>(size));
    without_gil([&, out = array.mutable_data()] { write(out); });
    return array;
}

template <class T>
Dense<T> to_array(const std::vector<T>& values) {
    return Dense<T>(static_cast<py::ssize_t>(values.size()), values.data());
}

inline std::vector<double> to_vector(const Doubles& values) {
    return {values.data(), values.data() + values.size()};
}

// Returns a polygon's corners as rows of (FPR, TPR).
inline Doubles corners_of(const Polygon& region) {
    Doubles out({static_cast<py::ssize_t>(region.size()), py::ssize_t{2}});
    double* next = out.mutable_data();
    for (const Rates& corner : region) {
        *next++ = corner.fpr;
        *next++ = corner.tpr;
    }
    return out;
}

// Labels as Python holds them, with their array.
struct BoundLabels {
    py::array values;
    double positive, negative;

    Labels of(std::size_t rows) const { return {column_from(values, rows), positive, negative}; }
};

template <class T>
using Shared = std::shared_ptr<T>;

// Targets as Python holds them, with their arrays.
struct BoundTargets : Targets {
    py::object arrays;  // keeps alive what the columns point into
};

}  // namespace costsweep
