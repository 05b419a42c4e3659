// NumPy arrays and tuples as the kernel's types, and back. Nothing is copied or cast on the way in.
#pragma once

#include <pybind11/numpy.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "bindings/bindings.hpp"
#include "kernel/curve.hpp"
#include "kernel/input.hpp"
#include "kernel/region.hpp"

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

// An array of `size` numbers, or a 0-d array that stands for all of them.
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

// From (values, positive, negative).
inline Labels labels_from(const py::tuple& labels, std::size_t size) {
    return {column_from(labels[0], size), labels[1].cast<double>(), labels[2].cast<double>()};
}

// From (labels, weights or None, (tp, fp, fn, tn) or None).
inline Truth truth_from(const py::tuple& truth) {
    const py::tuple labels = truth[0];
    const auto size = static_cast<std::size_t>(as_array(labels[0]).size());
    Truth rows{size, labels_from(labels, size), std::nullopt, std::nullopt};
    if (!truth[1].is_none()) rows.weights = column_from(truth[1], size);
    if (!truth[2].is_none()) {
        const py::tuple costs = truth[2];
        rows.costs = {column_from(costs[0], size), column_from(costs[1], size),
                      column_from(costs[2], size), column_from(costs[3], size)};
    }
    return rows;
}

// The data of a contiguous array of `size` items, or null for None. It is written only when new.
template <class T>
T* items_of(py::handle object, std::size_t size) {
    if (object.is_none()) return nullptr;
    using Dense = py::array_t<T, py::array::c_style>;
    if (!py::isinstance<Dense>(object) ||
        static_cast<std::size_t>(as_array(object).size()) != size) {
        throw py::value_error("the kernel did not write this table");
    }
    return const_cast<T*>(static_cast<const T*>(as_array(object).data()));
}

// A table is (thresholds, tp, fp, saved or None, spent or None).
template <class Count>
Columns<Count> columns_from(const py::tuple& table, std::size_t size) {
    return {items_of<double>(table[0], size), items_of<Count>(table[1], size),
            items_of<Count>(table[2], size), items_of<double>(table[3], size),
            items_of<double>(table[4], size)};
}

// Calls visit(columns, size) with the table's own type of count.
template <class Visit>
auto with_table(const py::tuple& table, Visit visit) {
    const auto size = static_cast<std::size_t>(as_array(table[0]).size());
    return as_array(table[1]).dtype().kind() == 'f'
               ? visit(columns_from<double>(table, size), size)
               : visit(columns_from<std::int64_t>(table, size), size);
}

template <class Count>
py::tuple empty_table(std::size_t size, bool row_costs) {
    const auto length = static_cast<py::ssize_t>(size);
    const auto stakes = [&]() -> py::object {
        if (row_costs) return py::array_t<double>(length);
        return py::none();
    };
    return py::make_tuple(py::array_t<double>(length), py::array_t<Count>(length),
                          py::array_t<Count>(length), stakes(), stakes());
}

template <class Count>
py::tuple to_table(const std::vector<Point<Count>>& points, bool row_costs = false) {
    py::tuple table = empty_table<Count>(points.size(), row_costs);
    const Columns<Count> columns = columns_from<Count>(table, points.size());
    for (std::size_t i = 0; i < points.size(); ++i) columns.set(i, points[i]);
    return table;
}

template <class Count>
py::tuple to_tuple(const Point<Count>& point) {
    return py::make_tuple(point.threshold, point.tp, point.fp, point.saved, point.spent);
}

inline py::array_t<double> corners(const Polygon& region) {
    py::array_t<double> out({static_cast<py::ssize_t>(region.size()), py::ssize_t{2}});
    double* next = out.mutable_data();
    for (const Rates& corner : region) {
        *next++ = corner.fpr;
        *next++ = corner.tpr;
    }
    return out;
}

}  // namespace costsweep
