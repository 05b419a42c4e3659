#include "kernel/metrics/ruled_curve.hpp"

#include <algorithm>
#include <mutex>
#include <stdexcept>
#include <utility>

namespace costsweep {
namespace {

class RuledCurve final : public ConfusionCurve {
public:
    RuledCurve(AnyCurve points, const Totals& totals, std::function<CurvePointer()> make_plain,
               std::size_t threads)
        : ConfusionCurve(threads),
          points_(std::move(points)),
          totals_(totals),
          make_plain_(std::move(make_plain)) {}

    Totals totals() const override { return totals_; }
    AnyCurve points() const override { return points_; }

    // The lock is not held during the sort, or a thread that waited for it could not be stopped,
    // and a signal handler that asked for this curve would hang.
    CurvePointer without_rule() const override {
        std::unique_lock<std::mutex> hold(plain_lock_);
        if (plain_) return plain_;
        hold.unlock();
        const CurvePointer made = make_plain_();
        hold.lock();
        return plain_ ? plain_ : plain_ = made;
    }

    AnyCurve points_for(const CurveQuery& query) const override {
        if (query.has_areas() || query.partial_area || query.hull) {
            throw std::invalid_argument("ask the curve without its rule for this measure");
        }
        return points_;
    }

private:
    AnyCurve points_;
    Totals totals_;
    std::function<CurvePointer()> make_plain_;
    mutable std::mutex plain_lock_;
    mutable CurvePointer plain_;
};

}  // namespace

CurvePointer ruled_curve(AnyCurve points, const Totals& totals,
                         std::function<CurvePointer()> without_rule, std::size_t threads) {
    return std::make_shared<RuledCurve>(std::move(points), totals, std::move(without_rule),
                                        threads);
}

Totals with_peak_alerts(Totals totals, const AnyCurve& points) {
    double peak = 0;
    const auto scan = [&](const auto& batch) {
        for (std::size_t i = 1; i <= batch.size; ++i)
            peak = std::max(peak, static_cast<double>(batch.tp[i] + batch.fp[i]));
    };
    std::visit(
        [&](const auto& curve) {
            for (std::size_t i = 0; i < curve->segments(); ++i) curve->walk(i, scan);
        },
        points);
    if (peak > totals.capacity.value() * (1 + kTolerance)) totals.capacity = peak;
    return totals;
}

}  // namespace costsweep
