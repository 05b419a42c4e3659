// Folds, and the choices that are made again on them.
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "bindings/arrays.hpp"
#include "kernel/compare/widest_gaps.hpp"
#include "kernel/forecast/cross_fit.hpp"

namespace costsweep {
namespace {

using FoldList = std::vector<std::size_t>;
constexpr py::ssize_t kSums = 2 * kClassSums;

Folds make_folds(const BoundTargets& targets, py::handle clusters, std::size_t deals,
                 std::uint64_t seed) {
    const std::int64_t* const codes = items_of<std::int64_t>(clusters, targets.size);
    return without_gil([&] { return Folds(targets, codes, deals, seed); });
}

py::array held_counts(const Folds& folds, std::size_t fold) {
    if (fold >= folds.count()) throw py::index_error("there is no such fold");
    return filled_array<double>(folds.rows(), [&](double* out) {
        folds.with_counts(fold, [&](auto held, auto) {
            for_each_index(folds.rows(),
                           [&](auto row) { out[row] = static_cast<double>(held(row)); });
        });
    });
}

std::unique_ptr<CrossFit> make_cross_fit(const Shared<Folds>& folds, const ScoredRows& model,
                                         const ResolvedScenario& scenario,
                                         std::optional<double> tail, std::size_t fewest_to_prune) {
    return without_gil(
        [&] { return std::make_unique<CrossFit>(folds, model, scenario, tail, fewest_to_prune); });
}

Doubles by_class(const SumsByClass& sums) {
    return Doubles({py::ssize_t{2}, kSums / 2}, sums.data());
}

py::tuple as_arrays(const Moments& moments) {
    Doubles products({kSums, kSums});
    double* next = products.mutable_data();
    for (const SumsByClass& row : moments.products) next = std::copy(row.begin(), row.end(), next);
    return py::make_tuple(by_class(moments.sums), products);
}

py::array measure_folds(const CrossFit& fit, const ScoredRows& model, const FoldList& folds,
                        const Measure& measure, const Rival* rival) {
    return to_array(without_gil([&] { return fit.measure(model, folds, measure, rival); }));
}

py::list choose_on_folds(const CrossFit& fit, const ScoredRows& model, const FoldList& folds,
                         Criterion criterion) {
    py::list outcomes;
    for (const FoldOutcome& x : without_gil([&] { return fit.choose(model, folds, criterion); })) {
        const py::tuple held = as_arrays(x.held);
        outcomes.append(
            py::make_tuple(x.fold, x.threshold, by_class(x.training), held[0], held[1]));
    }
    return outcomes;
}

py::tuple moments_of_all(const CrossFit& fit, const ScoredRows& model, const Point<double>& point) {
    fit.rows().check_suits(model);
    return as_arrays(without_gil([&] { return fit.sums().moments(model, std::nullopt, point); }));
}

TrainingCurves whole_curves(const CrossFit& fit, const ScoredRows& model) {
    fit.rows().check_suits(model);
    return {fit.rows(), model, TrainingCurves::Thresholds::all};
}

py::array widest_gaps_of(const Dense<float>& errors) {
    if (errors.ndim() != 2) throw py::value_error("this needs a row for each model");
    const auto models = static_cast<std::size_t>(errors.shape(0));
    const auto resamples = static_cast<std::size_t>(errors.shape(1));
    const float* const first = errors.data();
    return to_array(without_gil([=] { return widest_gaps(first, models, resamples); }));
}

}  // namespace

void bind_forecast(py::module_& module) {
    module.attr("FOLDS_A_DEAL") = kFoldsADeal;
    module.def("widest_gaps", widest_gaps_of, "errors"_a);

    py::class_<Folds, Shared<Folds>>(module, "Folds", py::is_final())
        .def(py::init(&make_folds), "targets"_a, "clusters"_a, "deals"_a, "seed"_a)
        .def("__len__", &Folds::count)
        .def("held_counts", held_counts, "fold"_a);

    py::class_<TrainingCurves>(module, "TrainingCurves", py::is_final())
        .def("curve", &TrainingCurves::curve, "fold"_a, ReleaseGil());

    py::class_<Rival>(module, "Rival", py::is_final());

    py::class_<CrossFit>(module, "CrossFit", py::is_final())
        .def(py::init(&make_cross_fit), "folds"_a.none(false), "model"_a, "scenario"_a, "tail"_a,
             "fewest_to_prune"_a)
        .def_property_readonly("usable_folds",
                               [](const CrossFit& fit) {
                                   FoldList folds;
                                   for (std::size_t i = 0; i < fit.rows().training.size(); ++i) {
                                       if (fit.rows().training[i]) folds.push_back(i);
                                   }
                                   return folds;
                               })
        .def_property_readonly("cost_scale",
                               [](const CrossFit& x) { return x.sums().cost_scale(); })
        .def_property_readonly("greatest",
                               [](const CrossFit& x) { return by_class(x.sums().greatest()); })
        .def("training_curves", whole_curves, "model"_a, ReleaseGil(), py::keep_alive<0, 1>())
        .def("as_rival", &CrossFit::as_rival, "model"_a, "measure"_a, ReleaseGil())
        .def("measure", measure_folds, "model"_a, "folds"_a, "measure"_a, "rival"_a)
        .def("choose", choose_on_folds, "model"_a, "folds"_a, "criterion"_a)
        .def("moments", moments_of_all, "model"_a, "point"_a);
}

}  // namespace costsweep
