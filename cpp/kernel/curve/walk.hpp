// The walk, which turns sorted rows into one point for each block of tied scores.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernel/curve/curve.hpp"
#include "kernel/input/keys.hpp"
#include "kernel/support/numbers.hpp"
#include "kernel/support/simd.hpp"

namespace costsweep {

template <bool Weighted>
using CountOf = std::conditional_t<Weighted, double, std::int64_t>;

// Cumulative counts and error costs. Sums are rounded only when read, so their grouping hardly
// matters.
template <bool Weighted, bool Costed>
class RunningTotals {
public:
    RunningTotals() = default;
    explicit RunningTotals(const Point<double>& point) {
        if constexpr (Weighted) {
            weights_.add(ByClass{point.fp, point.tp});
        } else {
            add_counts(static_cast<std::int64_t>(point.fp), static_cast<std::int64_t>(point.tp));
        }
        if constexpr (Costed)
            error_costs_.add(ByClass{point.fp_cost_incurred, point.fn_cost_avoided});
    }

    template <class Record>
    void add_row(const Record& row) {
        const unsigned positive = label_of(row.key);
        if constexpr (Weighted) {
            weights_.add(for_class(positive, row.weight));
        } else {
            positives_ += positive;
            ++rows_;
        }
        if constexpr (Costed) error_costs_.add(for_class(positive, row.error_cost));
    }
    void add(const RunningTotals& later) {
        positives_ += later.positives_;
        rows_ += later.rows_;
        if constexpr (Weighted) weights_.add(later.weights_);
        if constexpr (Costed) error_costs_.add(later.error_costs_);
    }
    void add_counts(std::int64_t negatives, std::int64_t positives) {
        positives_ += positives;
        rows_ += negatives + positives;
    }
    void add_weights(const CompensatedSum<ByClass>& weights) { weights_.add(weights); }
    void add_error_costs(const CompensatedSum<ByClass>& costs) { error_costs_.add(costs); }

    Point<CountOf<Weighted>> point(double threshold) const {
        ByClass error_costs{};
        if constexpr (Costed) error_costs = error_costs_.value();
        if constexpr (Weighted) {
            const ByClass weights = weights_.value();
            return {threshold, weights[kPositive], weights[kNegative], error_costs[kPositive],
                    error_costs[kNegative]};
        } else {
            return {threshold, positives_, rows_ - positives_, error_costs[kPositive],
                    error_costs[kNegative]};
        }
    }

private:
    struct Unused {};
    template <bool Used>
    using SumIf = std::conditional_t<Used, CompensatedSum<ByClass>, Unused>;

    std::int64_t positives_ = 0, rows_ = 0;
    SumIf<Weighted> weights_;
    SumIf<Costed> error_costs_;
};

// The sorted rows of one band.
template <class Record>
struct SortedBand {
    using Score = typename Record::Score;
    using Count = CountOf<Record::kWeighted>;
    using Totals = RunningTotals<Record::kWeighted, Record::kCosted>;

    Record* rows = nullptr;
    std::size_t size = 0, blocks = 0;
    bool negative_scores = false;
    Totals in_band, above;  // the totals of this band's rows, and of all rows with higher scores

    // Returns the totals of this band and all the bands above it.
    Totals through() const {
        Totals both = above;
        both.add(in_band);
        return both;
    }

    double highest_score() const { return score_of<Score>(rows[0].key, negative_scores); }

    // Counts the blocks of tied scores into `blocks`, and sums the rows into `in_band`.
    void measure() {
        if (size == 0) return;
        vectorized([this] {
            Totals running;
            std::size_t changes = 0;
            running.add_row(rows[0]);
            for (std::size_t i = 1; i < size; ++i) {
                running.add_row(rows[i]);
                changes += !same_score(rows[i - 1].key, rows[i].key);
            }
            in_band = running;
            blocks = changes + 1;
        });
    }

    void walk(const typename Curve<Count>::Visit& visit) const {
        constexpr std::size_t kRoom = kBatchPoints + 40;  // uneven, or the columns share cache sets
        double thresholds[kRoom], fn_cost_avoided[kRoom], fp_cost_incurred[kRoom];
        Count tp[kRoom], fp[kRoom];
        const CurveColumns<Count> out{thresholds, tp, fp,
                                      Record::kCosted ? fn_cost_avoided : nullptr,
                                      Record::kCosted ? fp_cost_incurred : nullptr};
        // Local copies, which the stores below cannot alias.
        const auto* const sorted = rows;
        const auto score = [negative = negative_scores](Key<Score> key) {
            return score_of<Score>(key, negative);
        };
        Totals running = above;
        out.set(0, running.point(0));
        for (std::size_t begin = 0; begin < size; begin += kBatchPoints) {
            const std::size_t end = std::min(size - 1, begin + kBatchPoints);
            std::size_t next = 1;
            // To avoid a branch, every row writes a point, which stays only if the row ends a
            // block.
            for (std::size_t i = begin; i < end; ++i) {
                const Key<Score> key = sorted[i].key;
                running.add_row(sorted[i]);
                out.set(next, running.point(score(key)));
                next += !same_score(key, sorted[i + 1].key);
            }
            // End the band on exactly the counts that the next band starts from.
            if (size - begin <= kBatchPoints) {
                out.set(next++, through().point(score(sorted[end].key)));
            }
            if (next == 1) continue;
            visit({out, next - 1});
            out.set(0, out[next - 1]);
        }
    }
};

}  // namespace costsweep
