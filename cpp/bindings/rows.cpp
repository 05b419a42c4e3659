// Labels, weights and per-row costs, and the per-row work that needs no sort.
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "bindings/arrays.hpp"
#include "kernel/curve/confusion_counts.hpp"
#include "kernel/input/distinct.hpp"
#include "kernel/metrics/concentration.hpp"
#include "kernel/sort/partition.hpp"

namespace costsweep {
namespace {

BoundTargets make_targets(const BoundLabels& labels, const py::object& weights,
                          const std::optional<py::dict>& costs) {
    const auto size = static_cast<std::size_t>(labels.values.size());
    BoundTargets targets{{size, labels.of(size), std::nullopt, std::nullopt}, labels.values};
    if (weights.is_none() && !costs) return targets;
    py::list arrays(py::make_tuple(labels.values));
    const auto column = [&](const py::object& array) {
        arrays.append(array);
        return column_from(array, size);
    };
    if (!weights.is_none()) targets.weights = column(weights);
    if (costs) {
        const py::dict& cost_arrays = *costs;
        targets.costs = {column(cost_arrays["tp"]), column(cost_arrays["fp"]),
                         column(cost_arrays["fn"]), column(cost_arrays["tn"])};
    }
    targets.arrays = arrays;
    return targets;
}

ConfusionCounts count(const BoundTargets& targets, const BoundLabels& decisions,
                      std::size_t threads) {
    const Labels flags = decisions.of(targets.size);
    return without_gil([&] { return count_decisions(targets, flags, threads); });
}

Dense<double> error_costs(const BoundTargets& targets) {
    return filled_array<double>(targets.size,
                                [&](double* out) { write_error_costs(targets, out); });
}

py::tuple numbered(const py::array& values) {
    const auto size = static_cast<std::size_t>(values.size());
    const Column column = column_from(values, size);
    std::vector<std::int64_t> first_rows;
    const auto numbers = filled_array<std::int64_t>(
        size, [&](std::int64_t* out) { first_rows = number_values(column, size, out); });
    return py::make_tuple(to_array(first_rows), numbers);
}

Partition by_score_range(const BoundTargets& targets, py::handle scores, std::vector<double> cuts) {
    const Column column = scores_from(scores, targets.size);
    return without_gil([&] { return Partition::by_score_range(targets, column, std::move(cuts)); });
}

Partition by_group(const Dense<std::int64_t>& group_of_row, std::uint32_t groups) {
    const auto rows = static_cast<std::size_t>(group_of_row.size());
    return without_gil([&] { return Partition::by_group(group_of_row.data(), rows, groups); });
}

// Splits values by bucket. Each bucket gets an array of its own, so that it can be sent and freed
// by itself.
std::vector<py::array> split(const Partition& partition, const py::array& values,
                             const std::optional<std::vector<std::size_t>>& buckets) {
    const Column column = column_from(values, partition.rows());
    std::vector<py::array> arrays;
    std::vector<char*> starts(partition.sizes().size());
    for (std::size_t i = 0; i < (buckets ? buckets->size() : starts.size()); ++i) {
        const std::size_t bucket = buckets ? (*buckets)[i] : i, size = partition.sizes().at(bucket);
        arrays.emplace_back(values.dtype(), std::vector{static_cast<py::ssize_t>(size)});
        starts[bucket] = static_cast<char*>(arrays.back().mutable_data());
    }
    without_gil([&] { partition.scatter(column, starts); });
    return arrays;
}

Partition::BucketTotals bucket_totals(const Partition& partition, const BoundTargets& targets) {
    check_same_rows(targets.size, partition.rows());
    return without_gil([&] { return partition.totals(targets); });
}

}  // namespace

void bind_rows(py::module_& module) {
    py::class_<BoundLabels>(module, "Labels", py::is_final())
        .def(py::init<py::array, double, double>(), "values"_a, "positive"_a = 1, "negative"_a = 0)
        .def_readonly("values", &BoundLabels::values)
        .def_readonly("positive", &BoundLabels::positive)
        .def_readonly("negative", &BoundLabels::negative);

    module.def(
        "first_other",
        [](const py::array& values, double value) {
            const auto size = static_cast<std::size_t>(values.size());
            return first_other(column_from(values, size), size, value);
        },
        "values"_a, "value"_a);

    module.def(
        "next_lower",
        [](const py::array& scores, double threshold) {
            const auto size = static_cast<std::size_t>(scores.size());
            Interruptible interruptible;
            return next_lower(scores_from(scores, size), size, threshold);
        },
        "scores"_a, "threshold"_a);
    module.def("number_values", numbered, "values"_a);

    py::class_<ConfusionCounts>(module, "ConfusionCounts", py::is_final())
        .def_readonly("totals", &ConfusionCounts::totals)
        .def_readonly("flagged", &ConfusionCounts::flagged);

    py::class_<Concentration>(module, "Concentration", py::is_final())
        .def_readonly("share", &Concentration::share)
        .def_readonly("excess_share", &Concentration::excess_share)
        .def_readonly("is_constant", &Concentration::is_constant);

    py::class_<BoundTargets>(module, "Targets", py::is_final())
        .def(py::init(&make_targets), "labels"_a, "weights"_a = py::none(), "costs"_a = py::none())
        .def("count", count, "decisions"_a, "threads"_a)
        .def("error_costs", error_costs)
        .def(
            "concentration",
            [](const BoundTargets& x, const ResolvedScenario& scenario, double share_of_rows) {
                return concentration(x, scenario, share_of_rows);
            },
            "scenario"_a, "share_of_rows"_a, ReleaseGil())
        .def(
            "weights_are_counts",
            [](const BoundTargets& x) { return !x.weights || are_counts(read_weights(x)); },
            ReleaseGil());

    using Sums = Partition::BucketTotals;
    py::class_<Sums>(module, "BucketTotals", py::is_final())
        .def_property_readonly("weight", [](const Sums& x) { return to_array(x.weight); })
        .def_property_readonly("error_cost", [](const Sums& x) { return to_array(x.error_cost); })
        .def_property_readonly("refunds", [](const Sums& x) { return to_array(x.refunds); });

    py::class_<Partition>(module, "Partition", py::is_final())
        .def_static("by_score_range", by_score_range, "targets"_a, "scores"_a, "cuts"_a)
        .def_static("by_group", by_group, "group_of_row"_a, "groups"_a)
        .def("__len__", [](const Partition& x) { return x.sizes().size(); })
        .def_property_readonly(
            "sizes",
            [](const Partition& x) {
                return to_array(std::vector<double>(x.sizes().begin(), x.sizes().end()));
            })
        .def("split", split, "values"_a, "buckets"_a = py::none())
        .def("totals", bucket_totals, "targets"_a);
}

}  // namespace costsweep
