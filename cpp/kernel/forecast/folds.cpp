#include "kernel/forecast/folds.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "kernel/support/simd.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

template <class T>
using ByFold = std::array<T, kFoldsADeal>;

template <class Items>
void shuffle(Items& items, Random& random) {
    for (std::size_t i = items.size(); i > 1; --i) {
        check_stop_at(i);
        std::swap(items[i - 1], items[random.below(static_cast<std::uint32_t>(i))]);
    }
}

// Gives each of a tile's rows a random fold, and adds the rows in each slot to `counts`.
void deal_tile(const std::uint8_t* positive, std::size_t size, Random& random, std::uint8_t* slots,
               std::array<std::size_t, 2 * kFoldsADeal>& counts) {
    TileOf<std::uint16_t> draws;
    for (std::size_t i = 0; i < size; i += 4) {
        const std::uint64_t bits = random.bits();
        for (std::size_t k = 0; k < 4; ++k)
            draws[i + k] = static_cast<std::uint16_t>(bits >> 16 * k);
    }
    vectorized([&, size, positive, slots] {
        TileOf<std::uint8_t> dealt;
        for (std::size_t i = 0; i < size; ++i) {
            const auto fold = static_cast<std::uint8_t>(draws[i] * unsigned{kFoldsADeal} >> 16);
            dealt[i] = static_cast<std::uint8_t>(2 * fold + positive[i]);
        }
        for (std::uint8_t slot = 0; slot < 2 * kFoldsADeal; ++slot) {
            std::uint16_t count = 0;
            for (std::size_t i = 0; i < size; ++i)
                count = static_cast<std::uint16_t>(count + (dealt[i] == slot));
            counts[slot] += count;
        }
        std::copy_n(dealt.data(), size, slots);
    });
}

// Divides a row's copies among the folds, with chances in proportion to the room that is left.
ByFold<double> divide(double copies, ByFold<double>& room, Random& random) {
    constexpr double kMostDrawnSingly = 16;
    ByFold<double> parts{};
    const auto take = [&](std::size_t fold, double count) {
        parts[fold] += count;
        room[fold] = std::max(room[fold] - count, 0.0);
        copies -= count;
    };
    const auto room_from = [&](std::size_t fold) {
        return std::accumulate(room.data() + fold, room.data() + kFoldsADeal, 0.0);
    };
    const bool are_many = copies > kMostDrawnSingly;
    for (std::size_t fold = 0; are_many && copies > 0; ++fold) {
        const auto left = static_cast<std::int64_t>(copies);
        const bool is_last = !(room_from(fold + 1) > 0);
        take(fold, static_cast<double>(
                       is_last ? left : draw_binomial(random, left, room[fold] / room_from(fold))));
    }
    while (copies > 0) {
        double place = random.fraction() * room_from(0);
        std::size_t fold = 0;
        for (std::size_t k = 0; k + 1 < kFoldsADeal; ++k) fold += (place -= room[k]) >= 0;
        take(fold, 1);
    }
    return parts;
}

}  // namespace

// Each row's label, and its weight if it has one. A row of weight 0 is absent.
struct Folds::Classes {
    Buffer<std::uint8_t> positive;
    std::vector<double> weights;

    bool is_present(std::size_t row) const { return weights.empty() || weights[row] != 0; }
    std::uint8_t label(std::size_t row) const { return positive.data()[row]; }
};

Folds::Folds(const Targets& targets, const std::int64_t* clusters, std::size_t deals,
             std::uint64_t seed)
    : rows_(targets.size) {
    if (rows_ > std::numeric_limits<std::uint32_t>::max()) return;
    Classes classes{Buffer<std::uint8_t>(rows_), {}};
    for (std::size_t begin = 0; begin < rows_; begin += kTileRows) {
        check_stop_at(begin);
        read_labels(targets.labels, begin, std::min(kTileRows, rows_ - begin),
                    classes.positive.data() + begin);
    }
    if (targets.weights) classes.weights = read_weights(targets);
    const std::vector<double>& weights = classes.weights;
    Random random(seed);
    if (clusters) {
        clusters_.assign(clusters, clusters + rows_);
        deal_clusters(classes, deals, random);
    } else if (std::any_of(weights.begin(), weights.end(), [](double x) { return x > 1; }) &&
               are_counts(weights)) {
        deal_copies(classes, deals, random);
    } else {
        deal_rows(classes, deals, random);
    }
}

// Each row draws its fold alone, which is quick. Then random rows move from the folds that have too
// many of their class, so every even deal is as likely as any other.
void Folds::deal_rows(const Classes& classes, std::size_t deals, Random& random) {
    slots_ = Buffer<std::uint8_t>(deals * rows_);
    for (std::size_t deal = 0; deal < deals; ++deal) {
        std::uint8_t* const slots = slots_.data() + deal * rows_;
        std::array<std::size_t, 2 * kFoldsADeal> counts{}, wanted{};
        for (std::size_t begin = 0; begin < rows_; begin += kTileRows) {
            check_stop_at(begin);
            deal_tile(classes.positive.data() + begin, std::min(kTileRows, rows_ - begin), random,
                      slots + begin, counts);
        }
        for_each_index(classes.weights.size(),
                       [&](std::size_t row) { counts[slots[row]] -= !classes.is_present(row); });
        std::size_t in_class[2] = {}, surplus = 0;
        for (std::size_t slot = 0; slot < counts.size(); ++slot) in_class[slot % 2] += counts[slot];
        if (std::min(in_class[kNegative], in_class[kPositive]) < kFoldsADeal) return;
        for (std::size_t slot = 0; slot < counts.size(); ++slot) {
            // The classes' odd rows go to opposite ends of the deal.
            const std::size_t place = slot % 2 ? slot / 2 : kFoldsADeal - 1 - slot / 2;
            wanted[slot] = (in_class[slot % 2] + place) / kFoldsADeal;
            surplus += counts[slot] - std::min(counts[slot], wanted[slot]);
        }
        for (StepCounter steps; surplus > 0; steps.add()) {
            const std::size_t row = random.below(static_cast<std::uint32_t>(rows_));
            std::uint8_t& slot = slots[row];
            if (counts[slot] <= wanted[slot] || !classes.is_present(row)) continue;
            --counts[slot];
            for (slot %= 2; counts[slot] >= wanted[slot];)
                slot = static_cast<std::uint8_t>(slot + 2);
            ++counts[slot];
            --surplus;
        }
        for (std::size_t slot = 0; slot < counts.size(); slot += 2) {
            rows_in_.push_back(
                ByClass{static_cast<double>(counts[slot]), static_cast<double>(counts[slot + 1])});
        }
    }
    count_ = deals * kFoldsADeal;
}

void Folds::deal_copies(const Classes& classes, std::size_t deals, Random& random) {
    double in_class[2] = {};
    for_each_index(rows_,
                   [&](std::size_t row) { in_class[classes.label(row)] += classes.weights[row]; });
    if (std::min(in_class[kNegative], in_class[kPositive]) < double{kFoldsADeal}) return;
    count_ = deals * kFoldsADeal;
    copies_ = classes.weights;
    held_copies_ = zeros_with_checks<double>(count_ * rows_);
    for (std::size_t first = 0; first < count_; first += kFoldsADeal) {
        ByFold<double> room[2];
        for (const int label : {kNegative, kPositive})
            room[label].fill(in_class[label] / double{kFoldsADeal});
        for_each_index(rows_, [&](std::size_t row) {
            const ByFold<double> parts = divide(copies_[row], room[classes.label(row)], random);
            for (std::size_t k = 0; k < kFoldsADeal; ++k)
                held_copies_[(first + k) * rows_ + row] = parts[k];
        });
    }
}

// Clusters are dealt in rounds, starting with those that have the most positives.
void Folds::deal_clusters(const Classes& classes, std::size_t deals, Random& random) {
    const auto [least, greatest] = std::minmax_element(clusters_.begin(), clusters_.end());
    if (rows_ == 0 || *least < 0 || static_cast<std::size_t>(*greatest) >= rows_)
        throw std::invalid_argument("clusters must be numbered from 0");
    const auto cluster_of = [&](std::size_t row) {
        return static_cast<std::size_t>(clusters_[row]);
    };
    using Counts = std::array<std::uint32_t, 2>;
    cluster_count_ = static_cast<std::size_t>(*greatest) + 1;
    auto counts = zeros_with_checks<Counts>(cluster_count_);
    for_each_index(rows_, [&](std::size_t row) {
        counts[cluster_of(row)][classes.label(row)] += classes.is_present(row);
    });
    std::vector<std::uint32_t> present;
    std::size_t in_class[2] = {};
    for_each_index(counts.size(), [&](std::size_t cluster) {
        const auto [negatives, positives] = counts[cluster];
        in_class[kNegative] += negatives > 0;
        in_class[kPositive] += positives > 0;
        if (negatives || positives)
            append_with_checks(present, static_cast<std::uint32_t>(cluster));
    });
    if (std::min(in_class[kNegative], in_class[kPositive]) < kFoldsADeal) return;
    count_ = deals * kFoldsADeal;
    slots_ = Buffer<std::uint8_t>(deals * rows_);
    auto fold_of = zeros_with_checks<std::uint8_t>(counts.size());
    for (std::size_t deal = 0; deal < deals; ++deal) {
        shuffle(present, random);
        stable_sort_with_checks(present.begin(), present.end(), [&](auto a, auto b) {
            return counts[a][kPositive] > counts[b][kPositive];
        });
        ByFold<std::uint8_t> round;
        std::iota(round.begin(), round.end(), std::uint8_t{0});
        for_each_index(present.size(), [&](std::size_t i) {
            if (i % kFoldsADeal == 0) shuffle(round, random);
            fold_of[present[i]] = round[i % kFoldsADeal];
        });
        for_each_index(rows_, [&, slots = slots_.data() + deal * rows_](std::size_t row) {
            slots[row] =
                static_cast<std::uint8_t>(2 * fold_of[cluster_of(row)] + classes.label(row));
        });
    }
}

}  // namespace costsweep
