#include "kernel/geometry/quadrature.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>

#include "kernel/support/numbers.hpp"

namespace costsweep {
namespace {

constexpr std::size_t kOrder = 16, kNodes = kOrder + 1, kMostPanels = 200000;
constexpr double kPi = 3.141592653589793, kPanelError = 1e-12;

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

// A rule on [0, 1], and its gap to the rule on every other node. The ends are nodes, so a thin
// layer there cannot hide.
struct NestedRule {
    std::array<double, kNodes> nodes, weights, gaps;

    NestedRule() {
        for (std::size_t i = 0; i < kNodes; ++i) {
            nodes[i] = (1 - std::cos(angle(i, kOrder))) / 2;
            weights[i] = clenshaw_curtis_weight(i, kOrder);
            gaps[i] = weights[i] - (i % 2 ? 0 : clenshaw_curtis_weight(i / 2, kOrder / 2));
        }
    }
};
const NestedRule rule;

struct Panel {
    double start, width;
};

}  // namespace

// Each round halves all the unfinished panels, so that a slow integrand is called few times.
double integrate(std::vector<double> edges, const Integrand& integrand) {
    std::sort(edges.begin(), edges.end());
    std::vector<Panel> panels, unfinished;
    for (std::size_t i = 1; i < edges.size(); ++i) {
        panels.push_back({edges[i - 1], edges[i] - edges[i - 1]});
    }
    std::vector<double> values;
    double total = 0;
    while (!panels.empty() && !std::isnan(total)) {
        if (panels.size() > kMostPanels + edges.size()) {
            return kNaN;
        }
        values.resize(kNodes * panels.size());
        double* next = values.data();
        for (const auto [start, width] : panels) {
            for (const double node : rule.nodes) *next++ = std::min(start + width * node, 1.0);
        }
        integrand(values);

        unfinished.clear();
        const double* value = values.data();
        for (const auto [start, width] : panels) {
            // Measuring from the first value keeps the mean of a constant exact.
            const double first = *value;
            double rise = 0, gap = 0;
            for (std::size_t i = 0; i < kNodes; ++i, ++value) {
                rise += rule.weights[i] * (*value - first);
                gap += rule.gaps[i] * (*value - first);
            }
            if (std::abs(gap) * width > kPanelError) {
                unfinished.push_back({start, width / 2});
                unfinished.push_back({start + width / 2, width / 2});
            } else {
                total += (first + rise) * width;
            }
        }
        panels.swap(unfinished);
    }
    return total;
}

}  // namespace costsweep
