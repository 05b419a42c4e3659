#include "kernel/bootstrap/drawn_sums.hpp"

#include <algorithm>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "kernel/support/compiler.hpp"

namespace costsweep {
namespace {

constexpr std::size_t kBlock = 1024;

}  // namespace

DrawnSums::DrawnSums(std::vector<std::uint32_t> units, std::optional<std::vector<double>> values,
                     std::vector<std::uint32_t> flagged)
    : units_(std::move(units)), values_(std::move(values)), flagged_(std::move(flagged)) {
    if ((has_values() && values_->size() != units_.size()) ||
        !std::is_sorted(flagged_.begin(), flagged_.end()) ||
        (!flagged_.empty() && flagged_.back() > units_.size())) {
        throw std::invalid_argument("these thresholds do not belong to these rows");
    }
    const auto jumps = [](std::uint32_t a, std::uint32_t b) { return b != a + std::size_t{1}; };
    in_sequence_ =
        !units_.empty() && std::adjacent_find(units_.begin(), units_.end(), jumps) == units_.end();
    ends_in_block_.resize(units_.size() / kBlock + 1);
    for (const std::uint32_t end : flagged_) ++ends_in_block_[end / kBlock];
}

template <class Times, class Sum>
void DrawnSums::write(const Times* times, Sum* sums) const {
    if (in_sequence_) {
        add_up([first = times + units_[0]](std::size_t row) { return first[row]; }, sums);
    } else {
        add_up([=, units = units_.data()](std::size_t row) { return times[units[row]]; }, sums);
    }
}

template <class Times>
double DrawnSums::total(const Times* times) const {
    if (in_sequence_) {
        return add_all([first = times + units_[0]](std::size_t row) { return first[row]; });
    }
    return add_all([=, units = units_.data()](std::size_t row) { return times[units[row]]; });
}

// With several sums side by side, no addition waits for the one before.
template <class TimesOf>
double DrawnSums::add_all(TimesOf times_of) const {
    constexpr std::size_t kLanes = 8;
    const double* const values = values_->data();
    const auto term = [&](std::size_t i) { return static_cast<double>(times_of(i)) * values[i]; };
    double total = 0;
    for (std::size_t i = 0, rows = flagged_.back(); i < rows;) {
        const std::size_t end = std::min(rows, i + kBlock);
        double lanes[kLanes] = {};
        for (; i + kLanes <= end; i += kLanes) {
            for (std::size_t lane = 0; lane < kLanes; ++lane) lanes[lane] += term(i + lane);
        }
        for (; i < end; ++i) lanes[0] += term(i);
        total += std::accumulate(lanes, lanes + kLanes, 0.0);
    }
    return total;
}

// Summing a block and then looking the thresholds up in it has no branch to mispredict.
template <class TimesOf, class Sum>
void DrawnSums::add_up(TimesOf times_of, Sum* sums) const {
    Sum above = 0, within[kBlock + 1];
    within[0] = 0;
    const std::uint32_t* next = flagged_.data();
    std::size_t begin = 0;
    for (const std::size_t count : ends_in_block_) {
        const std::size_t size = std::min(kBlock, units_.size() - begin);
        Sum running = 0;
        if constexpr (std::is_integral_v<Sum>) {
            if (count == 0) {  // no threshold needs the partial sums
                COSTSWEEP_UNROLL(8)
                for (std::size_t i = 0; i < size; ++i) above += times_of(begin + i);
                begin += size;
                continue;
            }
        }
        COSTSWEEP_UNROLL(8)
        for (std::size_t i = 0; i < size; ++i) {
            if constexpr (std::is_integral_v<Sum>) {
                running += times_of(begin + i);
            } else {
                running += static_cast<double>(times_of(begin + i)) * (*values_)[begin + i];
            }
            within[i + 1] = running;
        }
        COSTSWEEP_UNROLL(4)
        for (std::size_t i = 0; i < count; ++i) sums[i] = above + within[next[i] - begin];
        sums += count;
        next += count;
        begin += size;
        above += running;
    }
}

template void DrawnSums::write(const std::uint8_t*, std::int64_t*) const;
template void DrawnSums::write(const std::uint8_t*, double*) const;
template void DrawnSums::write(const std::uint16_t*, std::int64_t*) const;
template void DrawnSums::write(const std::uint16_t*, double*) const;
template void DrawnSums::write(const std::int64_t*, std::int64_t*) const;
template void DrawnSums::write(const std::int64_t*, double*) const;
template double DrawnSums::total(const std::uint8_t*) const;
template double DrawnSums::total(const std::uint16_t*) const;
template double DrawnSums::total(const std::int64_t*) const;

}  // namespace costsweep
