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
#include <variant>

#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

// A whole curve, from "flag nobody" on.
using FoldPoints = std::vector<Point<double>>;

FoldPoints listed_points(const ConfusionCurve& curve, bool row_costs) {
    FoldPoints points(1);
    const auto list = [&](const auto& all) {
        if (row_costs && !all->has_row_costs())
            throw std::invalid_argument("this curve has no per-row costs");
        points.reserve(all->size());
        for (std::size_t segment = 0; segment < all->segments(); ++segment) {
            check_stop();
            all->walk(segment, [&](const auto& batch) {
                for (std::size_t i = 1; i <= batch.size; ++i)
                    points.push_back(point_cast<double>(batch[i]));
            });
        }
    };
    std::visit(list, curve.points());
    return points;
}

// Returns the sum of two curves, at the thresholds of both.
FoldPoints sum_of_curves(const FoldPoints& a, const FoldPoints& b) {
    FoldPoints sum(1);
    sum.reserve(a.size() + b.size());
    for (std::size_t i = 1, j = 1; i < a.size() || j < b.size();) {
        check_stop_at(sum.size());
        const double threshold = std::max(i < a.size() ? a[i].threshold : -kInfinity,
                                          j < b.size() ? b[j].threshold : -kInfinity);
        i += i < a.size() && !(a[i].threshold < threshold);
        j += j < b.size() && !(b[j].threshold < threshold);
        const auto &x = a[i - 1], &y = b[j - 1];
        sum.push_back({threshold, x.tp + y.tp, x.fp + y.fp, x.fn_cost_avoided + y.fn_cost_avoided,
                       x.fp_cost_incurred + y.fp_cost_incurred});
    }
    return sum;
}

// Adds two or more curves by halves. Unlike a running sum, this leaves exactly 0 when the only fold
// that flags anything is taken away, and a limit can tell 0 from any other count.
FoldPoints sum_of_curves(const FoldPoints* folds, std::size_t count) {
    check_stop();
    const std::size_t half = count / 2;
    if (count == 2) return sum_of_curves(folds[0], folds[1]);
    const FoldPoints later = sum_of_curves(folds + half, count - half);
    if (half == 1) return sum_of_curves(folds[0], later);
    return sum_of_curves(sum_of_curves(folds, half), later);
}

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

// The search of the pooled curve less one fold.
class SearchWithoutFold {
public:
    SearchWithoutFold(const FoldPoints& fold, const ResolvedScenario& scenario,
                      const Stretch& whole)
        : fold_(fold),
          whole_(whole),
          limits_(scenario.limits()),
          objective_(scenario.objective(Criterion::cost)) {
        // The bounds are rounded as the pooled sums are, and this fold may be nearly all of those.
        double own_size = 0;
        for (const Point<double>& x : fold) {
            const Tradeoff own = Tradeoff::of(x, scenario.has_row_costs());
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
    // Returns the fold's point at a threshold.
    const Point<double>* own_point(double threshold) const {
        const auto reaches = [=](const Point<double>& x) { return x.threshold >= threshold; };
        return std::partition_point(fold_.data() + 1, fold_.data() + fold_.size(), reaches) - 1;
    }

    // Returns a lower bound on the loss of a stretch's feasible points, up to rounding.
    double bound_in(const Stretch& stretch) {
        const Point<double>* own = own_point(stretch.first->threshold);
        const Point<double>* const last = own_point(stretch.end[-1].threshold);
        Box own_box = Box::between(*own, *own);
        double own_loss = -kInfinity;
        for (; own <= last; ++own) {
            steps_.add();
            own_box.include(Box::between(*own, *own));
            own_loss = std::max(own_loss, objective_.loss(*own));
        }
        const Box& all = stretch.box;
        const Box others{less(all.least_tp, own_box.most_tp), less(all.most_tp, own_box.least_tp),
                         less(all.least_fp, own_box.most_fp), less(all.most_fp, own_box.least_fp)};
        if (limits_.coverage(others) == Coverage::none) return kInfinity;
        return least_loss(stretch.hull, objective_) - own_loss;
    }

    // Calls visit(threshold, loss) for each feasible point of a stretch.
    template <class Visit>
    void for_each_feasible(const Stretch& stretch, Visit visit) {
        steps_.add(Stretch::kMostUndivided);
        const Point<double>* own = own_point(stretch.first->threshold);
        for (const Point<double>* all = stretch.first; all != stretch.end; ++all) {
            if (own != &fold_.back() && own[1].threshold >= all->threshold) ++own;
            const Point<double> others{all->threshold, less(all->tp, own->tp),
                                       less(all->fp, own->fp),
                                       all->fn_cost_avoided - own->fn_cost_avoided,
                                       all->fp_cost_incurred - own->fp_cost_incurred};
            if (!limits_.violated(others.tp, others.fp))
                visit(others.threshold, objective_.loss(others));
        }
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

    static double less(double all, double own) { return std::max(all - own, 0.0); }

    const FoldPoints& fold_;
    const Stretch& whole_;
    const Limits& limits_;
    Objective objective_;
    double margin_;  // far more than the rounding in a bound
    double least_ = kInfinity;
    StepCounter steps_;
};

}  // namespace

std::vector<std::optional<double>> best_on_other_folds(
    const std::vector<CurvePointer>& curves, const std::vector<ResolvedScenario>& scenarios) {
    if (curves.size() < 2 || curves.size() != scenarios.size())
        throw std::invalid_argument("this needs several curves, and a scenario for each");
    const bool row_costs = scenarios[0].has_row_costs();
    std::vector<FoldPoints> folds;
    for (std::size_t i = 0; i < curves.size(); ++i) {
        if (!curves[i] || scenarios[i].has_row_costs() != row_costs)
            throw std::invalid_argument("these folds cannot be pooled");
        folds.push_back(listed_points(*curves[i], row_costs));
    }
    const FoldPoints pooled = sum_of_curves(folds.data(), folds.size());
    StepCounter steps;
    const Stretch whole(pooled.data(), pooled.data() + pooled.size(), row_costs, steps);
    std::vector<std::optional<double>> thresholds;
    for (std::size_t i = 0; i < folds.size(); ++i) {
        check_stop();
        thresholds.push_back(SearchWithoutFold(folds[i], scenarios[i], whole).best_threshold());
    }
    return thresholds;
}

}  // namespace costsweep
