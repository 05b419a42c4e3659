#include "kernel/geometry/envelope.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <tuple>
#include <utility>

namespace costsweep {
namespace {

using Vertex = Point<double>;

template <class Count>
Hull joint_hull(const std::vector<Hull>& hulls) {
    std::vector<Vertex> points;
    for (const Hull& hull : hulls) points.insert(points.end(), hull.begin(), hull.end());
    std::sort(points.begin(), points.end(), [](const Vertex& a, const Vertex& b) {
        return std::tie(a.fp, a.tp) < std::tie(b.fp, b.tp);
    });
    UpperHull<Count> joint;
    double highest = -kInfinity;
    for (std::size_t i = 0; i < points.size(); ++i) {
        // Flagging nobody stays even below another point, since it has the fewest alerts.
        const Vertex& point = points[i];
        const bool covered = i + 1 < points.size() && points[i + 1].fp == point.fp && point.tp > 0;
        if (covered || point.tp <= highest) continue;
        highest = point.tp;
        joint.add(point_cast<Count>(point));
    }
    return joint.vertices();
}

bool has_vertex(const Hull& hull, const Vertex& vertex) {
    const auto near = [](double x, double to) { return std::abs(x - to) <= kTolerance * to; };
    const auto before = [&](const Vertex& candidate) {
        return candidate.fp < vertex.fp && !near(candidate.fp, vertex.fp);
    };
    auto candidate = std::partition_point(hull.begin(), hull.end(), before);
    for (; candidate != hull.end() && near(candidate->fp, vertex.fp); ++candidate) {
        if (near(candidate->tp, vertex.tp)) return true;
    }
    return false;
}

}  // namespace

Envelope::Envelope(std::vector<Hull> hulls, bool whole_counts)
    : hulls_(std::move(hulls)),
      joint_(whole_counts ? joint_hull<std::int64_t>(hulls_) : joint_hull<double>(hulls_)) {}

std::vector<CheapestModels> Envelope::cheapest() const {
    std::vector<CheapestModels> ranges;
    for (const auto [ratios, vertex] : cheapest_by_ratio(joint_, {0, kInfinity})) {
        std::vector<std::size_t> models;
        for (std::size_t model = 0; model < hulls_.size(); ++model) {
            if (has_vertex(hulls_[model], joint_[vertex])) models.push_back(model);
        }
        if (!ranges.empty() && ranges.back().models == models) {
            ranges.back().ratios.high = ratios.high;
        } else {
            ranges.push_back({ratios, std::move(models)});
        }
    }
    return ranges;
}

std::vector<double> Envelope::regrets(ByClass weight, Slopes slopes) const {
    const CostCurve joint(joint_, weight);
    const std::vector<double> ends{slopes.low, slopes.high}, shared = joint.breakpoints();
    std::vector<double> regrets(hulls_.size(), kInfinity);
    for (std::size_t model = 0; model < hulls_.size(); ++model) {
        if (hulls_[model].empty()) continue;
        const CostCurve model_costs(hulls_[model], weight);
        double regret = 0;
        // Both costs are linear in t between their breakpoints.
        for (const auto& breakpoints : {ends, shared, model_costs.breakpoints()}) {
            for (const double breakpoint : breakpoints) {
                const double slope = std::clamp(breakpoint, slopes.low, slopes.high);
                regret = std::max(regret, model_costs.least_cost(slope) - joint.least_cost(slope));
            }
        }
        regrets[model] = regret > kTolerance ? regret : 0;
    }
    return regrets;
}

}  // namespace costsweep
