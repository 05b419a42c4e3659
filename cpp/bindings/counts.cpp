// Points, tables and totals. Each can be pickled, since Dask sends them between processes.
#include <string>
#include <vector>

#include "bindings/table.hpp"
#include "kernel/curve/confusion_counts.hpp"
#include "kernel/curve/table.hpp"
#include "kernel/metrics/confusion_curve.hpp"

namespace costsweep {
namespace {

// Returns the pickle support for a type that holds only numbers. Only the same release can read the
// bytes back.
template <class T>
auto pickled_as_bytes() {
    return py::pickle(
        [](const T& value) {
            return py::bytes(reinterpret_cast<const char*>(&value), sizeof value);
        },
        [](const py::bytes& state) {
            const std::string bytes = state;
            if (bytes.size() != sizeof(T)) throw py::value_error("another release pickled this");
            T value;
            std::memcpy(&value, bytes.data(), sizeof value);
            return value;
        });
}

Totals merged_totals(const std::vector<Totals>& parts, const Point<double>& last) {
    Totals totals = totals_at(last);
    CostSums sums;
    for (const Totals& part : parts) sums.add(part);
    totals.weighted = parts.at(0).weighted;
    return sums.complete_totals(totals);
}

Totals pooled_totals(const std::vector<Totals>& parts) {
    Totals totals{parts.at(0).weighted};
    for (const Totals& part : parts) {
        for (const auto sum : {&Totals::weight, &Totals::error_cost, &Totals::absolute_error_cost,
                               &Totals::base_cost}) {
            totals.*sum = totals.*sum + part.*sum;
        }
        if (part.capacity) totals.capacity = totals.capacity.value_or(0) + *part.capacity;
    }
    return totals;
}

Table table_at(const Table& table, const Dense<double>& thresholds) {
    const auto size = static_cast<std::size_t>(thresholds.size());
    if (table.size() == 0) throw py::value_error("a table starts with the point that flags nobody");
    return table.with_columns([&](const auto& points) {
        using Count = std::remove_pointer_t<decltype(points.tp)>;
        const Table spread = Table::empty<Count>(size, points.fn_cost_avoided != nullptr);
        const CurveColumns<Count> out = spread.columns<Count>();
        std::copy_n(thresholds.data(), size, out.thresholds);
        spread_over(points, table.size(), out, size);
        return spread;
    });
}

py::dict cost_sums(const Totals& x) {
    const auto pair = [](ByClass sums) {
        return py::make_tuple(+sums[kNegative], +sums[kPositive]);
    };
    return py::dict("base"_a = pair(x.base_cost), "error"_a = pair(x.error_cost),
                    "absolute"_a = pair(x.absolute_error_cost));
}

}  // namespace

void bind_counts(py::module_& module) {
    using P = Point<double>;
    py::class_<P>(module, "Point", py::is_final())
        .def(py::init([](double threshold, double tp, double fp, double avoided, double incurred) {
                 return P{threshold, tp, fp, avoided, incurred};
             }),
             "threshold"_a, "tp"_a, "fp"_a, "fn_cost_avoided"_a, "fp_cost_incurred"_a)
        .def_readonly("threshold", &P::threshold)
        .def_readonly("tp", &P::tp)
        .def_readonly("fp", &P::fp)
        .def_readonly("fn_cost_avoided", &P::fn_cost_avoided)
        .def_readonly("fp_cost_incurred", &P::fp_cost_incurred)
        .def(pickled_as_bytes<P>());

    py::class_<Totals>(module, "Totals", py::is_final())
        .def_static("merge", merged_totals, "parts"_a, "last"_a)
        .def_static("pooled", pooled_totals, "parts"_a)
        .def_readonly("weighted", &Totals::weighted)
        .def_property_readonly("has_usable_weight", has_usable_weight)
        .def_property_readonly("negatives", [](const Totals& x) { return x.weight[kNegative]; })
        .def_property_readonly("positives", [](const Totals& x) { return x.weight[kPositive]; })
        .def_property_readonly("cost_sums", cost_sums)
        .def(pickled_as_bytes<Totals>());

    using Object = py::object;
    py::class_<Table>(module, "Table", py::is_final())
        .def(py::init<Object, Object, Object, Object, Object>(), "thresholds"_a, "tp"_a, "fp"_a,
             "fn_cost_avoided"_a = py::none(), "fp_cost_incurred"_a = py::none())
        .def_readonly("thresholds", &Table::thresholds)
        .def_readonly("tp", &Table::tp)
        .def_readonly("fp", &Table::fp)
        .def_readonly("fn_cost_avoided", &Table::fn_cost_avoided)
        .def_readonly("fp_cost_incurred", &Table::fp_cost_incurred)
        .def("at", table_at, "thresholds"_a)
        .def("__len__", &Table::size)
        .def("__reduce__", [](const Table& x) {
            return py::make_tuple(
                py::type::of<Table>(),
                py::make_tuple(x.thresholds, x.tp, x.fp, x.fn_cost_avoided, x.fp_cost_incurred));
        });

    py::class_<PartialSummary>(module, "PartialSummary", py::is_final())
        .def(py::pickle(
            [](const PartialSummary& x) {
                return py::make_tuple(Table::of(x.points, false, true), x.auc, x.average_precision);
            },
            [](const py::tuple& state) {
                const auto [points, auc, precision] =
                    state.cast<std::tuple<Table, double, double>>();
                return PartialSummary{points.points(), auc, precision};
            }));
}

}  // namespace costsweep
