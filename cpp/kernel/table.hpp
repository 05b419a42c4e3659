// A curve written out in full, one entry for each threshold.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "chunks.hpp"
#include "curve.hpp"
#include "threads.hpp"

namespace costsweep {

// Writes all curve.size() points to `table`.
template <class Count>
void tabulate(const Curve<Count>& curve, const Columns<Count>& table, std::size_t threads) {
    table.set(0, Point<Count>{});
    std::vector<std::size_t> starts{1};
    for (std::size_t stretch = 0; stretch < curve.stretches(); ++stretch) {
        starts.push_back(starts.back() + curve.points_in(stretch));
    }
    threads = useful_threads(threads, starts.back());
    parallel_for(curve.stretches(), threads, [&](std::size_t stretch, std::size_t) {
        std::size_t next = starts[stretch];
        curve.walk(stretch, [&](const Batch<Count>& batch) {
            std::copy_n(batch.thresholds + 1, batch.size, table.thresholds + next);
            std::copy_n(batch.tp + 1, batch.size, table.tp + next);
            std::copy_n(batch.fp + 1, batch.size, table.fp + next);
            if (table.saved) {
                std::copy_n(batch.saved + 1, batch.size, table.saved + next);
                std::copy_n(batch.spent + 1, batch.size, table.spent + next);
            }
            next += batch.size;
        });
    });
}

// Sets out[i] = value(table[i]) for every point.
template <class Count, class T, class Value>
void fill_column(const Columns<Count>& table, std::size_t size, T* out, std::size_t threads,
                 const Value& value) {
    threads = useful_threads(threads, size);
    parallel_for(count_chunks(size), threads, [&](std::size_t chunk, std::size_t) {
        // Local copies, which the stores cannot alias.
        const Columns<Count> points = table;
        const Value value_of = value;
        T* const column = out;
        const std::size_t end = std::min(size, (chunk + 1) * kChunkRows);
        for (std::size_t i = chunk * kChunkRows; i < end; ++i) column[i] = value_of(points[i]);
    });
}

// Walks a table that tabulate() wrote, which must outlive it.
template <class Count>
class TableCurve final : public Curve<Count> {
public:
    TableCurve(const Columns<Count>& table, std::size_t size) : table_(table), steps_(size - 1) {}

    std::size_t stretches() const override { return count_chunks(steps_); }
    std::size_t points_in(std::size_t stretch) const override {
        return std::min(kChunkRows, steps_ - stretch * kChunkRows);
    }
    bool has_row_costs() const override { return table_.saved != nullptr; }
    void walk(std::size_t stretch, const typename Curve<Count>::Visit& visit) const override {
        const std::size_t begin = stretch * kChunkRows, end = begin + points_in(stretch);
        for (std::size_t i = begin; i < end; i += kBatchPoints) {
            visit({table_.from(i), std::min(kBatchPoints, end - i)});
        }
    }

private:
    Columns<Count> table_;
    std::size_t steps_;
};

}  // namespace costsweep
