// Bounds on a policy's counts when only some rows have labels.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "kernel/geometry/limits.hpp"
#include "kernel/input/targets.hpp"

namespace costsweep {

struct LabelCounts {
    std::int64_t negative, positive, unlabelled;

    std::int64_t size() const { return negative + positive + unlabelled; }
};

// The label counts of the alerts and of the unflagged rows. `audited` is a random sample of the
// unflagged rows, and `others` is the rest, whose labels are not a random sample.
struct PartlyLabelled {
    LabelCounts others, audited, alerts;
};

// Converts float64 labels of 0, 1 and NaN to the codes of MonitoredRows. Returns false if there is
// any other value.
bool read_labels_with_gaps(const Column& column, std::size_t rows, std::uint8_t* out);

// The rows on which a policy is monitored. Each label is kNegative, kPositive or 2 for none.
// `audited` and `groups` may be null.
struct MonitoredRows {
    std::size_t size;
    const std::uint8_t *labels, *flagged, *audited;
    const std::int64_t* groups;
    std::size_t group_count;
    std::optional<RowCosts> costs;
};

// One group's label counts, and the bounds on what its alerts saved.
struct GroupSums {
    std::array<std::int64_t, 9> counts{};  // in the order of PartlyLabelled
    CompensatedSum<double> least_saving, most_saving;
};

// Returns the sums of each group. Only an alert's costs need be valid, and only for the labels that
// it may have. Throws BadValue.
std::vector<GroupSums> sum_groups(const MonitoredRows& rows);

// The bounds on a policy's misses, and the limits that are broken at each bound.
struct MissBounds {
    // The number of misses. The estimate is NaN if the labels do not support one.
    double estimate, least, most;
    // Whether the audit narrowed the bounds, and whether the other labels contradict the audit.
    bool is_sampled, is_contradicted;
    // A bit for each of kLimits that is broken in the best case, and in the worst.
    unsigned broken_at_best, broken_at_worst;
};

// Bounds the misses and tests the limits. Each bound is wrong with a probability of at most `tail`.
// A limit on a count is given as a share of the rows.
MissBounds bound_misses(const PartlyLabelled& rows, LimitValues limits, double tail);

}  // namespace costsweep
