#include "kernel/bootstrap/pilot.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <deque>
#include <utility>

#include "kernel/bootstrap/random.hpp"
#include "kernel/prune/bounds.hpp"
#include "kernel/prune/goal.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

constexpr std::size_t kPilots = 16;

// One resample, at only some thresholds.
struct Pilot {
    Pilot(std::vector<Point<double>> points, std::vector<ByClass> edge_refunds,
          const CurveQuery& asked)
        : edges(std::move(points)),
          refunds(std::move(edge_refunds)),
          query(asked),
          bound(query, edges) {}
    Pilot(const Pilot&) = delete;

    bool admits(std::size_t first, std::size_t last) const {
        return bound.admits(edges[first], edges[last],
                            refunds.empty() ? ByClass{} : refunds[last] - refunds[first]);
    }

    std::vector<Point<double>> edges;
    std::vector<ByClass> refunds;
    CurveQuery query;
    PruningBound bound;
};

}  // namespace

Point<double> point_of(const AnyCurve& points, std::size_t position) {
    const auto of_table = [=](const auto& curve) {
        using Count = decltype(curve->at(0).tp);
        return point_cast<double>(
            static_cast<const TableCurve<Count>&>(*curve).columns()[position]);
    };
    return std::visit(of_table, points);
}

std::vector<Draws> draw_pilots(const SamplingUnits& units) {
    std::vector<Draws> pilots;
    for (Random random(0); pilots.size() < kPilots;) {
        check_stop();
        pilots.push_back(units.draw(random));
    }
    return pilots;
}

Indices likely_thresholds(const ResampledCurves& curves, const std::vector<Draws>& draws,
                          const ResolvedScenario& scenario, std::optional<Criterion> criterion) {
    const std::size_t count = curves.thresholds();
    const auto rows = static_cast<double>(curves.flagged_at(count - 1));
    const auto step_rows = static_cast<std::uint32_t>(std::sqrt(rows)) + 1;
    Indices positions{0};
    for (std::uint32_t i = 1; i < count; ++i) {
        check_stop_at(i);
        const std::size_t added = curves.flagged_at(i) - curves.flagged_at(positions.back());
        if (added >= step_rows || i + 1 == count) positions.push_back(i);
    }

    const ResampledCurves rough(curves, positions, nullptr);
    std::deque<Pilot> pilots;
    for (const Draws& draw_counts : draws) {
        check_stop();
        std::vector<ByClass> refunds;
        const CurvePointer curve = rough.curve(draw_counts, &refunds);
        const auto drawn = scenario.for_resample(curve->totals());
        if (!drawn || !drawn->totals().has_both_classes()) return first_indices(count);
        const AnyCurve points = curve->points();
        std::vector<Point<double>> edges;
        for (std::size_t i = 0; i < positions.size(); ++i) edges.push_back(point_of(points, i));
        pilots.emplace_back(std::move(edges), std::move(refunds), query_for(*drawn, criterion));
    }
    // Other resamples stray further than the pilots, so the pilots are also asked about nearby
    // stretches.
    const std::size_t steps = positions.size() - 1;
    const auto margin = static_cast<std::size_t>(std::cbrt(rows * rows) / step_rows) + 1;
    const auto may_matter = [&](std::size_t from, std::size_t to) {
        const std::size_t up = std::min(margin, from), down = std::min(margin, steps - to);
        return std::any_of(pilots.begin(), pilots.end(), [&](const Pilot& pilot) {
            return pilot.admits(from, to) || pilot.admits(from - up, to - up) ||
                   pilot.admits(from + down, to + down);
        });
    };

    Indices kept{0};
    for (std::size_t from = 0, to; from < steps; from = to) {
        if (to = from + 1; may_matter(from, to)) {
            while (kept.back() < positions[to]) kept.push_back(kept.back() + 1);
            continue;
        }
        while (to < steps && !may_matter(from, to + 1)) ++to;
        to -= (to - from) / 8;  // leaves the bound some room
        kept.push_back(positions[to]);
    }
    return kept;
}

}  // namespace costsweep
