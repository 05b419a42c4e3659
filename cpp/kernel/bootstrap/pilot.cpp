#include "kernel/bootstrap/pilot.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <deque>
#include <utility>

#include "kernel/bootstrap/random.hpp"
#include "kernel/prune/bounds.hpp"
#include "kernel/prune/goal.hpp"

namespace costsweep {
namespace {

constexpr std::size_t kPilots = 24;

using Edges = std::vector<Point<std::int64_t>>;

// One resample, at only some thresholds.
struct Pilot {
    Pilot(Edges points, const CurveQuery& asked)
        : edges(std::move(points)), query(asked), bound(query, edges) {}
    Pilot(const Pilot&) = delete;

    Edges edges;
    CurveQuery query;
    Bound bound;
};

// `sizes` holds the negatives and then the positives that each step adds.
Edges draw_edges(Random& random, const std::vector<std::int64_t>& sizes) {
    std::vector<std::int64_t> counts(sizes.size());
    draw_multinomial(random, sizes, counts.data());
    Edges edges(1);
    for (std::size_t i = 0; i < counts.size(); i += 2) {
        edges.push_back({0, edges.back().tp + counts[i + 1], edges.back().fp + counts[i]});
    }
    return edges;
}

}  // namespace

std::vector<std::uint32_t> likely_thresholds(const ResampledCurves& curves,
                                             const ResolvedScenario& scenario,
                                             std::optional<Rule> rule) {
    const auto &fp = curves.rows(kNegative).flagged(), &tp = curves.rows(kPositive).flagged();
    const double rows = sum_of(scenario.totals().weight);
    std::vector<std::uint32_t> places{0};
    std::vector<std::int64_t> sizes;
    const auto step_rows = static_cast<std::uint32_t>(std::sqrt(rows) / 2) + 1;
    for (std::uint32_t i = 1; i < tp.size(); ++i) {
        const std::uint32_t negatives = fp[i] - fp[places.back()],
                            positives = tp[i] - tp[places.back()];
        if (negatives + positives < step_rows && i + 1 < tp.size()) continue;
        sizes.insert(sizes.end(), {negatives, positives});
        places.push_back(i);
    }

    std::deque<Pilot> pilots;
    for (Random random(0); pilots.size() < kPilots;) {
        Edges edges = draw_edges(random, sizes);
        const auto drawn = scenario.for_resample(totals_at(edges.back()));
        if (!drawn || !drawn->totals().has_both_classes()) return first_units(tp.size());
        pilots.emplace_back(std::move(edges), query_for(*drawn, rule));
    }
    // Other resamples stray further than the pilots, so these are also asked about nearby
    // stretches.
    const std::size_t steps = places.size() - 1;
    const auto margin = static_cast<std::size_t>(std::cbrt(rows * rows) / step_rows) + 1;
    const auto may_matter = [&](std::size_t from, std::size_t to) {
        const std::size_t up = std::min(margin, from), down = std::min(margin, steps - to);
        return std::any_of(pilots.begin(), pilots.end(), [&](const Pilot& pilot) {
            const auto admits = [&](std::size_t first, std::size_t last) {
                return pilot.bound.admits(pilot.edges[first], pilot.edges[last]);
            };
            return admits(from, to) || admits(from - up, to - up) || admits(from + down, to + down);
        });
    };

    std::vector<std::uint32_t> kept{0};
    for (std::size_t from = 0, to; from < steps; from = to) {
        if (to = from + 1; may_matter(from, to)) {
            while (kept.back() < places[to]) kept.push_back(kept.back() + 1);
            continue;
        }
        while (to < steps && !may_matter(from, to + 1)) ++to;
        to -= (to - from) / 4;  // leaves the bound some room
        kept.push_back(places[to]);
    }
    return kept;
}

}  // namespace costsweep
