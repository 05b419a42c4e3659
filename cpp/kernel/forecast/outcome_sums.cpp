#include "kernel/forecast/outcome_sums.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "kernel/input/tile_rows.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

// Adds a unit to the moments, `count` times. Its sums start at index `first`, and others are 0.
template <std::size_t Size>
void add_unit(Moments& moments, const std::array<double, Size>& unit, std::size_t first,
              double count) {
    for (std::size_t i = 0; i < Size; ++i) {
        const double counted = count * unit[i];
        moments.sums[first + i] += counted;
        for (std::size_t j = 0; j < Size; ++j)
            moments.products[first + i][first + j] += counted * unit[j];
    }
}

std::size_t first_sum(int label) { return label == kPositive ? kClassSums : 0; }

// Calls visit(row) for each row whose count is not 0.
template <class Count, class Visit>
void for_each_counted(std::size_t rows, Count count, Visit visit) {
    TileOf<std::uint8_t> is_counted;
    for (std::size_t begin = 0; begin < rows; begin += kTileRows) {
        check_stop_at(begin);
        const std::size_t size = std::min(kTileRows, rows - begin);
        for (std::size_t i = 0; i < size; ++i) is_counted[i] = count(begin + i) != 0;
        for (const std::size_t i : TileRows(is_counted, size)) visit(begin + i);
    }
}

bool reaches(const Column& scores, std::size_t row, double threshold) {
    return (scores.type == Type::f32 ? scores.at<float>(row) : scores.at<double>(row)) >= threshold;
}

}  // namespace

OutcomeSums::OutcomeSums(const DealtRows& rows, std::vector<double> copies)
    : rows_(rows), copies_(std::move(copies)) {
    const ResolvedScenario& scenario = rows.scenario;
    const Totals& totals = scenario.totals();
    if (!scenario.has_currency()) {
        error_price_ = ByClass{scenario.t(), 1 - scenario.t()} / scenario.weight();
    } else if (const auto* fixed = std::get_if<FixedCosts>(&scenario.stated().costs)) {
        error_price_ = fixed->error_cost();
        base_price_ = ByClass{fixed->tn, fixed->tp};
    }
    const ByClass base = totals.base_cost + base_price_ * totals.weight;
    cost_scale_ = sum_of(totals.absolute_error_cost + error_price_ * totals.weight) +
                  std::abs(base[kNegative]) + std::abs(base[kPositive]);
    per_weight_ = 1 / sum_of(totals.weight);
    per_cost_ = 1 / cost_scale_;
    const auto include = [&](int label, const RowSums& sums, double share) {
        for (const std::size_t i : {kWeight, kErrorCost}) {
            double& greatest = greatest_[first_sum(label) + i];
            greatest = std::max(greatest, share * std::abs(sums[i]));
        }
    };
    for (const int label : {kNegative, kPositive}) {
        if (rows.are_alike()) include(label, scaled(label, 1, 0, 0, false), 1);
    }
    const bool holds_copies = !copies_.empty() && !rows.folds->are_divided();
    for_each_index(rows.positive.size(), [&](std::size_t row) {
        if (!copies_.empty() && copies_[row] == 0) return;
        include(rows.positive[row], of_row(row, false), holds_copies ? 1 / copies_[row] : 1);
    });
}

inline OutcomeSums::RowSums OutcomeSums::scaled(int label, double weight, double error_cost,
                                                double base_cost, bool is_flagged) const {
    const double error = (error_cost + weight * error_price_[label]) * per_cost_;
    const double share = weight * per_weight_, flag = is_flagged;
    return {share, flag * share, error, flag * error,
            (base_cost + weight * base_price_[label]) * per_cost_};
}

inline OutcomeSums::RowSums OutcomeSums::of_row(std::size_t row, bool is_flagged) const {
    const auto at = [=](const std::vector<double>& values, double otherwise) {
        return values.empty() ? otherwise : values[row];
    };
    return scaled(rows_.positive[row], at(rows_.weight, 1), at(rows_.error_cost, 0),
                  at(rows_.base_cost, 0), is_flagged);
}

SumsByClass OutcomeSums::sums_of(const Totals& totals, const Point<double>& flagged) const {
    const ByClass weight{flagged.fp, flagged.tp};
    const ByClass cost{flagged.fp_cost_incurred, flagged.fn_cost_avoided};
    SumsByClass sums;
    for (const int label : {kNegative, kPositive}) {
        RowSums own = scaled(label, totals.weight[label], totals.error_cost[label],
                             totals.base_cost[label], false);
        const RowSums alerts = scaled(label, weight[label], cost[label], 0, true);
        for (const std::size_t i : {kFlaggedWeight, kFlaggedErrorCost}) own[i] = alerts[i];
        std::copy(own.begin(), own.end(), &sums[first_sum(label)]);
    }
    return sums;
}

Moments OutcomeSums::moments(const ScoredRows& model, std::optional<std::size_t> fold,
                             const Point<double>& flagged) const {
    if (rows_.are_alike()) {
        const ByClass all = fold ? rows_.held.at(*fold).weight : rows_.scenario.totals().weight;
        const ByClass alerts{flagged.fp, flagged.tp};
        Moments moments;
        for (const int label : {kNegative, kPositive}) {
            const std::size_t first = first_sum(label);
            add_unit(moments, scaled(label, 1, 0, 0, true), first, alerts[label]);
            add_unit(moments, scaled(label, 1, 0, 0, false), first, all[label] - alerts[label]);
        }
        return moments;
    }
    const auto over = [&](auto count) {
        return rows_.folds->clusters().empty() ? of_rows(model, flagged.threshold, count)
                                               : of_clusters(model, flagged.threshold, count);
    };
    if (fold) return rows_.folds->with_counts(*fold, [&](auto held, auto) { return over(held); });
    const double* const copies = rows_.folds->are_divided() ? copies_.data() : nullptr;
    return over([=](std::size_t row) { return copies ? copies[row] : 1; });
}

template <class Count>
Moments OutcomeSums::of_rows(const ScoredRows& model, double threshold, Count count) const {
    // Within one class and decision, a row has only three values of its own.
    constexpr std::size_t kOwn[] = {kWeight, kErrorCost, kBaseCost};
    struct Sums {
        double values[3], products[3][3];
    } by_outcome[2][2] = {};
    const double *const weights = rows_.weight.empty() ? nullptr : rows_.weight.data(),
                        *const errors =
                            rows_.error_cost.empty() ? nullptr : rows_.error_cost.data(),
                        *const bases = rows_.base_cost.empty() ? nullptr : rows_.base_cost.data();
    for_each_counted(model.targets.size, count, [&](std::size_t row) {
        const int label = rows_.positive[row];
        const RowSums own = scaled(label, weights ? weights[row] : 1, errors ? errors[row] : 0,
                                   bases ? bases[row] : 0, false);
        Sums& sums = by_outcome[label][reaches(model.scores, row, threshold)];
        for (std::size_t i = 0; i < 3; ++i) {
            const double counted = static_cast<double>(count(row)) * own[kOwn[i]];
            sums.values[i] += counted;
            for (std::size_t j = 0; j <= i; ++j) sums.products[i][j] += counted * own[kOwn[j]];
        }
    });
    Moments moments;
    for (const int label : {kNegative, kPositive}) {
        for (const bool is_flagged : {false, true}) {
            const Sums& sums = by_outcome[label][is_flagged];
            // A flagged sum follows its total, and repeats it in a flagged row.
            const auto counts = [=](std::size_t sum) { return is_flagged || sum % 2 == 0; };
            for (std::size_t i = 0, first = first_sum(label); i < kClassSums; ++i) {
                if (counts(i)) moments.sums[first + i] += sums.values[i / 2];
                for (std::size_t j = 0; counts(i) && j < kClassSums; ++j) {
                    if (counts(j))
                        moments.products[first + i][first + j] +=
                            sums.products[std::max(i, j) / 2][std::min(i, j) / 2];
                }
            }
        }
    }
    return moments;
}

template <class Count>
Moments OutcomeSums::of_clusters(const ScoredRows& model, double threshold, Count count) const {
    // Each cluster that is met gets the next place in the list, counted from 1.
    auto places = zeros_with_checks<std::uint32_t>(rows_.folds->cluster_count());
    std::vector<SumsByClass> clusters;
    const auto sums_at = [&](std::size_t row, int label) {
        std::uint32_t& place = places[static_cast<std::size_t>(rows_.folds->clusters()[row])];
        if (place == 0) {
            append_with_checks(clusters, SumsByClass{});
            place = static_cast<std::uint32_t>(clusters.size());
        }
        return &clusters[place - 1][first_sum(label)];
    };
    for_each_counted(model.targets.size, count, [&](std::size_t row) {
        const RowSums own = of_row(row, !model.ruled && reaches(model.scores, row, threshold));
        double* const sums = sums_at(row, rows_.positive[row]);
        for (std::size_t i = 0; i < own.size(); ++i) sums[i] += own[i];
    });
    for_each_index(model.ruled ? model.ruled->increments.items().size() : 0, [&](std::size_t i) {
        const Increments::Item& item = model.ruled->increments.items()[i];
        if (item.score < threshold || count(item.row) == 0) return;
        const RowSums alert = scaled(item.positive, item.weight, item.error_cost, 0, true);
        double* const sums = sums_at(item.row, item.positive);
        for (const std::size_t k : {kFlaggedWeight, kFlaggedErrorCost}) sums[k] += alert[k];
    });
    Moments moments;
    for_each_index(clusters.size(), [&](std::size_t i) { add_unit(moments, clusters[i], 0, 1); });
    return moments;
}

}  // namespace costsweep
