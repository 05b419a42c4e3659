#include "kernel/rules/arrival_queue.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "kernel/rules/time_order.hpp"
#include "kernel/support/simd.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

// The highest scores so far, with the least of them first: sorted if they are few, or else a heap.
class HighestScores {
public:
    void reset(std::size_t size) {
        scores_.assign(size, -kInfinity);
        scores_.push_back(kInfinity);
    }

    // Returns the least of the kept scores, which is minus infinity until the set is full.
    double least() const { return scores_[0]; }

    void replace_least(double score) {
        double* const kept = scores_.data();
        const std::size_t size = scores_.size() - 1;
        if (size <= kMostSorted) {
            for (std::size_t i = 0; i < size; ++i) {
                const double current = kept[i], next = kept[i + 1],
                             lower = next < score ? next : score;
                kept[i] = current > lower ? current : lower;
            }
            return;
        }
        std::size_t hole = 0;
        // Going to the bottom first takes no unpredictable branch, and most scores belong near it.
        for (std::size_t child = 1; child < size; child = 2 * hole + 1) {
            child += kept[child + 1] < kept[child];
            kept[std::exchange(hole, child)] = kept[child];
        }
        for (; hole > 0 && score < kept[(hole - 1) / 2]; hole = (hole - 1) / 2) {
            kept[hole] = kept[(hole - 1) / 2];
        }
        kept[hole] = score;
    }

private:
    // Up to this size, moving all the scores without a branch is quicker than a heap's few steps.
    static constexpr std::size_t kMostSorted = 192;

    std::vector<double> scores_;
};

class ArrivalQueue final : public AlertRule {
public:
    ArrivalQueue(const Targets& targets, Budget budget, const Column& times)
        : AlertRule(targets, std::move(budget)),
          order_(budget_->period_of_row, budget_->alerts.size(), times, targets.size) {
        for (std::size_t period = 0; period < order_.blocks(); ++period) {
            const auto places = static_cast<double>(places_in(period));
            const auto rows = static_cast<double>(order_.start(period + 1) - order_.start(period));
            capacity_ += places;
            if (places > 0) expected_increments_ += places * (1 + 2.1 * std::log(rows / places));
        }
    }

    Increments increments(const Column& scores) const override {
        Increments served(targets_.costs.has_value());
        served.reserve(static_cast<std::size_t>(expected_increments_));
        vectorized([&] {
            scores.type == Type::f32 ? serve<float>(scores, served) : serve<double>(scores, served);
        });
        return served;
    }

private:
    std::size_t places_in(std::size_t period) const {
        const auto rows = static_cast<double>(order_.start(period + 1) - order_.start(period));
        return static_cast<std::size_t>(std::min(rows, budget_->alerts[period]));
    }

    // Adds each row's increments. With a budget of K, a row gains its place at its own score, and
    // loses it at the K-th highest earlier score of its period.
    template <class Score>
    void serve(const Column scores, Increments& served) const {
        HighestScores earlier;
        std::size_t rows[kRowsAtOnce];
        StepCounter steps;
        for (std::size_t period = 0; period < order_.blocks(); ++period) {
            earlier.reset(places_in(period));
            const std::size_t end = order_.start(period + 1);
            for (std::size_t i = order_.start(period); i < end;) {
                steps.add(kRowsAtOnce);
                // Most rows fall short of the cut as it stands, and are skipped without a branch.
                std::size_t count = 0;
                bool finite = true;
                const double earlier_cut = earlier.least();
                for (const std::size_t stop = std::min(end, i + kRowsAtOnce); i < stop; ++i) {
                    const double score = scores.at<Score>(rows[count] = order_.row_at(i));
                    finite &= std::abs(score) < kInfinity;
                    count += score > earlier_cut;
                }
                if (!finite) throw BadValue();
                for (std::size_t k = 0; k < count; ++k) targets_.labels.column.prefetch(rows[k]);
                for (std::size_t k = 0; k < count; ++k) {
                    const double score = scores.at<Score>(rows[k]), cut = earlier.least();
                    if (!(score > cut)) continue;
                    earlier.replace_least(score);
                    const bool positive = targets_.is_positive(rows[k]);
                    served.add(targets_, rows[k], score, 1, positive);
                    if (cut > -kInfinity) served.add(targets_, rows[k], cut, -1, positive);
                }
            }
        }
    }

    static constexpr std::size_t kRowsAtOnce = 64;

    TimeOrder order_;
    double expected_increments_ = 0;  // a little more than scores in random order make
};

}  // namespace

std::shared_ptr<AlertRule> arrival_queue(const Targets& targets, Budget budget,
                                         const Column& times) {
    return std::make_shared<ArrivalQueue>(targets, std::move(budget), times);
}

}  // namespace costsweep
