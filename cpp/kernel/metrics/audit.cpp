#include "kernel/metrics/audit.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

#include "kernel/support/simd.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

// Returns the probability that a sample of `drawn` out of `size` rows holds at most `observed` of
// the `marked` rows. The terms are relative to the one at `observed`, so they need no factorials.
// `observed` must be a possible count.
double hypergeometric_cdf(double observed, double drawn, double marked, double size) {
    const auto next_over_this = [=](double k) {
        return (marked - k) * (drawn - k) / ((k + 1) * (size - marked - drawn + k + 1));
    };
    const auto matters = [](double term, double sum) { return term > 1e-18 * sum && sum < 1e30; };
    double below = 1, above = 0, term = 1;
    for (double k = observed; k > std::max(0.0, drawn + marked - size) && matters(term, below);
         --k) {
        below += term /= next_over_this(k - 1);
    }
    term = 1;
    for (double k = observed; k < std::min(drawn, marked) && matters(term, above); ++k) {
        above += term *= next_over_this(k);
    }
    return below / (below + above);
}

// Returns the greatest number of marked rows for which drawing at most `observed` of them has a
// probability of at least `tail`.
std::int64_t most_marked(std::int64_t observed, std::int64_t drawn, std::int64_t size,
                         double tail) {
    std::int64_t plausible = observed, too_many = size - (drawn - observed) + 1;
    while (too_many - plausible > 1) {
        const std::int64_t middle = plausible + (too_many - plausible) / 2;
        const double chance =
            hypergeometric_cdf(static_cast<double>(observed), static_cast<double>(drawn),
                               static_cast<double>(middle), static_cast<double>(size));
        (chance >= tail ? plausible : too_many) = middle;
    }
    return plausible;
}

void bound_misses(const PartlyLabelled& rows, double tail, MissBounds& bounds) {
    const LabelCounts& audit = rows.audited;
    const std::int64_t drawn = audit.size(), size = drawn + rows.others.size();
    std::int64_t least = audit.positive + rows.others.positive;
    std::int64_t most = least + audit.unlabelled + rows.others.unlabelled;
    bounds.estimate = least == most ? static_cast<double>(least) : kNaN;
    if (drawn > 0 && least < most) {
        const std::int64_t low = size - most_marked(drawn - audit.positive, drawn, size, tail);
        const std::int64_t high = most_marked(drawn - audit.negative, drawn, size, tail);
        bounds.is_contradicted = low > most || high < least;
        bounds.is_sampled = !bounds.is_contradicted && (low > least || high < most);
        if (bounds.is_sampled) {
            least = std::max(least, low);
            most = std::min(most, high);
        }
        if (!bounds.is_contradicted && audit.unlabelled == 0) {
            const double scaled = static_cast<double>(size) * static_cast<double>(audit.positive) /
                                  static_cast<double>(drawn);
            bounds.estimate =
                std::clamp(scaled, static_cast<double>(least), static_cast<double>(most));
        }
    }
    bounds.least = static_cast<double>(least);
    bounds.most = static_cast<double>(most);
}

GroupSums& sums_of(std::size_t row, const MonitoredRows& rows, std::vector<GroupSums>& sums) {
    return sums.at(rows.groups ? static_cast<std::size_t>(rows.groups[row]) : 0);
}

void count_tile(const MonitoredRows& rows, std::size_t begin, std::size_t size,
                std::vector<GroupSums>& sums) {
    const std::uint8_t *const labels = rows.labels + begin, *const flagged = rows.flagged + begin;
    const std::uint8_t* const audited = rows.audited ? rows.audited + begin : flagged;
    TileOf<std::uint8_t> cells;
    for (std::size_t i = 0; i < size; ++i) {
        const int kind = (flagged[i] != 0) + ((flagged[i] | audited[i]) != 0);
        cells[i] = static_cast<std::uint8_t>(3 * kind + std::min<int>(labels[i], 2));
    }
    if (rows.groups) {
        for (std::size_t i = 0; i < size; ++i) ++sums_of(begin + i, rows, sums).counts[cells[i]];
        return;
    }
    // Most rows would increment the same counter in turn, so each count is a vector sum instead.
    for (std::uint8_t cell = 0; cell < 9; ++cell) {
        std::uint16_t count = 0;
        for (std::size_t i = 0; i < size; ++i) {
            count = static_cast<std::uint16_t>(count + (cells[i] == cell));
        }
        sums.at(0).counts[cell] += count;
    }
}

void price_tile(const MonitoredRows& rows, std::size_t begin, std::size_t size,
                std::vector<GroupSums>& sums) {
    TileOf<double> tp, fp, fn, tn;
    const auto read = [&](const Column& cost, TileOf<double>& to) {
        try_reading(cost, begin, cost.stride ? size : 1, -kInfinity, to.data());
        return
            [&to, mask = cost.stride ? ~std::size_t{0} : 0](std::size_t i) { return to[i & mask]; };
    };
    const auto tp_of = read(rows.costs->tp, tp), fp_of = read(rows.costs->fp, fp);
    const auto fn_of = read(rows.costs->fn, fn), tn_of = read(rows.costs->tn, tn);
    TileOf<std::uint16_t> alerts;
    std::size_t count = 0;
    for (std::size_t i = 0; i < size; ++i) {
        alerts[count] = static_cast<std::uint16_t>(i);
        count += rows.flagged[begin + i] != 0;
    }
    double least = 0, most = 0;
    for (std::size_t k = 0; k < count; ++k) {
        const std::size_t i = alerts[k];
        const double if_real = fn_of(i) - tp_of(i), if_not = tn_of(i) - fp_of(i);
        const double one = choose(rows.labels[begin + i] == kNegative, if_not, if_real);
        const double other = choose(rows.labels[begin + i] == kPositive, if_real, if_not);
        if (!std::isfinite(one + other)) throw BadValue();
        least += std::min(one, other);
        most += std::max(one, other);
        if (!rows.groups && k + 1 < count) continue;
        GroupSums& group = sums_of(begin + i, rows, sums);
        group.least_saving.add(std::exchange(least, 0));
        group.most_saving.add(std::exchange(most, 0));
    }
}

}  // namespace

bool read_labels_with_gaps(const Column& column, std::size_t rows, std::uint8_t* out) {
    return vectorized([=] {
        std::uint32_t seen = 0;
        TileOf<std::uint64_t> codes;  // as wide as the labels, or the loop is not vectorized
        for (std::size_t begin = 0; begin < rows; begin += kTileRows) {
            check_stop_at(begin);
            const std::size_t size = std::min(kTileRows, rows - begin);
            column.scan<double>(begin, size, [&](std::size_t i, double x) {
                codes[i] = 4 - 4 * std::uint64_t{x == 0} - 3 * std::uint64_t{x == 1} -
                           2 * std::uint64_t{x != x};
            });
            std::uint8_t* const to = out + begin;
            for (std::size_t i = 0; i < size; ++i) to[i] = static_cast<std::uint8_t>(codes[i]);
            for (std::size_t i = 0; i < size; ++i) seen |= to[i];
        }
        return seen < 4;
    });
}

std::vector<GroupSums> sum_groups(const MonitoredRows& rows) {
    std::vector<GroupSums> sums(rows.group_count);
    for (std::size_t begin = 0; begin < rows.size; begin += kTileRows) {
        check_stop_at(begin);
        const std::size_t size = std::min(kTileRows, rows.size - begin);
        vectorized([&] {
            count_tile(rows, begin, size, sums);
            if (rows.costs) price_tile(rows, begin, size, sums);
        });
    }
    return sums;
}

MissBounds bound_misses(const PartlyLabelled& rows, LimitValues limits, double tail) {
    MissBounds bounds{};
    bound_misses(rows, tail, bounds);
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
    bounds.broken_at_best = broken(rows.alerts.positive + rows.alerts.unlabelled, bounds.least);
    bounds.broken_at_worst = broken(rows.alerts.positive, bounds.most);
    return bounds;
}

}  // namespace costsweep
