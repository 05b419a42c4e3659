// Rows dealt at random into folds, several times over.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernel/bootstrap/random.hpp"
#include "kernel/input/targets.hpp"
#include "kernel/support/buffer.hpp"

namespace costsweep {

inline constexpr std::size_t kFoldsADeal = 5;

// Several deals of the same rows. Fold f belongs to deal f / kFoldsADeal, and its training rows are
// those in the other folds of that deal.
//
// Each fold gets the same share of each class, as nearly as it can. Clusters stay whole. Without
// clusters, whole weights count rows, so such a row is divided among the folds.
class Folds {
public:
    // `clusters` is null, or holds a number of 0 or more for each row. Throws BadValue.
    Folds(const Targets& targets, const std::int64_t* clusters, std::size_t deals,
          std::uint64_t seed);

    std::size_t rows() const { return rows_; }
    std::size_t count() const { return count_; }
    // Returns whether each class is in enough rows or clusters to give every fold one. If not,
    // nothing was dealt.
    bool are_dealt() const { return count_ > 0; }
    bool are_divided() const { return !copies_.empty(); }
    // Returns the cluster of each row, or nothing without clusters.
    const std::vector<std::int64_t>& clusters() const { return clusters_; }
    std::size_t cluster_count() const { return cluster_count_; }

    // Returns twice each row's fold within a deal, plus its label. Rows must not be divided.
    const std::uint8_t* slots(std::size_t deal) const { return slots_.data() + deal * rows_; }
    // Returns how many rows of each class a fold has, if there are no weights and no clusters.
    ByClass rows_in(std::size_t fold) const { return rows_in_.at(fold); }

    // Returns use(held, training). These give how often a row counts in the fold, and how often in
    // its training rows: a number of copies if rows are divided, and otherwise 0 or 1.
    template <class Use>
    auto with_counts(std::size_t fold, Use use) const {
        if (are_divided()) {
            const double *const all = copies_.data(), *const held = &held_copies_[fold * rows_];
            return use([=](std::size_t row) { return held[row]; },
                       [=](std::size_t row) { return all[row] - held[row]; });
        }
        const std::uint8_t* const slot = slots(fold / kFoldsADeal);
        const auto own = static_cast<std::uint8_t>(fold % kFoldsADeal);
        return use([=](std::size_t row) -> std::int64_t { return slot[row] / 2 == own; },
                   [=](std::size_t row) -> std::int64_t { return slot[row] / 2 != own; });
    }

private:
    struct Classes;

    void deal_rows(const Classes& classes, std::size_t deals, Random& random);
    void deal_copies(const Classes& classes, std::size_t deals, Random& random);
    void deal_clusters(const Classes& classes, std::size_t deals, Random& random);

    std::size_t rows_, count_ = 0, cluster_count_ = 0;
    std::vector<std::int64_t> clusters_;
    Buffer<std::uint8_t> slots_;
    std::vector<ByClass> rows_in_;
    std::vector<double> copies_, held_copies_;
};

}  // namespace costsweep
