#include "kernel/bootstrap/drawn_sums.hpp"

#include <algorithm>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "kernel/support/compiler.hpp"
#include "kernel/support/simd.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

constexpr std::size_t kBlock = 256;
// Runs are made of stretches of kStretch cells. To join a run, a stretch needs this many terms with
// values, or this many without.
constexpr std::uint32_t kStretch = 32, kValuesOfAStretch = 10, kCountsOfAStretch = 4;
// With fewer than 256 draws of a cell, a block of these counts cannot overflow 32 bits.
constexpr double kMostInARun = 1 << 14;

// Sums term(i) in several lanes side by side, so that no addition waits for the one before.
template <class Sum, class Term>
Sum add_in_lanes(std::size_t size, Term term) {
    constexpr std::size_t kLanes = 16;
    Sum lanes[kLanes] = {};
    std::size_t i = 0;
    for (; i + kLanes <= size; i += kLanes) {
        for (std::size_t lane = 0; lane < kLanes; ++lane) lanes[lane] += term(i + lane);
    }
    for (; i < size; ++i) lanes[0] += term(i);
    return std::accumulate(lanes, lanes + kLanes, Sum{0});
}

}  // namespace

DrawnSums::DrawnSums(SumTerms terms, Indices flagged)
    : terms_(std::make_shared<SumTerms>(std::move(terms))), flagged_(std::move(flagged)) {
    check_stop();
    const Indices& units = terms_->units;
    if ((terms_->values && terms_->values->size() != units.size()) ||
        !std::is_sorted(flagged_.begin(), flagged_.end()) ||
        (!flagged_.empty() && flagged_.back() > units.size())) {
        throw std::invalid_argument("these thresholds do not belong to these rows");
    }
    const auto jumps = [](std::uint32_t a, std::uint32_t b) { return b != a + std::size_t{1}; };
    in_sequence_ =
        !units.empty() && std::adjacent_find(units.begin(), units.end(), jumps) == units.end();
    find_blocks();
}

void DrawnSums::find_blocks() {
    ends_in_block_.assign(terms_->units.size() / kBlock + 1, 0);
    for_each_index(flagged_.size(), [&](std::size_t i) { ++ends_in_block_[flagged_[i] / kBlock]; });
}

DrawnSums DrawnSums::at(const Indices& thresholds) const {
    DrawnSums some({}, {});
    some.terms_ = terms_;
    some.in_sequence_ = in_sequence_;
    some.flagged_.reserve(thresholds.size());
    for_each_index(thresholds.size(),
                   [&](std::size_t i) { some.flagged_.push_back(flagged_[thresholds[i]]); });
    some.find_blocks();
    return some;
}

DrawnSums DrawnSums::reduced(const Indices& thresholds, const Grouping& cells) const {
    const bool valued = terms_->values.has_value();
    SumTerms sparse;
    if (valued) sparse.values.emplace();
    Indices flagged, touched, full, in_stretch(cells.cells / kStretch + 1);
    const std::uint32_t enough = valued ? kValuesOfAStretch : kCountsOfAStretch;
    DrawnSums dense({}, {});
    auto sums = zeros_with_checks<double>(cells.cells);
    StepCounter steps;
    std::size_t next = 0;
    for (const std::uint32_t threshold : thresholds) {
        check_stop_at(flagged.size());
        touched.clear();
        for (; next < flagged_[threshold]; ++next) {
            check_stop_at(next);
            const std::uint32_t unit = terms_->units[next];
            const std::uint32_t cell =
                cells.represented_cell.empty() ? unit : cells.represented_cell[unit];
            if (cell == Grouping::kNone) continue;
            if (sums[cell] == 0) touched.push_back(cell);
            sums[cell] += terms_->value(next);
            const std::uint32_t stretch = cell / kStretch;
            if (stretch < cells.singles / kStretch && ++in_stretch[stretch] == enough)
                full.push_back(stretch);
        }
        std::sort(full.begin(), full.end());
        const auto position = static_cast<std::uint32_t>(flagged.size());
        for (std::size_t i = 0; i < full.size(); ++i) {
            steps.add(kStretch);
            const std::uint32_t first = full[i] * kStretch;
            if (i == 0 || full[i] != full[i - 1] + 1) dense.runs_.push_back({position, first, 0});
            dense.runs_.back().cells += kStretch;
            for (std::uint32_t cell = first; cell < first + kStretch; ++cell) {
                const double taken = valued ? sums[cell] : std::min(sums[cell], kMostInARun);
                if (valued) dense.run_values_.push_back(taken);
                if (!valued) dense.run_counts_.push_back(static_cast<std::int16_t>(taken));
                sums[cell] -= taken;
            }
        }
        full.clear();
        for (const std::uint32_t cell : touched) {
            steps.add();
            in_stretch[cell / kStretch] = 0;
            const double sum = std::exchange(sums[cell], 0);
            if (valued && sum != 0) sparse.values->push_back(sum);
            const auto repeats = valued ? std::size_t{sum != 0} : static_cast<std::size_t>(sum);
            for (std::size_t i = 0; i < repeats; ++i) sparse.units.push_back(cell);
        }
        flagged.push_back(static_cast<std::uint32_t>(sparse.units.size()));
    }
    DrawnSums result(std::move(sparse), std::move(flagged));
    result.runs_ = std::move(dense.runs_);
    result.run_values_ = std::move(dense.run_values_);
    result.run_counts_ = std::move(dense.run_counts_);
    return result;
}

template <class DrawCount, class Sum>
void DrawnSums::write(const DrawCount* draw_counts, Sum* sums) const {
    const std::uint32_t* const units = terms_->units.data();
    if (in_sequence_) {
        add_terms([first = draw_counts + units[0]](std::size_t i) { return first[i]; }, sums);
    } else {
        add_terms([=](std::size_t i) { return draw_counts[units[i]]; }, sums);
    }
    if (!runs_.empty()) vectorized([&] { add_runs(draw_counts, sums); });
}

// Summing a block and then looking the thresholds up in it has no branch to mispredict.
template <class DrawCountOf, class Sum>
void DrawnSums::add_terms(DrawCountOf draw_count_of, Sum* sums) const {
    const double* const values = terms_->values ? terms_->values->data() : nullptr;
    Sum above = 0, within[kBlock + 1];
    within[0] = 0;
    const std::uint32_t* next = flagged_.data();
    std::size_t begin = 0;
    const auto term = [&](std::size_t i) -> Sum {
        if constexpr (std::is_integral_v<Sum>) {
            return draw_count_of(begin + i);
        } else {
            return static_cast<double>(draw_count_of(begin + i)) * values[begin + i];
        }
    };
    for (const std::size_t count : ends_in_block_) {
        check_stop_at(begin);
        const std::size_t size = std::min(kBlock, terms_->units.size() - begin);
        Sum running = 0;
        if (count == 0 && !std::is_integral_v<Sum>) {  // no threshold needs the partial sums
            running = add_in_lanes<Sum>(size, term);
        } else if (count == 0) {
            COSTSWEEP_UNROLL(8)
            for (std::size_t i = 0; i < size; ++i) running += term(i);
        } else {
            COSTSWEEP_UNROLL(8)
            for (std::size_t i = 0; i < size; ++i) within[i + 1] = running += term(i);
        }
        COSTSWEEP_UNROLL(4)
        for (std::size_t i = 0; i < count; ++i) sums[i] = above + within[next[i] - begin];
        sums += count;
        next += count;
        begin += size;
        above += running;
    }
}

template <class DrawCount, class Sum>
void DrawnSums::add_runs(const DrawCount* draw_counts, Sum* sums) const {
    Sum above = 0;
    std::size_t start = 0;
    for (std::size_t run = 0; run < runs_.size(); start += runs_[run++].cells) {
        const DrawCount* const run_draws = draw_counts + runs_[run].first_cell;
        for (std::size_t begin = 0; begin < runs_[run].cells; begin += 2 * kBlock) {
            const std::size_t size =
                std::min(2 * kBlock, runs_[run].cells - begin) / kStretch * kStretch;
            const auto drawn = [=](std::size_t i) {
                return static_cast<std::int16_t>(run_draws[begin + i]);
            };
            if constexpr (std::is_integral_v<Sum>) {
                const std::int16_t* const counts = &run_counts_[start + begin];
                std::int32_t sum = 0;
                for (std::size_t i = 0; i < size; ++i) sum += drawn(i) * counts[i];
                above += sum;
            } else {
                const double* const values = &run_values_[start + begin];
                above +=
                    add_in_lanes<double>(size, [=](std::size_t i) { return drawn(i) * values[i]; });
            }
        }
        const std::size_t end = run + 1 < runs_.size() ? runs_[run + 1].threshold : flagged_.size();
        for (std::size_t i = runs_[run].threshold; i < end; ++i) sums[i] += above;
    }
}

template void DrawnSums::write(const std::uint8_t*, std::int64_t*) const;
template void DrawnSums::write(const std::uint8_t*, double*) const;
template void DrawnSums::write(const std::uint16_t*, std::int64_t*) const;
template void DrawnSums::write(const std::uint16_t*, double*) const;
template void DrawnSums::write(const std::int64_t*, std::int64_t*) const;
template void DrawnSums::write(const std::int64_t*, double*) const;

}  // namespace costsweep
