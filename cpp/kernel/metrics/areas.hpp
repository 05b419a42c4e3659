// The areas under the ROC and precision-recall curves.
#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include "kernel/curve/curve.hpp"
#include "kernel/curve/index_list.hpp"
#include "kernel/geometry/limits.hpp"
#include "kernel/support/numbers.hpp"

namespace costsweep {

// The running sums for the AUC and the average precision, over the points that gain positives. Each
// area is NaN if a class that it needs is absent.
template <class Count>
class Areas {
    static constexpr bool kExact = std::is_integral_v<Count>;

public:
    explicit Areas(const Classes& classes) : classes_(classes) {}

    // A batch's first point is listed even with no gain.
    void add_to_auc(const Batch<Count>& batch, const IndexList& gains) {
        const auto negatives = static_cast<Count>(classes_.weight[kNegative]);
        const Count *const tp = batch.tp, *const fp = batch.fp;
        WideInt twice_pairs = twice_pairs_;  // local copies stay in registers
        CompensatedSum<double> roc = roc_;
        for (const std::size_t i : gains) {
            const Count gain = tp[i] - tp[i - 1];
            const Count twice_below = (negatives - fp[i]) + (negatives - fp[i - 1]);
            if constexpr (kExact) {
                twice_pairs += WideInt{gain} * twice_below;
            } else if (gain != 0) {
                roc.add(gain * (twice_below / (2 * negatives)));
            }
        }
        twice_pairs_ = twice_pairs;
        roc_ = roc;
    }
    void add_to_average_precision(const Batch<Count>& batch, const IndexList& gains) {
        const double per_fp = classes_.scale[kNegative] / classes_.scale[kPositive];
        CompensatedSum<double> precision = precision_;
        for (const std::size_t i : gains) {
            const Count gain = batch.tp[i] - batch.tp[i - 1];
            if (gain == 0) continue;
            const auto tp = static_cast<double>(batch.tp[i]), fp = static_cast<double>(batch.fp[i]);
            precision.add(static_cast<double>(gain) * (tp / (tp + per_fp * fp)));
        }
        precision_ = precision;
    }
    void add(const Areas& later) {
        twice_pairs_ += later.twice_pairs_;
        roc_.add(later.roc_);
        precision_.add(later.precision_);
    }

    double auc() const {
        const double p = classes_.weight[kPositive], n = classes_.weight[kNegative];
        return std::min(kExact ? static_cast<double>(twice_pairs_) / (2 * p * n) : roc_.value() / p,
                        1.0);
    }
    double average_precision() const {
        return std::min(precision_.value() / classes_.weight[kPositive], 1.0);
    }

private:
    Classes classes_;
    WideInt twice_pairs_ = 0;  // rightly ordered pairs count 2 and tied ones 1
    CompensatedSum<double> roc_, precision_;
};

}  // namespace costsweep
