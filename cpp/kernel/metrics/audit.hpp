// What is known of a policy's counts when only some rows have labels.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "kernel/geometry/limits.hpp"
#include "kernel/input/targets.hpp"

namespace costsweep {

struct Tally {
    std::int64_t negative, positive, unlabelled;

    std::int64_t size() const { return negative + positive + unlabelled; }
};

// The audited rows are a random sample of those that were not flagged. The others are not.
struct PartlyLabelled {
    Tally others, audited, alerts;
};

// From float64s that are 0, 1 or NaN, to the labels below. False if there is any other.
bool read_labels_with_gaps(const Column& column, std::size_t rows, std::uint8_t* out);

// Each label is kNegative, kPositive or 2 for none. `audited` and `groups` may be null.
struct WatchedRows {
    std::size_t size;
    const std::uint8_t *labels, *flagged, *audited;
    const std::int64_t* groups;
    std::size_t group_count;
    std::optional<RowCosts> costs;
};

struct GroupSums {
    std::array<std::int64_t, 9> counts{};  // in the order of PartlyLabelled
    CompensatedSum<double> least_saving, most_saving;
};

// Only an alert needs its costs, and only for a label that it may have. Throws BadValue.
std::vector<GroupSums> sum_groups(const WatchedRows& rows);

struct Known {
    // The misses. The estimate is NaN if nothing supports one.
    double estimate, least, most;
    // Whether the audit narrowed those ends, and whether the other labels contradict it.
    bool is_sampled, is_contradicted;
    // A bit for each of kLimits that is broken at the best end, and at the worst.
    unsigned broken_at_best, broken_at_worst;
};

// Each end of the misses is wrong with a chance of at most `tail`. A limit on a count is given as
// a share of the rows.
Known bound_misses(const PartlyLabelled& rows, LimitValues limits, double tail);

}  // namespace costsweep
