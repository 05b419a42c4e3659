#include "kernel/geometry/quadrature.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

constexpr std::size_t kOrder = kPanelNodes - 1;
constexpr double kPi = 3.141592653589793;

double angle(std::size_t node, std::size_t order) {
    return kPi * static_cast<double>(node) / static_cast<double>(order);
}

double clenshaw_curtis_weight(std::size_t node, std::size_t order) {
    double sum = 1;
    for (std::size_t degree = 2; degree <= order; degree += 2) {
        const auto k = static_cast<double>(degree);
        sum -= (degree == order ? 1 : 2) * std::cos(k * angle(node, order)) / (k * k - 1);
    }
    return sum / static_cast<double>(node % order ? order : 2 * order);
}

// The nodes and weights of a quadrature on [0, 1]. `gaps` holds each weight less that of the
// coarser quadrature on every other node, and so estimates the error.
struct NestedQuadrature {
    PanelValues nodes, weights, gaps;

    NestedQuadrature() {
        for (std::size_t i = 0; i < kPanelNodes; ++i) {
            nodes[i] = (1 - std::cos(angle(i, kOrder))) / 2;
            weights[i] = clenshaw_curtis_weight(i, kOrder);
            gaps[i] = weights[i] - (i % 2 ? 0 : clenshaw_curtis_weight(i / 2, kOrder / 2));
        }
    }
};
const NestedQuadrature kQuadrature;

struct Panel {
    double start, width;
};

}  // namespace

const PanelValues& panel_nodes() { return kQuadrature.nodes; }

double integrate(std::vector<double> edges, const Integrand& integrand) {
    std::sort(edges.begin(), edges.end());
    std::vector<Panel> panels;
    panels.reserve(4 * edges.size());
    for (std::size_t i = 1; i < edges.size(); ++i) {
        if (edges[i] > edges[i - 1]) panels.push_back({edges[i - 1], edges[i] - edges[i - 1]});
    }
    double total = 0;
    for (std::size_t next = 0; next < panels.size(); ++next) {
        check_stop_at(next);
        const auto [start, width] = panels[next];
        PanelValues values;
        for (std::size_t i = 0; i < kPanelNodes; ++i) {
            values[i] = std::min(start + width * kQuadrature.nodes[i], 1.0);
        }
        integrand(values);
        // Measuring from the first value keeps the mean of a constant exact.
        double rise = 0, gap = 0;
        for (std::size_t i = 0; i < kPanelNodes; ++i) {
            rise += kQuadrature.weights[i] * (values[i] - values[0]);
            gap += kQuadrature.gaps[i] * (values[i] - values[0]);
        }
        if (std::isnan(gap) || panels.size() - next > kMostPanels + edges.size()) {
            throw NoConvergence();
        }
        if (std::abs(gap) * width > kPanelError) {
            panels.insert(panels.end(), {{start, width / 2}, {start + width / 2, width / 2}});
        } else {
            total += (values[0] + rise) * width;
        }
    }
    return total;
}

}  // namespace costsweep
