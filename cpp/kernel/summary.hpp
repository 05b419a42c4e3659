// Everything that one walk along a curve yields.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "areas.hpp"
#include "best.hpp"
#include "curve.hpp"
#include "hull.hpp"
#include "limits.hpp"
#include "partial_area.hpp"
#include "picks.hpp"
#include "question.hpp"
#include "threads.hpp"

namespace costsweep {

template <class Count>
class Summary {
public:
    explicit Summary(const Question& question)
        : areas(question.limits.classes()),
          best(question.goal.value_or(Goal{})),
          question_(question) {}

    // A point that adds only negatives is no better than the one before it, by any measure of
    // counts, and no more feasible. So it matters only as the end of a hull, or to per-row costs.
    void add(const Batch<Count>& batch) {
        const auto gains_at = [tp = batch.tp](std::size_t i) { return tp[i] != tp[i - 1]; };
        const Picks gains = Picks::where(batch.size, gains_at);
        const Limits& limits = question_.limits;
        if (question_.areas) areas.add(batch, gains);
        if (question_.partial_area) partial_area.add(batch, gains, limits);

        const Coverage coverage = limits.coverage(batch[1], batch[batch.size]);
        const bool by_stakes = question_.goal && question_.goal->kind == Goal::stakes;
        const bool shared_hull = question_.feasible_hull && coverage == Coverage::all;
        if (question_.hull || shared_hull) {
            const Picks peaks = peaks_of(batch, gains, batch.size);
            if (question_.hull) extend(hull, batch, peaks);
            if (shared_hull) extend(feasible_hull, batch, peaks);
        }
        if (coverage == Coverage::all && question_.goal) {
            best.add(batch,
                     by_stakes ? Picks::where(batch.size, [](auto) { return true; }) : gains);
        }
        if (coverage != Coverage::some) return;

        const Picks feasible = Picks::where(
            batch.size, [&](std::size_t i) { return !limits.violated(batch.tp[i], batch.fp[i]); });
        if (feasible.size == 0) return;
        const Picks feasible_gains = feasible.where(gains_at);
        if (question_.feasible_hull) {
            extend(feasible_hull, batch, peaks_of(batch, feasible_gains, feasible.back()));
        }
        if (question_.goal) best.add(batch, by_stakes ? feasible : feasible_gains);
    }

    void add(const Summary& later) {
        areas.add(later.areas);
        partial_area.add(later.partial_area);
        hull.add(later.hull);
        feasible_hull.add(later.feasible_hull);
        best.add(later.best);
    }

    // The first point of every curve.
    void add_flag_nobody() {
        const Point<Count> nobody;
        if (question_.hull) hull.add(nobody);
        if (question_.limits.violated(nobody.tp, nobody.fp)) return;
        if (question_.feasible_hull) feasible_hull.add(nobody);
        if (question_.goal) best.add_flag_nobody();
    }

    // The points that were found, by falling threshold and without "flag nobody". Joined to those
    // of a curve's other parts, they make a short curve with the same hulls and best point.
    std::vector<Point<Count>> outline() const {
        using P = Point<Count>;
        std::vector<P> points = best.contenders();
        for (const auto& vertices : {hull.vertices(), feasible_hull.vertices()}) {
            points.insert(points.end(), vertices.begin(), vertices.end());
        }
        const auto nobody = [](const P& point) { return point.threshold == P{}.threshold; };
        const auto higher = [](const P& a, const P& b) { return a.threshold > b.threshold; };
        const auto same = [](const P& a, const P& b) { return a.threshold == b.threshold; };
        points.erase(std::remove_if(points.begin(), points.end(), nobody), points.end());
        std::sort(points.begin(), points.end(), higher);
        points.erase(std::unique(points.begin(), points.end(), same), points.end());
        return points;
    }

    Areas<Count> areas;
    PartialArea partial_area;
    UpperHull<Count> hull, feasible_hull;
    BestPoint<Count> best;

private:
    static Picks peaks_of(const Batch<Count>& batch, Picks gains, std::size_t last) {
        gains.end_with(last);
        drop_dents(batch, gains);
        return gains;
    }
    static void extend(UpperHull<Count>& hull, const Batch<Count>& batch, const Picks& picks) {
        for (const std::size_t i : picks) hull.add(batch[i]);
    }

    const Question& question_;
};

// The result refers to `question`.
template <class Count>
Summary<Count> summarize(const Curve<Count>& curve, const Question& question, std::size_t threads) {
    std::vector<Summary<Count>> parts(curve.stretches(), Summary<Count>(question));
    threads = useful_threads(threads, curve.size());
    parallel_for(parts.size(), threads, [&](std::size_t stretch, std::size_t) {
        curve.walk(stretch, [&](const Batch<Count>& batch) { parts[stretch].add(batch); });
    });
    Summary<Count> whole(question);
    whole.add_flag_nobody();
    for (const Summary<Count>& part : parts) whole.add(part);
    return whole;
}

}  // namespace costsweep
