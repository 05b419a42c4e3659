// Alerting rules, and a model's rows under one.
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "bindings/arrays.hpp"
#include "kernel/metrics/scenario.hpp"
#include "kernel/rules/arrival_queue.hpp"
#include "kernel/rules/live_alerts.hpp"
#include "kernel/rules/ranked_episodes.hpp"
#include "kernel/rules/ranked_queue.hpp"
#include "kernel/rules/scored_rows.hpp"
#include "kernel/rules/snooze.hpp"
#include "kernel/rules/snoozed_queue.hpp"

namespace costsweep {
namespace {

// A rule with its totals, which every model on its rows shares.
struct BoundRule {
    Shared<const AlertRule> rule;
    Totals totals;
};

BoundRule make_rule(const BoundTargets& targets, py::handle times, py::handle periods,
                    py::handle episodes, std::size_t episode_count, const Doubles& alerts,
                    bool by_arrival, double snooze, std::optional<double> prevalence,
                    std::size_t threads) {
    std::optional<Budget> budget;
    if (const std::int64_t* const codes = items_of<std::int64_t>(periods, targets.size)) {
        budget = {codes, to_vector(alerts)};
    }
    std::optional<Column> time;
    if (!times.is_none()) time = column_from(times, targets.size);
    const std::int64_t* const episode_of_row = items_of<std::int64_t>(episodes, targets.size);
    if (time ? time->type != Type::i64 && time->type != Type::f64 : by_arrival || episode_of_row) {
        throw py::value_error("this rule needs int64 or float64 times");
    }
    if (!budget && !episode_of_row) throw py::value_error("a rule needs periods or episodes");
    const auto make = [&]() -> Shared<const AlertRule> {
        if (episode_of_row) {
            const Episodes all{episode_of_row, episode_count, *time};
            if (!budget) return snoozed_episodes(targets, std::nullopt, all, snooze);
            if (!by_arrival) return ranked_episodes(targets, *budget, all);
            return snoozed_queue(targets, *budget, all, snooze);
        }
        if (by_arrival) return arrival_queue(targets, *budget, *time);
        const Totals totals = prevalence ? count_totals(targets, threads) : Totals{};
        return ranked_queue(targets, *budget, class_scale(totals, prevalence), time);
    };
    return without_gil([&] {
        const Shared<const AlertRule> rule = make();
        return BoundRule{rule, totals_under(*rule, threads)};
    });
}

py::array rule_alerts(const BoundRule& bound, py::handle scores, double threshold) {
    const std::size_t size = bound.rule->counted().size;
    const auto write = [&, column = scores_from(scores, size)](std::uint8_t* out) {
        bound.rule->write_alerts(column, threshold, out);
    };
    return filled_array<std::uint8_t>(size, write).view("bool");
}

const EpisodeRule& episode_rule(const ScoredRows& rows) {
    const auto* const rule =
        dynamic_cast<const EpisodeRule*>(rows.ruled ? rows.ruled->rule.get() : nullptr);
    if (!rule || !rows.ruled->rows.empty()) throw py::value_error("ask this of all the episodes");
    return *rule;
}

// Returns a row for each episode, with the members of its EpisodeOutcome.
py::array episode_outcomes(const ScoredRows& rows, double threshold) {
    const auto outcomes =
        without_gil([&] { return episode_rule(rows).outcomes(rows.scores, threshold); });
    const auto members = static_cast<py::ssize_t>(sizeof(EpisodeOutcome) / sizeof(std::int64_t));
    return Dense<std::int64_t>({static_cast<py::ssize_t>(outcomes.size()), members},
                               reinterpret_cast<const std::int64_t*>(outcomes.data()));
}

ScoredRows score_rows(const BoundTargets& targets, py::handle scores, const BoundRule* rule,
                      std::size_t threads) {
    const ScoredRows plain{targets, scores_from(scores, targets.size), threads, nullptr, nullptr};
    if (!rule) return plain;
    check_same_rows(targets.size, rule->rule->counted().size);
    return without_gil([&] { return plain.under(rule->rule, rule->totals); });
}

Totals totals_of(const ScoredRows& rows) {
    return rows.ruled ? rows.ruled->totals : count_totals(rows.targets, rows.threads);
}

py::array alerts_at(const ScoredRows& rows, double threshold) {
    const auto write = [&](std::uint8_t* out) { rows.write_alerts(threshold, out); };
    return filled_array<std::uint8_t>(rows.targets.size, write).view("bool");
}

py::array served_at(const ScoredRows& rows, double threshold) {
    if (!rows.ruled) throw py::value_error("ask this under a rule");
    return to_array(
        without_gil([&] { return rows.ruled->increments.served(threshold, rows.targets.size); }));
}

py::array over_budget(const ScoredRows& rows, double threshold) {
    const auto find = [&] { return rows.ruled->rule->over_budget(rows.scores, threshold); };
    if (rows.ruled && !rows.ruled->rows.empty()) throw py::value_error("ask this of all the rows");
    return to_array(rows.ruled ? without_gil(find) : std::vector<std::uint8_t>()).view("bool");
}

Dense<std::int64_t> periods_of(const ScoredRows& rows) {
    return to_array(rows.ruled ? without_gil([&] { return rows.periods(); })
                               : std::vector<std::int64_t>());
}

py::object cost_ranges(const ScoredRows& rows) {
    if (!rows.targets.costs) return py::none();
    Interruptible interruptible;
    const auto range = [&](const Column& cost) {
        return range_of(cost, cost.stride ? rows.targets.size : 1);
    };
    py::dict ranges;
    const auto& [tp, fp, fn, tn] = *rows.targets.costs;
    for (const auto& [outcome, cost] : {std::pair("tp", tp), {"fp", fp}, {"fn", fn}, {"tn", tn}}) {
        const auto [least, greatest] = range(cost);
        ranges[outcome] = py::make_tuple(least, greatest, cost.stride != 0);
    }
    return std::move(ranges);
}

// Decides on some candidates in turn, or with no `places`, records them all as alerts. It keeps the
// GIL and cannot be interrupted, so the alerts are never left half changed.
py::array request_each(LiveAlerts& alerts, const py::array& periods, py::handle places,
                       py::handle episodes, py::handle times) {
    const auto size = static_cast<std::size_t>(periods.size());
    const std::int64_t* const period = items_of<std::int64_t>(periods, size);
    const std::int64_t* const episode = items_of<std::int64_t>(episodes, size);
    const double* const budget = items_of<double>(places, size);
    const Column ticks = column_from(times, size);
    if (!episode || (ticks.type != Type::i64 && ticks.type != Type::f64))
        throw py::value_error("this needs episodes, and int64 or float64 times");
    std::vector<std::uint8_t> raised(size, 1);
    for (std::size_t i = 0; i < size; ++i) {
        const LiveAlerts::Time time = ticks.type == Type::i64
                                          ? LiveAlerts::Time(ticks.at<std::int64_t>(i))
                                          : LiveAlerts::Time(ticks.at<double>(i));
        if (!budget) alerts.record(period[i], episode[i], time);
        if (budget) raised[i] = alerts.request(period[i], budget[i], episode[i], time);
    }
    return to_array(raised).view("bool");
}

}  // namespace

void bind_rules(py::module_& module) {
    py::class_<BoundRule>(module, "AlertRule", py::is_final())
        .def(py::init(&make_rule), "targets"_a, "times"_a, "periods"_a, "episodes"_a,
             "episode_count"_a, "alerts"_a, "by_arrival"_a, "snooze"_a, "prevalence"_a, "threads"_a,
             py::keep_alive<1, 2>(), py::keep_alive<1, 3>(), py::keep_alive<1, 4>(),
             py::keep_alive<1, 5>())
        .def("alerts_at", rule_alerts, "scores"_a, "threshold"_a)
        .def_readonly("totals", &BoundRule::totals);

    py::class_<LiveAlerts>(module, "LiveAlerts", py::is_final())
        .def(py::init<double>(), "snooze"_a)
        .def("request", &LiveAlerts::request, "period"_a, "places"_a, "episode"_a, "time"_a)
        .def("request_each", request_each, "periods"_a, "places"_a, "episodes"_a, "times"_a);

    py::class_<ScoredRows>(module, "ScoredRows", py::is_final())
        .def(py::init(&score_rows), "targets"_a, "scores"_a, "rule"_a, "threads"_a,
             py::keep_alive<1, 2>(), py::keep_alive<1, 3>(), py::keep_alive<1, 4>())
        .def("totals", totals_of, ReleaseGil())
        .def("curve", &ScoredRows::curve, ReleaseGil(), py::keep_alive<0, 1>())
        .def("curve_at", &ScoredRows::curve_at, "thresholds"_a, ReleaseGil(),
             py::keep_alive<0, 1>())
        .def("order", &ScoredRows::order, ReleaseGil())
        .def("without_rule", &ScoredRows::without_rule, py::keep_alive<0, 1>())
        .def("frozen_at", &ScoredRows::frozen_at, "threshold"_a, ReleaseGil(),
             py::keep_alive<0, 1>())
        .def("alerts_at", alerts_at, "threshold"_a)
        .def("served_at", served_at, "threshold"_a)
        .def("over_budget", over_budget, "threshold"_a)
        .def("episode_outcomes", episode_outcomes, "threshold"_a)
        .def(
            "usual_gap", [](const ScoredRows& x) { return episode_rule(x).usual_gap(); },
            ReleaseGil())
        .def("periods", periods_of)
        .def("cost_ranges", cost_ranges)
        .def(
            "next_lower",
            [](const ScoredRows& x, double threshold) {
                return next_lower(x.scores, x.targets.size, threshold);
            },
            "threshold"_a, ReleaseGil());
}

}  // namespace costsweep
