// Rows divided into buckets, by range of scores or by group.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernel/input/targets.hpp"
#include "kernel/support/buffer.hpp"

namespace costsweep {

class Partition {
public:
    // Divides rows by score and class. Falling cuts make 2·cuts + 1 ranges: the scores above the
    // first cut, those equal to it, those between it and the second, and so on. A score that many
    // rows share can thus stand alone. Each range has a bucket for its negatives and then one for
    // its positives, so no label needs copying. `scores` is f32 or f64. Throws BadValue.
    static Partition by_score_range(const Targets& targets, const Column& scores,
                                    std::vector<double> cuts);

    // Divides rows by group. Each row's group must be a number below `groups`.
    static Partition by_group(const std::int64_t* group_of_row, std::size_t rows,
                              std::uint32_t groups);

    std::size_t rows() const { return bucket_of_row_.size(); }
    std::size_t bucket_of(std::size_t row) const { return bucket_of_row_.data()[row]; }
    const std::vector<std::size_t>& sizes() const { return sizes_; }

    // Copies each row's value, as it is, to its bucket's array. Rows keep their order. Rows whose
    // bucket's array is null are left out.
    void scatter(const Column& column, std::vector<char*> arrays) const;

    struct BucketTotals {
        std::vector<double> weight, error_cost, refunds;
    };
    // Returns the sums over each bucket's rows. Throws BadValue.
    BucketTotals totals(const Targets& targets) const;

private:
    Partition(std::size_t rows, std::size_t buckets) : bucket_of_row_(rows), sizes_(buckets) {}

    void assign(std::size_t row, std::int64_t bucket) {
        bucket_of_row_.data()[row] = static_cast<std::uint32_t>(bucket);
        ++sizes_[static_cast<std::size_t>(bucket)];
    }

    Buffer<std::uint32_t> bucket_of_row_;
    std::vector<std::size_t> sizes_;
};

}  // namespace costsweep
