// A curve's points as named NumPy arrays.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "bindings/arrays.hpp"
#include "kernel/curve/curve.hpp"
#include "kernel/geometry/hull.hpp"
#include "kernel/metrics/scenario.hpp"

namespace costsweep {

using Resolved = ResolvedScenario;

struct Table {
    py::object thresholds, tp, fp;                 // the counts are int64 or float64
    py::object fn_cost_avoided, fp_cost_incurred;  // None without per-row costs

    template <class Count>
    static Table empty(std::size_t size, bool row_costs) {
        const auto length = static_cast<py::ssize_t>(size);
        const auto costs = [&] {
            return row_costs ? py::object(Dense<double>(length)) : py::none();
        };
        return {Dense<double>(length), Dense<Count>(length), Dense<Count>(length), costs(),
                costs()};
    }

    static Table of(const std::vector<Point<double>>& points, bool whole_counts,
                    bool row_costs = false) {
        const auto write = [&](auto count) {
            using Count = decltype(count);
            const Table table = empty<Count>(points.size(), row_costs);
            const CurveColumns<Count> out = table.columns<Count>();
            for (std::size_t i = 0; i < points.size(); ++i)
                out.set(i, point_cast<Count>(points[i]));
            return table;
        };
        return whole_counts ? write(std::int64_t{}) : write(double{});
    }

    std::size_t size() const { return static_cast<std::size_t>(as_array(thresholds).size()); }
    bool has_whole_counts() const { return as_array(tp).dtype().kind() != 'f'; }

    template <class Count>
    CurveColumns<Count> columns() const {
        const std::size_t n = size();
        return {items_of<double>(thresholds, n), items_of<Count>(tp, n), items_of<Count>(fp, n),
                items_of<double>(fn_cost_avoided, n), items_of<double>(fp_cost_incurred, n)};
    }

    // Calls visit(columns) with the table's own type of count.
    template <class Visit>
    auto with_columns(Visit visit) const {
        return has_whole_counts() ? visit(columns<std::int64_t>()) : visit(columns<double>());
    }

    std::vector<Point<double>> points() const {
        std::vector<Point<double>> points(size());
        with_columns([&](const auto& in) {
            for (std::size_t i = 0; i < points.size(); ++i) points[i] = point_cast<double>(in[i]);
        });
        return points;
    }
};

// Returns a table from any object with the arrays `thresholds`, `tp` and `fp`.
inline Table hull_table(py::handle hull) {
    return {hull.attr("thresholds"), hull.attr("tp"), hull.attr("fp"), py::none(), py::none()};
}

// Returns the members of costsweep.OperatingPoint, by name.
py::dict members_of(const OperatingPoint& point, const ResolvedScenario& scenario);

}  // namespace costsweep
