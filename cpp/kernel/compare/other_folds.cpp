// The other folds' curve is the pooled curve less one fold's. Writing it out for each fold would
// take folds × rows. Instead a tree keeps a hull and a box for each stretch of the pooled curve,
// which bound the loss and the counts there, and a search opens only the stretches that could win.
// The bound on the loss is exact wherever the fold has no threshold, whatever the costs.
#include "kernel/compare/other_folds.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iterator>
#include <stdexcept>
#include <utility>

#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

// The two sums of a point that its loss weighs: counts, or per-row costs.
struct Tradeoff {
    double spent, gained;

    static Tradeoff of(const Point<double>& x, bool row_costs) {
        return row_costs ? Tradeoff{x.fp_cost_incurred, x.fn_cost_avoided} : Tradeoff{x.fp, x.tp};
    }
    bool operator<(const Tradeoff& other) const { return spent < other.spent; }
};

// The tradeoffs that have the least loss at some costs, by rising `spent`.
using Frontier = std::vector<Tradeoff>;

Frontier frontier_of(const std::vector<Tradeoff>& sorted) {
    Frontier hull;
    hull.reserve(16);
    for (const Tradeoff& c : sorted) {
        if (!hull.empty() && c.gained <= hull.back().gained) continue;
        if (!hull.empty() && c.spent == hull.back().spent) hull.pop_back();
        for (; hull.size() > 1; hull.pop_back()) {
            const Tradeoff &a = hull[hull.size() - 2], &b = hull.back();
            // Slopes are compared, since products of costs could overflow.
            const double before = (b.gained - a.gained) / (b.spent - a.spent);
            if (before > (c.gained - b.gained) / (c.spent - b.spent)) break;
        }
        hull.push_back(c);
    }
    return hull;
}

double least_loss(const Frontier& hull, const Objective& objective) {
    const auto loss = [&](double spent, double gained) {
        return objective.per_fp * spent - objective.per_fn * gained;
    };
    std::size_t low = 0;
    for (std::size_t high = hull.size() - 1; low < high;) {
        const std::size_t middle = (low + high) / 2;
        const Tradeoff &a = hull[middle], &b = hull[middle + 1];
        if (loss(b.spent - a.spent, b.gained - a.gained) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return loss(hull[low].spent, hull[low].gained);
}

// A run of the pooled curve's points. Unless it is short, it is divided into two halves.
struct Stretch {
    static constexpr std::size_t kMostUndivided = 128;

    Stretch(const Point<double>* from, const Point<double>* to, bool row_costs, StepCounter& steps)
        : first(from), end(to), box(Box::between(*from, *from)) {
        const auto size = static_cast<std::size_t>(end - first);
        std::vector<Tradeoff> sorted;
        if (size <= kMostUndivided) {
            sorted.reserve(size);
            for (const Point<double>* x = first; x != end; ++x) {
                box.include(Box::between(*x, *x));
                sorted.push_back(Tradeoff::of(*x, row_costs));
            }
            if (!std::is_sorted(sorted.begin(), sorted.end()))
                std::sort(sorted.begin(), sorted.end());
        } else {
            halves.reserve(2);
            const Stretch& a = halves.emplace_back(first, first + size / 2, row_costs, steps);
            const Stretch& b = halves.emplace_back(first + size / 2, end, row_costs, steps);
            box.include(a.box);
            box.include(b.box);
            sorted.reserve(a.hull.size() + b.hull.size());
            std::merge(a.hull.begin(), a.hull.end(), b.hull.begin(), b.hull.end(),
                       std::back_inserter(sorted));
        }
        steps.add(sorted.size());
        hull = frontier_of(sorted);
    }

    const Point<double>* first;
    const Point<double>* end;
    Box box;
    Frontier hull;
    std::vector<Stretch> halves;
};

double less(double all, double own) { return std::max(all - own, 0.0); }

Point<double> less(const Point<double>& all, const Point<double>& own) {
    return {all.threshold, less(all.tp, own.tp), less(all.fp, own.fp),
            all.fn_cost_avoided - own.fn_cost_avoided, all.fp_cost_incurred - own.fp_cost_incurred};
}

Box less(const Box& all, const Box& own) {
    return {less(all.least_tp, own.most_tp), less(all.most_tp, own.least_tp),
            less(all.least_fp, own.most_fp), less(all.most_fp, own.least_fp)};
}

// The pooled curve less one fold, under the other folds' limits.
class WithoutFold {
public:
    WithoutFold(const FoldPoints& fold, const Limits& limits) : fold_(fold), limits_(limits) {}

    const Limits& limits() const { return limits_; }

    // Calls visit(point) for each of the fold's own points in a stretch, and returns their box.
    template <class Visit>
    Box own_box(const Stretch& stretch, Visit visit) {
        const Point<double>* own = point_at(fold_, stretch.first->threshold);
        const Point<double>* const last = point_at(fold_, stretch.end[-1].threshold);
        Box box = Box::between(*own, *own);
        for (; own <= last; ++own) {
            steps_.add();
            box.include(Box::between(*own, *own));
            visit(*own);
        }
        return box;
    }

    // Calls visit(point) for each feasible point among a run of the pooled curve's thresholds.
    template <class Visit>
    void for_each_feasible(const Point<double>* first, const Point<double>* end, Visit visit) {
        steps_.add(static_cast<std::size_t>(end - first));
        const Point<double>* own = point_at(fold_, first->threshold);
        for (const Point<double>* all = first; all != end; ++all) {
            if (own != &fold_.back() && own[1].threshold >= all->threshold) ++own;
            const Point<double> others = less(*all, *own);
            if (!limits_.violated(others.tp, others.fp)) visit(others);
        }
    }

private:
    const FoldPoints& fold_;
    const Limits& limits_;
    StepCounter steps_;
};

// The search for the other folds' best threshold.
class ThresholdSearch {
public:
    ThresholdSearch(const FoldPoints& fold, const Limits& limits, const Objective& objective,
                    const Stretch& whole)
        : others_(fold, limits), whole_(whole), objective_(objective) {
        // The bounds are rounded as the pooled sums are, and this fold may be nearly all of those.
        double own_size = 0;
        for (const Point<double>& x : fold) {
            const Tradeoff own = Tradeoff::of(x, objective.kind == Objective::row_costs);
            own_size = std::max(own_size, objective_.per_fp * std::abs(own.spent) +
                                              objective_.per_fn * std::abs(own.gained));
        }
        margin_ = objective_.tolerance + kTolerance * own_size;
    }

    std::optional<double> best_threshold() {
        lower_least(whole_, bound_in(whole_));
        return least_ < kInfinity ? first_tie(whole_) : std::nullopt;
    }

private:
    // Returns a lower bound on the loss of a stretch's feasible points, up to rounding.
    double bound_in(const Stretch& stretch) {
        double own_loss = -kInfinity;
        const Box own = others_.own_box(stretch, [&](const Point<double>& x) {
            own_loss = std::max(own_loss, objective_.loss(x));
        });
        if (others_.limits().coverage(less(stretch.box, own)) == Coverage::none) return kInfinity;
        return least_loss(stretch.hull, objective_) - own_loss;
    }

    // Calls visit(threshold, loss) for each feasible point of a stretch.
    template <class Visit>
    void for_each_feasible(const Stretch& stretch, Visit visit) {
        others_.for_each_feasible(stretch.first, stretch.end, [&](const Point<double>& x) {
            visit(x.threshold, objective_.loss(x));
        });
    }

    // Lowers least_ to the stretch's least loss. A gain of mere rounding is not followed up, or a
    // curve whose points all tie would be searched in full.
    void lower_least(const Stretch& stretch, double bound) {
        constexpr double kRoundingShare = 1e-3;  // of the tolerance
        if (bound >= least_ - kRoundingShare * objective_.tolerance) return;
        if (stretch.halves.empty()) {
            return for_each_feasible(stretch,
                                     [&](double, double loss) { least_ = std::min(least_, loss); });
        }
        const double bounds[] = {bound_in(stretch.halves[0]), bound_in(stretch.halves[1])};
        const std::size_t likelier = bounds[1] < bounds[0];
        for (const std::size_t i : {likelier, 1 - likelier})
            lower_least(stretch.halves[i], bounds[i]);
    }

    // Returns the stretch's highest threshold that ties with least_.
    std::optional<double> first_tie(const Stretch& stretch) {
        std::optional<double> found;
        if (stretch.halves.empty()) {
            for_each_feasible(stretch, [&](double threshold, double loss) {
                if (!found && loss <= least_ + objective_.tolerance) found = threshold;
            });
        }
        for (const Stretch& half : stretch.halves) {
            if (!found && bound_in(half) <= least_ + objective_.tolerance + margin_)
                found = first_tie(half);
        }
        return found;
    }

    WithoutFold others_;
    const Stretch& whole_;
    Objective objective_;
    double margin_;  // far more than the rounding in a bound
    double least_ = kInfinity;
};

// The search for the other folds' feasible hull, as far as it is cheapest at some slopes. Their
// points at the pooled hull's thresholds make an inner hull, which rules out most stretches.
class HullSearch {
public:
    HullSearch(const FoldPoints& fold, const ResolvedScenario& scenario, Slopes slopes,
               const std::vector<const Point<double>*>& pooled_vertices)
        : others_(fold, scenario.limits()), weight_(scenario.totals().weight), slopes_(slopes) {
        for (const Point<double>* vertex : pooled_vertices) add(vertex, vertex + 1);
        inner_ = std::exchange(found_, {}).vertices();
        if (!inner_.empty()) inner_costs_.emplace(inner_, weight_);
    }

    Hull hull(const Stretch& whole) {
        add(whole.first, whole.first + 1);  // flagging nobody is best if misses are free
        search(whole);
        return found_.vertices();
    }

private:
    void add(const Point<double>* first, const Point<double>* end) {
        others_.for_each_feasible(first, end, [&](const Point<double>& x) { found_.add(x); });
    }

    void search(const Stretch& stretch) {
        if (!could_be_cheapest(stretch)) return;
        if (stretch.halves.empty()) add(stretch.first, stretch.end);
        for (const Stretch& half : stretch.halves) search(half);
    }

    bool could_be_cheapest(const Stretch& stretch) {
        const Box own = others_.own_box(stretch, [](const Point<double>&) {});
        const Box box = less(stretch.box, own);
        if (others_.limits().coverage(box) == Coverage::none) return false;
        if (!inner_costs_) return true;
        return !is_dominated(box) &&
               std::any_of(stretch.hull.begin(), stretch.hull.end(), [&](const Tradeoff& x) {
                   const Rates at_best =
                       rates_of(x.gained - own.least_tp, x.spent - own.most_fp, weight_);
                   return inner_costs_->least_extra_cost(at_best, slopes_) <= 2 * kTolerance;
               });
    }

    // Returns whether an inner vertex beats a whole box. Costs cannot show that along the edges of
    // ROC space, where long runs of points tie at a slope of 0 or infinity.
    bool is_dominated(const Box& box) const {
        const auto is_left = [&](const Point<double>& x) { return x.fp <= box.least_fp; };
        const auto next = std::partition_point(inner_.begin(), inner_.end(), is_left);
        if (next == inner_.begin()) return false;
        const Point<double>& x = next[-1];
        return x.tp > box.most_tp || (x.tp == box.most_tp && x.fp < box.least_fp);
    }

    WithoutFold others_;
    ByClass weight_;
    Slopes slopes_;
    UpperHull<double> found_;
    Hull inner_;
    std::optional<CostCurve> inner_costs_;
};

std::vector<const Point<double>*> feasible_vertices(const FoldPoints& points,
                                                    const Limits& limits) {
    UpperHull<double> hull;
    for_each_index(points.size(), [&](std::size_t i) {
        if (!limits.violated(points[i].tp, points[i].fp)) hull.add(points[i]);
    });
    std::vector<const Point<double>*> vertices;
    for (const Point<double>& x : hull.vertices())
        vertices.push_back(point_at(points, x.threshold));
    return vertices;
}

}  // namespace

OtherFolds::OtherFolds(std::vector<FoldPoints> folds) : folds_(std::move(folds)) {
    if (folds_.size() < 2) throw std::invalid_argument("this needs several folds");
    pooled_ = sum_of_curves(folds_.data(), folds_.size());
}

void OtherFolds::check_count(const Scenarios& scenarios) const {
    if (scenarios.size() != folds_.size())
        throw std::invalid_argument("this needs a scenario for each fold");
}

std::vector<std::optional<Point<double>>> OtherFolds::outcomes(const Scenarios& scenarios,
                                                               Criterion criterion) const {
    check_count(scenarios);
    const Objective::Kind kind = scenarios[0].objective(criterion).kind;
    StepCounter steps;
    const Stretch whole(pooled_.data(), pooled_.data() + pooled_.size(),
                        kind == Objective::row_costs, steps);
    std::vector<std::optional<Point<double>>> points(folds_.size());
    for (std::size_t i = 0; i < folds_.size(); ++i) {
        check_stop();
        const Objective objective = scenarios[i].objective(criterion);
        if (objective.kind != kind || kind == Objective::corner)
            throw std::invalid_argument("these folds cannot be pooled");
        const auto threshold =
            ThresholdSearch(folds_[i], scenarios[i].limits(), objective, whole).best_threshold();
        if (!threshold) continue;
        points[i] = *point_at(folds_[i], *threshold);
        points[i]->threshold = *threshold;
    }
    return points;
}

std::vector<Hull> OtherFolds::hulls(const Scenarios& scenarios, const Limits& pooled_limits,
                                    Slopes slopes) const {
    check_count(scenarios);
    StepCounter steps;
    const Stretch whole(pooled_.data(), pooled_.data() + pooled_.size(), false, steps);
    const std::vector<const Point<double>*> vertices = feasible_vertices(pooled_, pooled_limits);
    std::vector<Hull> found;
    for (std::size_t i = 0; i < folds_.size(); ++i) {
        check_stop();
        if (!scenarios[i].totals().has_both_classes())
            throw std::invalid_argument("the other folds must hold both classes");
        found.push_back(HullSearch(folds_[i], scenarios[i], slopes, vertices).hull(whole));
    }
    return found;
}

}  // namespace costsweep
