#include "kernel/metrics/risks.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <stdexcept>
#include <utility>

#include "kernel/support/simd.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

constexpr double kAnyNumber = std::numeric_limits<double>::lowest();

}  // namespace

ScoreSums sum_scores(const Targets& targets, const Column& scores) {
    // Lanes do not wait for each other, and each adds few enough terms to need no compensation.
    constexpr std::size_t kLanes = 8;
    using Lanes = std::array<double, kLanes>;
    CompensatedSum<ByClass> sums;
    Lanes least, greatest;
    least.fill(kInfinity);
    greatest.fill(-kInfinity);
    Tile tile;
    tile.positive.fill(0);
    tile.weight.fill(1);
    TileOf<double> values{};
    for (std::size_t begin = 0; begin < targets.size; begin += kTileRows) {
        check_stop_at(begin);
        const std::size_t size = std::min(kTileRows, targets.size - begin);
        tile.read({targets.size, targets.labels, targets.weights, {}}, begin, size);
        read_numbers(scores, begin, size, kAnyNumber, values.data());
        std::fill(tile.weight.begin() + size, tile.weight.end(), 0);
        Lanes squares{}, plain{};
        vectorized([&] {
            for (std::size_t row = 0; row < kTileRows; row += kLanes) {
                for (std::size_t i = 0; i < kLanes; ++i) {
                    const double weight = tile.weight[row + i], score = values[row + i];
                    const double error = score - tile.positive[row + i];
                    squares[i] += weight * error * error;
                    plain[i] += weight * score;
                    least[i] = std::min(least[i], choose(weight > 0, score, kInfinity));
                    greatest[i] = std::max(greatest[i], choose(weight > 0, score, -kInfinity));
                }
            }
        });
        for (std::size_t i = 0; i < kLanes; ++i) sums.add(ByClass{squares[i], plain[i]});
    }
    return {sums.value()[0], sums.value()[1], *std::min_element(least.begin(), least.end()),
            *std::max_element(greatest.begin(), greatest.end())};
}

RankedScores ranked_scores(const ConfusionCurve& curve, ByClass scale,
                           const std::vector<double>& ranks, const std::vector<double>& cuts) {
    RankedScores found{};
    double last_score = kInfinity, last_rank = 0;
    const auto keep_last = [&] {
        if (last_score == kInfinity || (!found.scores.empty() && found.scores.back() == last_score))
            return;
        found.scores.push_back(last_score);
        found.ranks.push_back(last_rank);
    };
    auto rank = ranks.begin(), cut = cuts.begin();
    const auto visit = [&](const auto& batch) {
        const auto through = [&](std::size_t i) {
            return static_cast<double>(batch.tp[i]) * scale[kPositive] +
                   static_cast<double>(batch.fp[i]) * scale[kNegative];
        };
        const auto passes_rank = [&](std::size_t i) {
            return rank != ranks.end() && *rank <= through(i);
        };
        const auto passes_cut = [&](std::size_t i) {
            return cut != cuts.end() && *cut > batch.thresholds[i];
        };
        const bool is_needed =
            found.scores.empty() || passes_rank(batch.size) || passes_cut(batch.size);
        for (std::size_t i = is_needed ? 1 : batch.size; i <= batch.size; ++i) {
            for (; passes_cut(i); ++cut) keep_last();
            // A batch's own counts before its first point may be rounded differently.
            last_rank = (through(i) + (i > 1 ? through(i - 1) : found.total)) / 2;
            last_score = batch.thresholds[i];
            if (found.scores.empty()) keep_last();
            for (; passes_rank(i); ++rank) keep_last();
        }
        found.total = through(batch.size);
    };
    std::visit(
        [&](const auto& points) {
            for (std::size_t segment = 0; segment < points->segments(); ++segment) {
                check_stop();
                points->walk(segment, visit);
            }
        },
        curve.points());
    keep_last();
    return found;
}

RiskSteps::RiskSteps(std::vector<double> least_scores, std::vector<double> risks, bool joined)
    : least_scores_(std::move(least_scores)), risks_(std::move(risks)) {
    if (risks_.empty() || risks_.size() != least_scores_.size()) {
        throw std::invalid_argument("each step needs a least score and a risk");
    }
    for (std::size_t i = 0; joined && i < risks_.size(); ++i) {
        const double width = i ? least_scores_[i - 1] - least_scores_[i] : 0;
        lines_.push_back(width > 0 ? Line{least_scores_[i], width, risks_[i - 1] - risks_[i]}
                                   : Line{kInfinity, 1, 0});
    }
    least_scores_.pop_back();
    least_scores_.resize(std::size_t{1} << bit_width(least_scores_.size()), -kInfinity);
}

// Writes a tile's risks. The binary search has no branches, and takes each step for the whole tile,
// so that loads overlap.
void RiskSteps::look_up(const Column& scores, std::size_t begin, std::size_t size,
                        double* risks) const {
    TileOf<double> values;
    read_numbers(scores, begin, size, kAnyNumber, values.data());
    TileOf<std::size_t> steps;
    std::fill_n(steps.data(), size, 0);
    const double* const least = least_scores_.data();
    for (std::size_t half = least_scores_.size() / 2; half > 0; half /= 2) {
        COSTSWEEP_UNROLL(4)
        for (std::size_t i = 0; i < size; ++i) {
            steps[i] += half & -std::size_t{values[i] < least[steps[i] + half - 1]};
        }
    }
    for (std::size_t i = 0; i < size; ++i) risks[i] = risks_[steps[i]];
    for (std::size_t i = 0; i < size && !lines_.empty(); ++i) {
        const Line& line = lines_[steps[i]];
        risks[i] += line.rise * (std::max(values[i] - line.start, 0.0) / line.width);
    }
}

void RiskSteps::write_risks(const Column& scores, std::size_t rows, double* out) const {
    for (std::size_t begin = 0; begin < rows; begin += kTileRows) {
        check_stop_at(begin);
        look_up(scores, begin, std::min(kTileRows, rows - begin), out + begin);
    }
}

void RiskSteps::write_savings(const Column& scores, const RowCosts& costs, std::size_t rows,
                              double* out) const {
    TileOf<double> risks, tp, fp, fn, tn;
    for (std::size_t begin = 0; begin < rows; begin += kTileRows) {
        check_stop_at(begin);
        const std::size_t size = std::min(kTileRows, rows - begin);
        const auto read = [&](const Column& cost, TileOf<double>& to) {
            if (cost.stride || begin == 0) read_numbers(cost, begin, size, kAnyNumber, to.data());
        };
        read(costs.tp, tp);
        read(costs.fp, fp);
        read(costs.fn, fn);
        read(costs.tn, tn);
        look_up(scores, begin, size, risks.data());
        for (std::size_t i = 0; i < size; ++i) {
            out[begin + i] = risks[i] * (fn[i] - tp[i]) - (1 - risks[i]) * (fp[i] - tn[i]);
        }
    }
}

}  // namespace costsweep
