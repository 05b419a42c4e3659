#include "kernel/compare/standings.hpp"

#include <algorithm>
#include <utility>

#include "kernel/metrics/measures.hpp"

namespace costsweep {

void Standings::add(double value, const ConfusionCurve& curve, const Column& scores,
                    std::size_t rows) {
    CurveQuery query = evaluation_query(scenario_);
    query.hull = false;
    CurveAnswer answer = answer_in_full(curve, scenario_, query);
    Entry entry{value, answer.auc, {}, kNaN, scenario_.scaled(std::move(answer.feasible_hull))};
    if (answer.best) {
        entry.best = scenario_.operating_point(*answer.best);
        entry.next_lower = next_lower(scores, rows, answer.best->threshold);
    }
    entries_.push_back(std::move(entry));
}

std::optional<Envelope> Standings::envelope() const {
    const auto is_feasible = [](const Entry& entry) { return entry.best.has_value(); };
    if (!scenario_.totals().has_both_classes() ||
        std::none_of(entries_.begin(), entries_.end(), is_feasible)) {
        return std::nullopt;
    }
    std::vector<Hull> hulls;
    for (const Entry& entry : entries_) hulls.push_back(entry.feasible_hull);
    return Envelope(std::move(hulls), scenario_.has_whole_counts());
}

std::vector<double> Standings::regrets() const {
    const auto joint = envelope();
    if (!joint) {
        return std::vector(entries_.size(),
                           scenario_.totals().has_both_classes() ? kInfinity : kNaN);
    }
    // Hulls hold only counts, which do not say which rows were missed or what they cost.
    if (scenario_.has_row_costs()) return regrets_at_row_costs();
    return joint->regrets(scenario_.weight(), scenario_.distribution().support());
}

std::vector<double> Standings::regrets_at_row_costs() const {
    std::vector<double> costs;
    for (const Entry& entry : entries_) {
        costs.push_back(entry.best ? *entry.best->total_cost : kInfinity);
    }
    const double least = *std::min_element(costs.begin(), costs.end());
    const double tie = scenario_.objective(Criterion::cost).tolerance;
    for (double& cost : costs) {
        cost = cost - least > tie ? (cost - least) / sum_of(scenario_.error_cost()) : 0;
    }
    return costs;
}

std::vector<CheapestModels> Standings::cheapest() const {
    const auto joint = envelope();
    return joint ? joint->cheapest() : std::vector<CheapestModels>();
}

}  // namespace costsweep
