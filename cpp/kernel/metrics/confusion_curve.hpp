// One model's confusion counts at every threshold, however they were found.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "kernel/curve/confusion_counts.hpp"
#include "kernel/curve/curve.hpp"
#include "kernel/metrics/curve_query.hpp"

namespace costsweep {

// What a range of scores contributes to the answer for a whole curve.
struct PartialSummary {
    std::vector<Point<double>> points;  // those that could be best, or a vertex of a hull
    double auc, average_precision;
};

class ConfusionCurve;
using CurvePointer = std::shared_ptr<ConfusionCurve>;

// One model's curve and class totals, which answer queries. A curve comes from sorted rows or
// increments, a pruning index, a table, a resample or merged parts. Its methods may run on several
// threads at once.
class ConfusionCurve {
public:
    explicit ConfusionCurve(std::size_t threads) : threads_(threads) {}
    virtual ~ConfusionCurve() = default;

    // Returns the most threads that a query may use.
    std::size_t threads() const { return threads_; }

    virtual Totals totals() const = 0;
    virtual AnyCurve points() const = 0;

    // Returns the plain curve of the same rows if this one is under an alerting rule, and otherwise
    // null. Only the plain curve has the areas and the whole hull.
    virtual CurvePointer without_rule() const { return nullptr; }

    // Returns the points that can change the answer, and perhaps more.
    virtual AnyCurve points_for(const CurveQuery&) const { return points(); }

    // Returns whether points_for may take another pass over the rows.
    virtual bool reads_again_for(const CurveQuery&) const { return false; }

    virtual CurveAnswer answer(const CurveQuery& query) const;

    // Summarizes a curve that covers one range of scores, for queries about the whole curve.
    PartialSummary partial_summary(const std::vector<CurveQuery>& queries) const;

    // Returns the counts that `score >= threshold` flags.
    Point<double> at(double threshold) const;

private:
    std::size_t threads_;
};

std::shared_ptr<ConfusionCurve> curve_of(AnyCurve points, const Totals& totals,
                                         std::size_t threads);

// Joins the parts into a short curve that answers their queries as the whole curve would. The parts
// come by falling score. If `pruned`, they omit ranges that cannot matter to the best points and
// feasible hulls that will be asked for.
std::shared_ptr<ConfusionCurve> merge(const std::vector<PartialSummary>& parts,
                                      const Totals& totals, bool pruned);

}  // namespace costsweep
