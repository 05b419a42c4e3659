#include "kernel/bootstrap/robust_confidence.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "kernel/metrics/limit_search.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

// A number for each outcome, in the order of their bits in Outcomes.
using ByOutcome = std::array<double, 4>;
constexpr std::size_t kFlagged[2] = {1, 0}, kUnflagged[2] = {3, 2};  // by label

// With fewer effective trials of either outcome, a standard error says little about the clusters.
constexpr double kFewestOfAnOutcome = 5;

ByOutcome indicator(unsigned outcomes) {
    return {1.0 * (outcomes & 1), 1.0 * (outcomes >> 1 & 1), 1.0 * (outcomes >> 2 & 1),
            1.0 * (outcomes >> 3 & 1)};
}

double dot(const ByOutcome& a, const ByOutcome& b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3];
}

// The sums over clusters from which any share's standard error follows, as rows are flagged.
class ClusteredRows {
public:
    ClusteredRows(const Targets& targets, const std::int64_t* clusters,
                  const std::uint8_t* left_out)
        : clusters_(clusters) {
        if (targets.weights) weights_ = read_weights(targets);
        weights_are_counts_ = are_counts(weights_);
        if (clusters) {
            const std::int64_t last = *std::max_element(clusters, clusters + targets.size);
            of_cluster_ = zeros_with_checks<ByOutcome>(static_cast<std::size_t>(last) + 1);
        }
        for (std::size_t row = 0; row < targets.size; ++row) {
            check_stop_at(row);
            if (left_out && left_out[row]) continue;
            add(row, kUnflagged[targets.is_positive(row)], weight_of(row));
        }
    }

    double weight_of(std::size_t row) const { return weights_.empty() ? 1 : weights_[row]; }

    // Moves some of a row's weight from unflagged to flagged. `change` is a multiple of that
    // weight.
    void flag(std::size_t row, int label, double change) {
        add(row, kUnflagged[label], -change);
        add(row, kFlagged[label], change);
        tp = totals_[kFlagged[kPositive]];
        fp = totals_[kFlagged[kNegative]];
    }

    // Returns Kish's effective number of clusters: how many of equal size would spread the weight
    // of these outcomes as evenly.
    double effective_clusters(unsigned among) const {
        const ByOutcome all = indicator(among);
        return std::pow(dot(all, totals_), 2) / product(all, all);
    }

    // Returns the share as a count in as many independent trials as would give it the same standard
    // error.
    Binomial binomial(unsigned some, unsigned among) const {
        const double whole = dot(indicator(among), totals_);
        if (!(whole > 0)) return {0, 0};
        const double share = std::clamp(dot(indicator(some), totals_) / whole, 0.0, 1.0);
        const ByOutcome error = residual(some, among);
        const double rows = whole * whole / dot(indicator(among), squares_),
                     clusters = std::min(effective_clusters(among), rows);
        double trials = share * (1 - share) * whole * whole / product(error, error);
        // The standard error is itself an estimate, so the trials are cut further, as in Student's
        // t.
        trials = std::min(rows, trials * std::max(0.0, 1 - 3 / clusters));
        if (!(std::min(share, 1 - share) * trials >= kFewestOfAnOutcome)) {
            trials = trials > 0 ? std::min(trials, clusters) : clusters;
        }
        return {share * trials, trials};
    }

    static bool certifies(Binomial seen, double rate, const ConfidenceLevel& level) {
        return seen.upper_bound(level) <= rate;
    }

    double correlation() const {
        const ByOutcome tpr = residual(kTp, kPositives), fpr = residual(kFp, kNegatives);
        const double scale = std::sqrt(product(tpr, tpr)) * std::sqrt(product(fpr, fpr));
        return scale > 0 ? std::clamp(product(tpr, fpr) / scale, -1.0, 1.0) : 0;
    }

    double tp = 0, fp = 0;

private:
    void add(std::size_t row, std::size_t outcome, double change) {
        const double weight = weight_of(row);
        totals_[outcome] += change;
        squares_[outcome] += weights_are_counts_ ? change : change * weight;
        if (!clusters_) {
            products_[outcome][outcome] += change * weight;
            return;
        }
        ByOutcome& cluster = of_cluster_.at(static_cast<std::size_t>(clusters_[row]));
        for (std::size_t other = 0; other < cluster.size(); ++other) {
            products_[outcome][other] += change * cluster[other];
            products_[other][outcome] += change * cluster[other];
        }
        products_[outcome][outcome] += change * change;
        cluster[outcome] += change;
    }

    // Returns what a unit of weight in each outcome adds to the error in a share.
    ByOutcome residual(unsigned some, unsigned among) const {
        ByOutcome error = indicator(some);
        const ByOutcome all = indicator(among);
        const double share = dot(error, totals_) / dot(all, totals_);
        for (std::size_t i = 0; i < error.size(); ++i) error[i] -= share * all[i];
        return error;
    }

    // Returns the sum over clusters of the product of two weighted sums of their outcomes.
    double product(const ByOutcome& a, const ByOutcome& b) const {
        return dot(a, {dot(products_[0], b), dot(products_[1], b), dot(products_[2], b),
                       dot(products_[3], b)});
    }

    const std::int64_t* clusters_;
    std::vector<double> weights_;
    bool weights_are_counts_;
    std::vector<ByOutcome> of_cluster_;
    ByOutcome totals_{}, squares_{};  // of the rows' weights
    std::array<ByOutcome, 4> products_{};
};

}  // namespace

PerLimit<ThresholdRanges> robustly_confident_thresholds(const ScoredRows& model,
                                                        const std::int64_t* clusters,
                                                        const ResolvedScenario& scenario,
                                                        double tail, const std::uint8_t* left_out) {
    const Targets targets = model.counted();
    const RowOrder order = model.order();
    ClusteredRows rows(targets, clusters, left_out);
    const auto ignored = left_out ? std::count(left_out, left_out + targets.size, 1) : 0;
    LimitSearches searches(scenario, tail,
                           static_cast<double>(targets.size) - static_cast<double>(ignored));
    const CurveColumns<std::int64_t> table = order.table.columns();
    constexpr std::size_t kStepsOfATest = 64;
    StepCounter steps;
    for (std::size_t i = 1; i < order.table.size(); ++i) {
        steps.add(kStepsOfATest);
        bool has_changed = false;
        for (const int label : {kNegative, kPositive}) {
            const std::int64_t* const ends = label == kPositive ? table.tp : table.fp;
            for (std::int64_t at = ends[i - 1]; at < ends[i]; ++at) {
                steps.add();
                const std::size_t index = order.rows[label].data()[at];
                const Increments::Item* const item =
                    model.ruled ? &model.ruled->increments.items()[index] : nullptr;
                const std::size_t row = item ? item->row : index;
                if (left_out && left_out[row]) continue;
                rows.flag(row, label, item ? item->weight : rows.weight_of(row));
                has_changed = true;
            }
        }
        if (!has_changed) continue;
        const ThresholdRange here{table.thresholds[i], table.thresholds[i]};
        searches.for_each([&](LimitSearch& search) { search.add(here, search.test_limit(rows)); });
    }
    return searches.finish();
}

}  // namespace costsweep
