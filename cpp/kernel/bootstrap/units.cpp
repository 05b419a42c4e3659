#include "kernel/bootstrap/units.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <stdexcept>

#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

constexpr std::int64_t kMostUnits = std::numeric_limits<std::uint32_t>::max();

std::size_t checked_size(const Targets& targets) {
    if (targets.size > kMostUnits) throw std::invalid_argument("too many rows to resample");
    return targets.size;
}

}  // namespace

SamplingUnits::SamplingUnits(const Targets& targets, const RowOrder& order)
    : unit_of_row_(zeros_with_checks<std::uint32_t>(checked_size(targets))) {
    present_.reserve(order.rows[kNegative].size() + order.rows[kPositive].size());
    for (const auto& rows : order.rows) {
        for (const std::size_t row : rows) {
            check_stop_at(present_.size());
            unit_of_row_.at(row) = static_cast<std::uint32_t>(present_.size());
            present_.push_back(static_cast<std::uint32_t>(row));
        }
    }
    draws_ = count_ = static_cast<std::uint32_t>(present_.size());
    if (targets.weights) weights_ = read_weights(targets);
    if (targets.weights && are_counts(weights_)) {
        for (const std::uint32_t row : present_) {
            check_stop_at(copies_.size());
            append_with_checks(copies_, static_cast<std::int64_t>(weights_[row]));
        }
        weights_ = {};
        draws_ = std::accumulate(copies_.begin(), copies_.end(), std::int64_t{0});
    }
    multinomial_ = {copies_.empty() ? count_ : 0, copies_};
}

SamplingUnits::SamplingUnits(const Targets& targets, const std::int64_t* clusters)
    : unit_of_row_(zeros_with_checks<std::uint32_t>(checked_size(targets))) {
    if (targets.weights) weights_ = read_weights(targets);
    for (std::uint32_t row = 0; row < rows(); ++row) {
        check_stop_at(row);
        if (weights_.empty() || weights_[row] != 0) append_with_checks(present_, row);
    }
    const auto [least, greatest] = std::minmax_element(clusters, clusters + rows());
    const std::int64_t first = *least;
    std::vector<std::uint32_t> up_to(static_cast<std::size_t>(*greatest - first) + 1);
    const auto slot = [&](std::uint32_t row) -> std::uint32_t& {
        return up_to.at(static_cast<std::size_t>(clusters[row] - first));
    };
    for_each_index(present_.size(), [&](std::size_t i) { slot(present_[i]) = 1; });
    std::partial_sum(up_to.begin(), up_to.end(), up_to.begin());
    for_each_index(present_.size(),
                   [&](std::size_t i) { unit_of_row_[present_[i]] = slot(present_[i]) - 1; });
    draws_ = count_ = up_to.back();
    multinomial_ = {count_, {}};
}

std::int64_t SamplingUnits::count_flagged(const Labels& decisions) const {
    std::vector<std::uint8_t> flagged(rows());
    for (std::size_t begin = 0; begin < rows(); begin += kTileRows) {
        read_labels(decisions, begin, std::min(kTileRows, rows() - begin), &flagged[begin]);
    }
    auto held = zeros_with_checks<std::int64_t>(count_);
    for_each_index(present_.size(), [&](std::size_t i) {
        const std::uint32_t row = present_[i];
        if (flagged[row]) held[of_row(row)] = copies_.empty() ? 1 : copies_[of_row(row)];
    });
    return std::accumulate(held.begin(), held.end(), std::int64_t{0});
}

}  // namespace costsweep
