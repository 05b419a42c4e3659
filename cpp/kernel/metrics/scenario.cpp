#include "kernel/metrics/scenario.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <string>

namespace costsweep {
namespace {

// Returns the scenario with each limit on a count rescaled from `stated_size` to these totals.
Scenario carried_over(Scenario scenario, std::optional<double> stated_size, const Totals& totals) {
    for (std::size_t i = 0; stated_size && i < scenario.limits.size(); ++i) {
        if (kLimits[i].kind != Limit::greatest_count) continue;
        scenario.limits[i] *= sum_of(totals.weight) / *stated_size;
    }
    return scenario;
}

// Returns the alerting rule's capacity. Only totals that were counted under the rule have a
// capacity, so a call that ignores the rule throws here.
double capacity_under(Alerting alerting, const Totals& totals) {
    if (alerting == Alerting::plain) return kInfinity;
    if (totals.capacity) return *totals.capacity;
    throw std::invalid_argument("This call cannot apply the scenario's alerting rule.");
}

void check_total_cost(double greatest) {
    if (std::isfinite(greatest)) return;
    throw std::domain_error("The total cost is too large for float64. Use a larger unit of cost.");
}

void check_mean_error_costs(const Totals& totals) {
    const char* const names[] = {"fp - tn over the negatives", "fn - tp over the positives"};
    const ByClass error_cost = totals.error_cost;
    for (const int label : {kNegative, kPositive}) {
        if (error_cost[label] >= -kTolerance * totals.absolute_error_cost[label]) continue;
        char message[256];
        std::snprintf(message, sizeof message,
                      "The mean of %s is %g, so on the whole that mistake would pay. Give losses "
                      "as positive costs and gains as negative ones.",
                      names[label], error_cost[label] / totals.weight[label]);
        throw std::domain_error(message);
    }
    if (totals.has_both_classes() &&
        std::max(+error_cost[kNegative], +error_cost[kPositive]) <= 0) {
        throw std::domain_error(
            "On average neither mistake costs anything. Make fp exceed tn, or fn exceed tp.");
    }
}

std::optional<AtEnds<ByClass>> end_scales(const Scenario& scenario, const Totals& totals) {
    const auto& ends = scenario.prevalence_ends;
    if (!ends) return std::nullopt;
    return AtEnds<ByClass>{class_scale(totals, (*ends)[0]), class_scale(totals, (*ends)[1])};
}

double ratio_or_nan(double part, double whole) { return whole != 0 ? part / whole : kNaN; }
double ratio_or_zero(double part, double whole) { return whole != 0 ? part / whole : 0; }

}  // namespace

ByClass class_scale(const Totals& totals, std::optional<double> prevalence) {
    if (!prevalence) return ByClass{1, 1};
    if (!totals.has_both_classes()) {
        throw std::domain_error(
            "prevalence reweights the two classes, but `y_true` holds only one. "
            "Pass rows of both classes, or leave prevalence out.");
    }
    return ByClass{1 - *prevalence, *prevalence} * sum_of(totals.weight) / totals.weight;
}

ResolvedScenario::ResolvedScenario(const Scenario& scenario, const Totals& totals, StatedFor stated)
    : scenario_(carried_over(scenario, stated.size, totals)),
      totals_(totals),
      stated_odds_(stated.odds),
      limits_(scenario_.limits, {totals.weight, class_scale(totals, scenario.prevalence)},
              capacity_under(scenario.alerting, totals), end_scales(scenario, totals)),
      error_cost_(has_currency() ? checked_error_cost() : ByClass{kNaN, kNaN}),
      mean_t_(has_currency() ? nullptr : std::make_shared<std::atomic<double>>(-1)) {
    check_range_under_rule();
}

void ResolvedScenario::check_range_under_rule() const {
    if (!scenario_.prevalence_ends || scenario_.alerting == Alerting::plain) return;
    for (std::size_t i = 0; i < std::size(kLimits); ++i) {
        if (!limits_.is_set(i)) continue;
        throw std::domain_error(
            std::string("A budget serves other rows at each prevalence, so `") + kLimits[i].name +
            "` cannot be kept over a range. Give one prevalence, and then test the policy at each "
            "end.");
    }
}

ResolvedScenario ResolvedScenario::at_prevalence(double prevalence) const {
    Scenario scenario = scenario_;
    scenario.prevalence = prevalence;
    scenario.prevalence_ends.reset();
    return {scenario, totals_, {{}, stated_odds_}};
}

ResolvedScenario ResolvedScenario::with_limits(const LimitValues& values) const {
    ResolvedScenario other = *this;
    other.scenario_.limits = values;
    other.limits_ = limits_.with_values(values);
    other.check_range_under_rule();
    return other;
}

ResolvedScenario ResolvedScenario::without_rule(const Totals& totals) const {
    Scenario scenario = scenario_;
    scenario.alerting = Alerting::plain;
    return {scenario, totals, {{}, stated_odds_}};
}

std::optional<ResolvedScenario> ResolvedScenario::for_resample(const Totals& totals) const {
    Scenario scenario = scenario_;
    if (!totals.capacity) scenario.alerting = Alerting::plain;
    try {
        // Clusters and weights make resamples differ in size.
        return ResolvedScenario(scenario, totals, {sum_of(totals_.weight), stated_odds_});
    } catch (const std::domain_error&) {
        return std::nullopt;
    }
}

Hull ResolvedScenario::scaled(Hull hull) const {
    for (Point<double>& vertex : hull) {
        vertex.tp *= scale()[kPositive];
        vertex.fp *= scale()[kNegative];
    }
    return hull;
}

ByClass ResolvedScenario::checked_error_cost() const {
    if (const auto* fixed = std::get_if<FixedCosts>(&scenario_.costs)) {
        const auto [tp, fp, fn, tn] = *fixed;
        check_total_cost((std::abs(tp) + std::abs(fp) + std::abs(fn) + std::abs(tn)) *
                         sum_of(weight()));
        return fixed->error_cost() * weight();
    }
    check_total_cost(sum_of(totals_.absolute_error_cost * scale()) + std::abs(base_cost()));
    if (!std::get<PerRowCosts>(scenario_.costs).may_pay) check_mean_error_costs(totals_);
    const ByClass sums = totals_.error_cost;
    return ByClass{std::max(+sums[kNegative], 0.0), std::max(+sums[kPositive], 0.0)} * scale();
}

ByClass ResolvedScenario::mean_error_cost() const {
    if (const auto* fixed = std::get_if<FixedCosts>(&scenario_.costs)) return fixed->error_cost();
    return ByClass{ratio_or_nan(error_cost_[kNegative], weight()[kNegative]),
                   ratio_or_nan(error_cost_[kPositive], weight()[kPositive])};
}

double ResolvedScenario::base_cost() const {
    const auto* fixed = std::get_if<FixedCosts>(&scenario_.costs);
    return sum_of(fixed ? ByClass{fixed->tn, fixed->tp} * weight() : totals_.base_cost * scale());
}

CostDistribution ResolvedScenario::distribution() const {
    const auto* range = std::get_if<CostRange>(&scenario_.costs);
    if (!range) return CostDistribution(error_cost_);
    const double odds = weight()[kNegative] / weight()[kPositive];
    return {*range, odds, stated_odds_.value_or(odds)};
}

double ResolvedScenario::t() const {
    const auto* range = std::get_if<CostRange>(&scenario_.costs);
    if (!range) return ratio_or_nan(error_cost_[kNegative], sum_of(error_cost_));
    if (*mean_t_ < 0) *mean_t_ = mean_t(*range);
    return *mean_t_;
}

double ResolvedScenario::mean_t(const CostRange& range) const {
    if (totals_.has_both_classes()) return std::min(distribution().mean(t_of, {}), 1.0);
    // With one class, t is 0 or 1 at any ratio, unless it was given outright or this class's
    // mistakes are free.
    if (range.form == RatioForm::t && !stated_odds_) return kNaN;
    const bool only_negatives = totals_.weight[kNegative] != 0;
    const auto [low, high] = CostDistribution(range, 1, 1).support();
    if (only_negatives ? high == 0 : low == kInfinity) return kNaN;
    return only_negatives ? 1 : 0;
}

CostModel ResolvedScenario::cost_model() const {
    CostModel model{limits_.classes(), t(), {}, base_cost(), totals_.error_cost[kPositive]};
    if (const auto* fixed = std::get_if<FixedCosts>(&scenario_.costs)) model.fixed = *fixed;
    return model;
}

// Returns the objective under which misclassifying all of each class costs `error_cost`.
Objective ResolvedScenario::weigh_classes(ByClass error_cost) const {
    const double whole = sum_of(error_cost);
    const ByClass share = error_cost / (whole != 0 ? whole : 1);
    return {Objective::counts, ratio_or_zero(share[kPositive], totals_.weight[kPositive]),
            ratio_or_zero(share[kNegative], totals_.weight[kNegative]), kTolerance};
}

Objective ResolvedScenario::objective(Criterion criterion) const {
    switch (criterion) {
        case Criterion::cost:
            if (!has_row_costs()) return objective(Criterion::weighted_accuracy);
            return {Objective::row_costs, scale()[kPositive], scale()[kNegative],
                    kTolerance * sum_of(totals_.absolute_error_cost * scale())};
        case Criterion::weighted_accuracy:
            if (has_currency()) return weigh_classes(error_cost_);
            return weigh_classes(totals_.has_both_classes() ? ByClass{t(), 1 - t()} : weight());
        case Criterion::accuracy: return weigh_classes(weight());
        case Criterion::youden: return weigh_classes(ByClass{1, 1});
        case Criterion::recall: return weigh_classes(ByClass{0, 1});
        default:
            return {Objective::corner, ratio_or_zero(1, totals_.weight[kPositive]),
                    ratio_or_zero(1, totals_.weight[kNegative]), kTolerance};
    }
}

OperatingPoint ResolvedScenario::operating_point(const Point<double>& point) const {
    const ByClass unscaled{point.fp, point.tp};
    const ByClass flagged = unscaled * scale(), others = (totals_.weight - unscaled) * scale();
    const CostModel model = cost_model();
    OperatingPoint result{};
    result.threshold = point.threshold;
    result.tp = flagged[kPositive];
    result.fp = flagged[kNegative];
    result.fn = others[kPositive];
    result.tn = others[kNegative];
    result.precision = ratio_or_nan(result.tp, sum_of(flagged));
    result.recall = ratio_or_nan(point.tp, totals_.weight[kPositive]);
    result.fpr = ratio_or_nan(point.fp, totals_.weight[kNegative]);
    result.alert_rate = sum_of(flagged) / sum_of(weight());
    result.normalized_cost = model.normalized_cost(point);
    result.violated = limits_.violated(point.tp, point.fp);
    if (has_currency()) {
        result.cost = model.cost(point);
        result.total_cost = model.total_cost(point);
        result.total_saving = model.total_saving(point);
    }
    return result;
}

}  // namespace costsweep
