#include "kernel/metrics/confidence.hpp"

#include "kernel/metrics/limit_search.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

// The Evidence of independent rows, for a LimitSearch.
struct CountedRows {
    double tp, fp;
    ByClass rows;

    double count(unsigned outcomes) const {
        return (outcomes & kTp ? tp : 0) + (outcomes & kFn ? rows[kPositive] - tp : 0) +
               (outcomes & kFp ? fp : 0) + (outcomes & kTn ? rows[kNegative] - fp : 0);
    }
    Binomial binomial(unsigned some, unsigned among) const { return {count(some), count(among)}; }
    static bool certifies(Binomial seen, double rate, const ConfidenceLevel& level) {
        return seen.rules_out_more_than(rate, level);
    }
    static double correlation() { return 0; }
};

// Adds the verdicts of the points from `first` to `last` to the search. A verdict is monotone in
// each count, so points share it if the corners of their box do.
template <class Count>
void test_points(const Batch<Count>& batch, std::size_t first, std::size_t last, ByClass rows,
                 LimitSearch& search) {
    const auto verdict = [&](double tp, double fp) {
        return search.test_limit(CountedRows{tp, fp, rows});
    };
    const Box box = batch.box(first, last);
    const bool against = search.tp_counts_against();
    const auto best = verdict(against ? box.least_tp : box.most_tp, box.least_fp);
    if (first == last || best == LimitSearch::Verdict::fails ||
        best == verdict(against ? box.most_tp : box.least_tp, box.most_fp)) {
        return search.add({batch.thresholds[first], batch.thresholds[last]}, best);
    }
    const std::size_t middle = (first + last) / 2;
    test_points(batch, first, middle, rows, search);
    test_points(batch, middle + 1, last, rows, search);
}

}  // namespace

PerLimit<ThresholdRanges> confident_thresholds(const ConfusionCurve& curve,
                                               const ResolvedScenario& scenario, double tail) {
    const ByClass rows = scenario.totals().weight;
    LimitSearches searches(scenario, tail, sum_of(rows));
    const auto test_batch = [&](const auto& batch) {
        check_stop();
        searches.for_each([&](LimitSearch& x) { test_points(batch, 1, batch.size, rows, x); });
    };
    std::visit(
        [&](const auto& points) {
            for (std::size_t i = 0; i < points->segments(); ++i) points->walk(i, test_batch);
        },
        curve.points());
    return searches.finish();
}

}  // namespace costsweep
