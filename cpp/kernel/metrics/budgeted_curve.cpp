#include "kernel/metrics/budgeted_curve.hpp"

#include <stdexcept>
#include <utility>

namespace costsweep {
namespace {

class BudgetedCurve final : public ConfusionCurve {
public:
    BudgetedCurve(std::shared_ptr<const ConfusionCurve> served, const Totals& totals,
                  std::shared_ptr<const ConfusionCurve> whole)
        : ConfusionCurve(served->threads()),
          served_(std::move(served)),
          whole_(std::move(whole)),
          totals_(totals) {}

    Totals totals() const override { return totals_; }
    AnyCurve points() const override { return served_->points(); }

    CurveAnswer answer(const CurveQuery& query) const override {
        if (query.partial_area || (!whole_ && (query.areas || query.hull))) {
            throw std::invalid_argument("this curve under a budget has no such measure");
        }
        CurveQuery limited = query, unlimited(query.limits);
        unlimited.areas = std::exchange(limited.areas, false);
        unlimited.hull = std::exchange(limited.hull, false);
        CurveAnswer found = query.areas || query.hull ? whole_->answer(unlimited) : CurveAnswer{};
        if (query.objective || query.feasible_hull) {
            CurveAnswer within = served_->answer(limited);
            found.best = within.best;
            found.feasible_hull = std::move(within.feasible_hull);
        }
        return found;
    }

private:
    std::shared_ptr<const ConfusionCurve> served_, whole_;
    Totals totals_;
};

}  // namespace

std::shared_ptr<ConfusionCurve> within_budget(std::shared_ptr<const ConfusionCurve> served,
                                              const Totals& totals,
                                              std::shared_ptr<const ConfusionCurve> whole) {
    return std::make_shared<BudgetedCurve>(std::move(served), totals, std::move(whole));
}

}  // namespace costsweep
