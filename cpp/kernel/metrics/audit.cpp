#include "kernel/metrics/audit.hpp"

#include <algorithm>
#include <cstddef>

namespace costsweep {
namespace {

// The chance that `drawn` of `size` rows hold at most `found` of their `marked` ones. The terms are
// relative to the one at `found`, which must be possible, and so need no factorials.
double hypergeometric_cdf(double found, double drawn, double marked, double size) {
    const auto next_over_this = [=](double k) {
        return (marked - k) * (drawn - k) / ((k + 1) * (size - marked - drawn + k + 1));
    };
    const auto matters = [](double term, double sum) { return term > 1e-18 * sum && sum < 1e30; };
    double below = 1, above = 0, term = 1;
    for (double k = found; k > std::max(0.0, drawn + marked - size) && matters(term, below); --k) {
        below += term /= next_over_this(k - 1);
    }
    term = 1;
    for (double k = found; k < std::min(drawn, marked) && matters(term, above); ++k) {
        above += term *= next_over_this(k);
    }
    return below / (below + above);
}

// The most marked rows at which finding so few is not rarer than `tail`.
std::int64_t most_marked(std::int64_t found, std::int64_t drawn, std::int64_t size, double tail) {
    std::int64_t plausible = found, too_many = size - (drawn - found) + 1;
    while (too_many - plausible > 1) {
        const std::int64_t middle = plausible + (too_many - plausible) / 2;
        const double chance =
            hypergeometric_cdf(static_cast<double>(found), static_cast<double>(drawn),
                               static_cast<double>(middle), static_cast<double>(size));
        (chance >= tail ? plausible : too_many) = middle;
    }
    return plausible;
}

void bound_misses(const PartlyLabelled& rows, double tail, Known& known) {
    const Tally& audit = rows.audited;
    const std::int64_t drawn = audit.size(), size = drawn + rows.others.size();
    std::int64_t least = audit.positive + rows.others.positive;
    std::int64_t most = least + audit.unlabelled + rows.others.unlabelled;
    known.estimate = least == most ? static_cast<double>(least) : kNaN;
    if (drawn > 0 && least < most) {
        const std::int64_t low = size - most_marked(drawn - audit.positive, drawn, size, tail);
        const std::int64_t high = most_marked(drawn - audit.negative, drawn, size, tail);
        known.is_contradicted = low > most || high < least;
        known.is_sampled = !known.is_contradicted && (low > least || high < most);
        if (known.is_sampled) {
            least = std::max(least, low);
            most = std::min(most, high);
        }
        if (!known.is_contradicted && audit.unlabelled == 0) {
            const double scaled = static_cast<double>(size) * static_cast<double>(audit.positive) /
                                  static_cast<double>(drawn);
            known.estimate =
                std::clamp(scaled, static_cast<double>(least), static_cast<double>(most));
        }
    }
    known.least = static_cast<double>(least);
    known.most = static_cast<double>(most);
}

}  // namespace

Known what_is_known(const PartlyLabelled& rows, LimitValues limits, double tail) {
    Known known{};
    bound_misses(rows, tail, known);
    const auto alerts = static_cast<double>(rows.alerts.size());
    const double size = alerts + static_cast<double>(rows.audited.size() + rows.others.size());
    for (std::size_t i = 0; i < limits.size(); ++i) {
        if (kLimits[i].kind == Limit::greatest_count) limits[i] *= size;
    }
    // Every limit is easier with more true alerts and with fewer misses.
    const auto broken = [&](std::int64_t true_alerts, double misses) {
        const auto tp = static_cast<double>(true_alerts);
        const Classes classes{ByClass{size - tp - misses, tp + misses}, ByClass{1, 1}};
        return Limits(limits, classes, kInfinity).violated(tp, alerts - tp);
    };
    known.broken_at_best = broken(rows.alerts.positive + rows.alerts.unlabelled, known.least);
    known.broken_at_worst = broken(rows.alerts.positive, known.most);
    return known;
}

}  // namespace costsweep
