// Scores as probabilities: how good they are, and the risks and savings that they stand for. Scores
// are f32 or f64. The functions throw BadValue for invalid input.
#pragma once

#include <cstddef>
#include <vector>

#include "kernel/input/targets.hpp"
#include "kernel/metrics/confusion_curve.hpp"

namespace costsweep {

// The weighted sums and the range of the scores, over the rows of positive weight.
struct ScoreSums {
    double squared_error, sum, least, greatest;
};

ScoreSums sum_scores(const Targets& targets, const Column& scores);

// Some of a curve's scores, falling, with the weight above the middle of each one's rows.
struct RankedScores {
    std::vector<double> scores, ranks;
    double total;
};

// Returns the first score and the last, the first whose rows reach each of some rising `ranks`, and
// the last that reaches each of some falling `cuts`. `scale` weighs the two classes.
RankedScores ranked_scores(const ConfusionCurve& curve, ByClass scale,
                           const std::vector<double>& ranks, const std::vector<double>& cuts);

// A map from scores to risks, in steps. A score takes the risk of the first step whose least score
// it reaches, or else that of the last step. If the steps are `joined`, the risk rises linearly
// from each step's least score to the risk of the step before.
class RiskSteps {
public:
    // The least scores must not rise.
    RiskSteps(std::vector<double> least_scores, std::vector<double> risks, bool joined);

    void write_risks(const Column& scores, std::size_t rows, double* out) const;

    // Writes the expected saving from flagging each row, at that row's costs.
    void write_savings(const Column& scores, const RowCosts& costs, std::size_t rows,
                       double* out) const;

private:
    void look_up(const Column& scores, std::size_t begin, std::size_t size, double* risks) const;

    std::vector<double> least_scores_;  // padded to a power of two, with minus infinity
    std::vector<double> risks_;
    struct Line {
        double start, width, rise;
    };
    std::vector<Line> lines_;  // by step, if they are joined
};

}  // namespace costsweep
