// The search for the thresholds at which a one-sided bound meets a limit.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "kernel/metrics/restricted_curve.hpp"
#include "kernel/metrics/scenario.hpp"
#include "kernel/support/binomial.hpp"

namespace costsweep {

// The search for one limit. It takes the thresholds in falling order, each with an `Evidence`,
// which describes the rows at that threshold and has these members:
//   tp, fp                        the flagged weights
//   binomial(some, among)         the share of some Outcomes among others, as independent trials
//   certifies(binomial, rate, level)   whether their rate is at most this
//   correlation()                 the correlation of the errors in the TPR and the FPR
class LimitSearch {
public:
    // `trials` is about how many independent rows there are.
    LimitSearch(std::size_t index, const ResolvedScenario& scenario, double tail, double trials)
        : limit_(kLimits[index]),
          weight_(scenario.totals().weight),
          planes_{scenario.limits().exact()[0][index], scenario.limits().exact()[1][index]},
          ends_(scenario.limits().ends()),
          by_class_(scenario.has_prevalence() && (limit_.among & kPositives) &&
                    (limit_.among & kNegatives)),
          level_(tail),
          // A share of the alerts can fall and rise again, so it can pass by luck somewhere. A
          // search over the thresholds amounts to about 2 ln n independent tests.
          strict_level_(limit_.among == kAlerts ? tail / std::max(1.0, 2 * std::log(trials))
                                                : tail) {
        const double value = scenario.limits().values()[index];
        greatest_rate_ = limit_.kind == Limit::least_share      ? 1 - value
                         : limit_.kind == Limit::greatest_share ? value
                                                                : value / sum_of(weight_);
    }

    enum class Verdict { fails, passes, passes_strictly };

    // Tests the limit at one threshold. Once a run has passed strictly, the strict test is skipped,
    // and every pass in that run counts as strict.
    template <class Evidence>
    Verdict test_limit(const Evidence& evidence) const {
        if (!passes(evidence, level_)) return Verdict::fails;
        const bool strict =
            confirmed_ || strict_level_.tail == level_.tail || passes(evidence, strict_level_);
        return strict ? Verdict::passes_strictly : Verdict::passes;
    }

    // Returns whether more true positives make the limit harder to meet. More false positives never
    // help.
    bool tp_counts_against() const { return planes_[0].per_tp > 0; }

    // Adds the next thresholds, which all have this verdict.
    void add(ThresholdRange range, Verdict verdict) {
        if (verdict == Verdict::fails) return end_run();
        if (!running_) runs_.push_back(range);
        runs_.back().lowest = range.lowest;
        running_ = true;
        confirmed_ = confirmed_ || verdict == Verdict::passes_strictly;
    }

    // Returns the runs of passing thresholds in which at least one threshold passes strictly.
    ThresholdRanges finish() {
        end_run();
        return runs_;
    }

private:
    template <class Evidence>
    bool passes(const Evidence& evidence, const ConfidenceLevel& level) const {
        if (by_class_) {
            return passes_by_class(planes_[0], evidence, level) &&
                   (ends_ == 1 || passes_by_class(planes_[1], evidence, level));
        }
        const bool is_minimum = limit_.kind == Limit::least_share;
        const unsigned against = is_minimum ? limit_.among & ~limit_.counted : limit_.counted;
        return evidence.certifies(evidence.binomial(against, limit_.among), greatest_rate_, level);
    }

    // Tests the limit under a stated prevalence. Each class's rate is bounded separately, and the
    // two margins are combined as correlated standard errors are.
    template <class Evidence>
    bool passes_by_class(const HalfPlane& plane, const Evidence& evidence,
                         const ConfidenceLevel& level) const {
        const auto margin = [&](double per_row, unsigned of_class, double weight) {
            const unsigned against = of_class & (per_row < 0 ? ~unsigned{kAlerts} : kAlerts);
            const Binomial rate = evidence.binomial(against, of_class);
            return per_row * weight * (rate.upper_bound(level) - rate.count / rate.trials);
        };
        const double a = margin(plane.per_tp, kPositives, weight_[kPositive]),
                     b = margin(plane.per_fp, kNegatives, weight_[kNegative]);
        const double both =
            std::sqrt(std::max(0.0, a * a + b * b + 2 * evidence.correlation() * a * b));
        return plane.per_tp * evidence.tp + plane.per_fp * evidence.fp + both <= plane.bound;
    }

    void end_run() {
        if (running_ && !confirmed_) runs_.pop_back();
        running_ = confirmed_ = false;
    }

    Limit limit_;
    ByClass weight_;
    AtEnds<HalfPlane> planes_;
    std::size_t ends_;
    bool by_class_;
    ConfidenceLevel level_, strict_level_;
    double greatest_rate_;  // the greatest share of the outcomes that count against the limit
    ThresholdRanges runs_;
    bool running_ = false, confirmed_ = false;
};

// A search for each limit that is set. Several limits need no correction for multiple testing: to
// go beyond the tightest limit, a threshold has to pass that limit's test.
class LimitSearches {
public:
    LimitSearches(const ResolvedScenario& scenario, double tail, double trials) {
        for (std::size_t i = 0; i < searches_.size(); ++i) {
            if (scenario.limits().is_set(i)) searches_[i].emplace(i, scenario, tail, trials);
        }
    }

    template <class Visit>
    void for_each(Visit visit) {
        for (auto& search : searches_) {
            if (search) visit(*search);
        }
    }

    PerLimit<ThresholdRanges> finish() {
        PerLimit<ThresholdRanges> allowed;
        for (std::size_t i = 0; i < allowed.size(); ++i) {
            if (searches_[i]) allowed[i] = searches_[i]->finish();
        }
        return allowed;
    }

private:
    PerLimit<std::optional<LimitSearch>> searches_;
};

}  // namespace costsweep
