// Costs and limits, both as they are stated and as they apply to one set of rows.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <variant>

#include "kernel/curve/confusion_counts.hpp"
#include "kernel/geometry/cost_distribution.hpp"
#include "kernel/geometry/limits.hpp"
#include "kernel/metrics/best_point.hpp"
#include "kernel/metrics/cost_model.hpp"

namespace costsweep {

// A marker for per-row costs, whose values are in the Targets.
struct PerRowCosts {
    // Whether a class's mean error cost may be negative. Only total costs are then meaningful.
    bool may_pay = false;
};

// Whether there is an alerting rule and, if so, whether a row can get a share of an alert.
enum class Alerting { plain, whole_alerts, shared_alerts };

struct Scenario {
    std::variant<PerRowCosts, FixedCosts, CostRange> costs;
    LimitValues limits;
    std::optional<double> prevalence;
    Alerting alerting;
    std::optional<AtEnds<double>> prevalence_ends;  // of a range, whose middle is `prevalence`
};

// The rows for which a scenario was stated, if they are other rows. `size` is their total weight,
// of which a limit on a count stays the same share. `odds` is their N / P, at which a range over t
// keeps its cost ratios.
struct StatedFor {
    std::optional<double> size, odds;
};

// The criterion that picks the best point. Under per-row costs, `weighted_accuracy` uses their
// class means.
enum class Criterion { cost, weighted_accuracy, accuracy, youden, topleft, recall };

// A point as it is reported: with its counts scaled to the prevalence, its rates and its costs.
struct OperatingPoint {
    double threshold, tp, fp, fn, tn, precision, recall, fpr, alert_rate, normalized_cost;
    std::optional<double> cost, total_cost, total_saving;
    unsigned violated;  // a bit for each of kLimits
};

// Returns the factors on each class's weights that reach a prevalence. Throws std::domain_error.
ByClass class_scale(const Totals& totals, std::optional<double> prevalence);

// A scenario applied to the totals of one set of rows. Several threads may share it.
class ResolvedScenario {
public:
    // Throws std::domain_error, with a message for the user, if the scenario cannot apply.
    ResolvedScenario(const Scenario& scenario, const Totals& totals, StatedFor stated = {});

    ResolvedScenario with_limits(const LimitValues& values) const;

    // Returns the scenario for the same counts, with one prevalence in place of a range.
    ResolvedScenario at_prevalence(double prevalence) const;

    // Returns the scenario without its alerting rule, given the plain totals of the same rows.
    ResolvedScenario without_rule(const Totals& totals) const;

    // Returns the scenario on a resample's totals, or nothing if it cannot apply to them, as when
    // it has a prevalence and the resample lacks a class.
    std::optional<ResolvedScenario> for_resample(const Totals& totals) const;

    const Scenario& stated() const { return scenario_; }
    const Totals& totals() const { return totals_; }
    const Limits& limits() const { return limits_; }
    ByClass scale() const { return limits_.classes().scale; }
    bool has_prevalence() const { return scenario_.prevalence.has_value(); }
    bool has_whole_counts() const {
        return !totals_.weighted && !has_prevalence() &&
               scenario_.alerting != Alerting::shared_alerts;
    }
    bool has_currency() const { return !std::holds_alternative<CostRange>(scenario_.costs); }
    bool has_row_costs() const { return std::holds_alternative<PerRowCosts>(scenario_.costs); }

    // The methods below return weights and costs that are scaled to the prevalence.
    ByClass weight() const { return totals_.weight * scale(); }
    Hull scaled(Hull hull) const;

    // Returns what misclassifying every row of each class adds: C_FP·N and C_FN·P. This method and
    // the next two need costs in a currency.
    ByClass error_cost() const { return error_cost_; }
    // Returns what misclassifying one row of each class adds, on average.
    ByClass mean_error_cost() const;
    // Returns the total cost if every row is classified correctly.
    double base_cost() const;

    // Returns the distribution of the iso-cost slope. Needs both classes.
    CostDistribution distribution() const;

    // Returns E[t], or NaN if only one class is present and that does not define it.
    double t() const;

    CostModel cost_model() const;
    Objective objective(Criterion criterion) const;
    OperatingPoint operating_point(const Point<double>& point) const;

private:
    void check_range_under_rule() const;
    ByClass checked_error_cost() const;
    double mean_t(const CostRange& range) const;
    Objective weigh_classes(ByClass error_cost) const;

    Scenario scenario_;
    Totals totals_;
    std::optional<double> stated_odds_;
    Limits limits_;
    ByClass error_cost_;
    // Under a range, E[t] takes an integral, so it is found on first use. Until then it is -1.
    std::shared_ptr<std::atomic<double>> mean_t_;
};

}  // namespace costsweep
