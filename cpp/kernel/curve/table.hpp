// A curve written out in full, one entry for each threshold.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "kernel/curve/curve.hpp"
#include "kernel/input/chunks.hpp"
#include "kernel/support/buffer.hpp"
#include "kernel/support/threads.hpp"

namespace costsweep {

// Writes all curve.size() points to `table`, whose type must hold their counts exactly.
template <class Count, class Out>
void tabulate(const Curve<Count>& curve, const CurveColumns<Out>& table, std::size_t threads) {
    table.set(0, Point<Out>{});
    std::vector<std::size_t> starts{1};
    for (std::size_t segment = 0; segment < curve.segments(); ++segment) {
        starts.push_back(starts.back() + curve.points_in(segment));
    }
    threads = useful_threads(threads, starts.back());
    parallel_for(curve.segments(), threads, [&](std::size_t segment, std::size_t) {
        std::size_t next = starts[segment];
        curve.walk(segment, [&](const Batch<Count>& batch) {
            std::copy_n(batch.thresholds + 1, batch.size, table.thresholds + next);
            const auto cast = [](Count count) { return static_cast<Out>(count); };
            std::transform(batch.tp + 1, batch.tp + 1 + batch.size, table.tp + next, cast);
            std::transform(batch.fp + 1, batch.fp + 1 + batch.size, table.fp + next, cast);
            if (table.fn_cost_avoided) {
                std::copy_n(batch.fn_cost_avoided + 1, batch.size, table.fn_cost_avoided + next);
                std::copy_n(batch.fp_cost_incurred + 1, batch.size, table.fp_cost_incurred + next);
            }
            next += batch.size;
        });
    });
}

// Fills `out` with the table's counts at each threshold that `out` already holds. Those thresholds
// must fall.
template <class Count>
void spread_over(const CurveColumns<Count>& table, std::size_t size, const CurveColumns<Count>& out,
                 std::size_t out_size) {
    for (std::size_t i = 0, last = 0; i < out_size; ++i) {
        while (last + 1 < size && table.thresholds[last + 1] >= out.thresholds[i]) ++last;
        Point<Count> point = table[last];
        point.threshold = out.thresholds[i];
        out.set(i, point);
    }
}

// The uninitialised storage of a table.
template <class Count>
class TableStorage {
public:
    TableStorage(std::size_t size, bool row_costs, bool may_fall = false)
        : size_(size),
          may_fall_(may_fall),
          counts_(2 * size),
          numbers_((row_costs ? 3 : 1) * size) {}

    std::size_t size() const { return size_; }
    CurveColumns<Count> columns() const {
        double* const costs = numbers_.size() > size_ ? numbers_.data() + size_ : nullptr;
        return {numbers_.data(),
                counts_.data(),
                counts_.data() + size_,
                costs,
                costs ? costs + size_ : nullptr,
                may_fall_};
    }

private:
    std::size_t size_;
    bool may_fall_;
    Buffer<Count> counts_;
    Buffer<double> numbers_;
};

// A curve that walks a table. `owner` keeps its columns alive, unless the caller does.
template <class Count>
class TableCurve final : public Curve<Count> {
public:
    TableCurve(const CurveColumns<Count>& table, std::size_t size,
               std::shared_ptr<const void> owner = nullptr)
        : table_(table), steps_(size - 1), owner_(std::move(owner)) {}

    const CurveColumns<Count>& columns() const { return table_; }

    std::size_t segments() const override { return count_chunks(steps_); }
    std::size_t points_in(std::size_t segment) const override {
        return std::min(kChunkRows, steps_ - segment * kChunkRows);
    }
    double highest_threshold(std::size_t segment) const override {
        return table_.thresholds[segment * kChunkRows + 1];
    }
    bool has_row_costs() const override { return table_.fn_cost_avoided != nullptr; }
    bool may_fall() const override { return table_.may_fall; }
    void walk(std::size_t segment, const typename Curve<Count>::Visit& visit) const override {
        const std::size_t begin = segment * kChunkRows, end = begin + points_in(segment);
        for (std::size_t i = begin; i < end; i += kBatchPoints) {
            visit({table_.from(i), std::min(kBatchPoints, end - i)});
        }
    }

private:
    CurveColumns<Count> table_;
    std::size_t steps_;
    std::shared_ptr<const void> owner_;
};

template <class Count>
std::shared_ptr<const Curve<Count>> points_of(const std::shared_ptr<TableStorage<Count>>& table) {
    return std::make_shared<TableCurve<Count>>(table->columns(), table->size(), table);
}

}  // namespace costsweep
