#include "kernel/rules/ranked_queue.hpp"

#include <algorithm>
#include <utility>

#include "kernel/input/tile_rows.hpp"
#include "kernel/rules/time_order.hpp"
#include "kernel/sort/bands.hpp"
#include "kernel/sort/sort_rows.hpp"
#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

struct Candidate {
    double score, weight;
    std::size_t row, period;
};
using Candidates = std::vector<Candidate>;

// One period's weight at higher scores, and the weight tied at the current score, which asks for
// the rest of the budget.
struct Queue {
    CompensatedSum<double> above, tied;

    double share(double alerts) const {
        const double left = alerts - above.value(), rounding = kTolerance * alerts;
        return left <= rounding ? 0 : left >= tied.value() - rounding ? 1 : left / tied.value();
    }
};

class RankedQueue final : public AlertRule {
public:
    RankedQueue(const Targets& targets, Budget budget, ByClass scale, std::optional<Column> times)
        : AlertRule(targets, std::move(budget)), scale_(scale), times_(times) {
        std::vector<CompensatedSum<double>> weights(budget_->alerts.size());
        for_each_weighted_tile([&](std::size_t begin, const Tile& tile) {
            for (std::size_t i = 0; i < tile.size; ++i) {
                const std::size_t period = period_of(begin + i);
                if (period >= weights.size()) throw BadValue();
                // A period that has filled its budget needs no more counting.
                if (weights[period].value() <= alerts(period)) weights[period].add(tile.weight[i]);
            }
        });
        CompensatedSum<double> capacity;
        for (std::size_t period = 0; period < weights.size(); ++period) {
            capacity.add(std::min(weights[period].value(), alerts(period)));
        }
        capacity_ = capacity.value();
    }

    bool has_whole_alerts() const override { return times_ && !targets_.weights && !is_scaled(); }

    Increments increments(const Column& scores) const override {
        if (targets_.size == 0) return Increments(targets_.costs.has_value());
        return serve(scores.type == Type::f32 ? find_candidates<float>(scores)
                                              : find_candidates<double>(scores));
    }

private:
    double places_for(std::size_t row) const override {
        return targets_.weight_of(row) * (is_scaled() ? scale_[targets_.is_positive(row)] : 1);
    }
    std::size_t period_of(std::size_t row) const { return budget_->period_of(row); }
    double alerts(std::size_t period) const { return budget_->alerts[period]; }
    bool is_scaled() const { return scale_[kNegative] != 1 || scale_[kPositive] != 1; }

    // Calls visit(begin, tile) for each tile, with its weights filled in and scaled. The tile's
    // labels may be left unread.
    template <class Visit>
    void for_each_weighted_tile(Visit visit) const {
        const Targets rows{targets_.size, targets_.labels, targets_.weights, {}};
        const double scales[] = {scale_[kNegative], scale_[kPositive]};
        const bool scaled = is_scaled();
        Tile tile;
        tile.weight.fill(1);
        for (std::size_t begin = 0; begin < rows.size; begin += kTileRows) {
            check_stop_at(begin);
            tile.size = std::min(kTileRows, rows.size - begin);
            if (scaled || rows.weights) tile.read(rows, begin, tile.size);
            for (std::size_t i = 0; scaled && i < tile.size; ++i) {
                tile.weight[i] = (rows.weights ? tile.weight[i] : 1) * scales[tile.positive[i]];
            }
            visit(begin, tile);
        }
    }

    // Returns the rows that may be served. A histogram of each period's scores finds the cell in
    // which its budget runs out. Only the rows down to that cell need be sorted.
    template <class Score>
    Candidates find_candidates(const Column& scores) const {
        constexpr std::size_t kRowsPerCell = 16;
        const std::size_t rows = targets_.size, periods = budget_->alerts.size();
        const Bands<Score> bands(scores, rows);
        const int shift = bit_width((bands.size() - 1) / (rows / periods / kRowsPerCell + 2));
        const std::size_t cells = ((bands.size() - 1) >> shift) + 1;

        const Buffer<BandIndex> band_of_row(rows);
        std::vector<double> weight_in(periods * cells);
        for_each_weighted_tile([&](std::size_t begin, const Tile& tile) {
            BandIndex* const band = band_of_row.data() + begin;
            PerBand unused{};
            if (!vectorized([&] { return bands.locate(scores, begin, tile.size, band, unused); })) {
                throw BadValue();
            }
            for (std::size_t i = 0; i < tile.size; ++i) {
                weight_in[period_of(begin + i) * cells + (band[i] >> shift)] += tile.weight[i];
            }
        });
        std::vector<BandIndex> last_cell(periods);
        for (std::size_t period = 0; period < periods; ++period) {
            constexpr double kRoundedUp = 1 + 1e-6;  // covers a plain sum of 2^32 terms
            double left = alerts(period) * kRoundedUp;
            BandIndex& cell = last_cell[period];
            while (cell + 1u < cells && (left -= weight_in[period * cells + cell]) > 0) ++cell;
        }

        Candidates candidates;
        for_each_weighted_tile([&](std::size_t begin, const Tile& tile) {
            TileOf<std::uint8_t> may_be_served;
            for (std::size_t i = 0; i < tile.size; ++i) {
                may_be_served[i] =
                    band_of_row.data()[begin + i] >> shift <= last_cell[period_of(begin + i)];
            }
            for (const std::size_t i : TileRows(may_be_served, tile.size)) {
                if (tile.weight[i] == 0) continue;
                append_with_checks(candidates, {scores.at<Score>(begin + i), tile.weight[i],
                                                begin + i, period_of(begin + i)});
            }
        });
        return candidates;
    }

    // Serves all the periods together, by falling score.
    Increments serve(Candidates candidates) const {
        Increments served(targets_.costs.has_value());
        if (candidates.empty()) return served;
        if (times_) put_in_time_order(candidates);
        const Column scores{reinterpret_cast<const char*>(&candidates[0].score), sizeof(Candidate),
                            Type::f64};
        const RowOrder order = order_rows({candidates.size(), {kZeros, 1, 0}, {}, {}}, scores, 1);
        auto shares = zeros_with_checks<double>(candidates.size());
        std::vector<Queue> queues(budget_->alerts.size());
        const auto queue_of = [&](std::size_t i) -> Queue& { return queues[candidates[i].period]; };
        StepCounter steps;
        const auto serve_tie = [&](const std::size_t* first, const std::size_t* last) {
            const auto for_each_tied = [&](auto visit) {
                for (auto i = first; i != last; ++i) {
                    steps.add();
                    visit(*i);
                }
            };
            for_each_tied([&](std::size_t i) { queue_of(i).tied.add(candidates[i].weight); });
            for_each_tied([&](std::size_t i) {
                shares[i] = queue_of(i).share(alerts(candidates[i].period));
            });
            for_each_tied(
                [&](std::size_t i) { queue_of(i).above.add(std::exchange(queue_of(i).tied, {})); });
        };
        const std::int64_t* const ends = order.table.columns().fp;
        const std::size_t* next = order.rows[kNegative].data();
        for (std::size_t i = 1; i < order.table.size(); ++i) {
            const std::size_t* const end = order.rows[kNegative].data() + ends[i];
            for (const auto each = times_ ? 1 : end - next; next != end; next += each) {
                serve_tie(next, next + each);
            }
        }
        for (std::size_t i = 0; i < shares.size(); ++i) {
            check_stop_at(i);
            if (shares[i] == 0) continue;
            const std::size_t row = candidates[i].row;
            served.add(targets_, row, candidates[i].score, shares[i], targets_.is_positive(row));
        }
        return served;
    }

    void put_in_time_order(Candidates& candidates) const {
        const auto earlier = [&](const Candidate& a, const Candidate& b) {
            return with_time_type(*times_, [&](auto zero) {
                return times_->at<decltype(zero)>(a.row) < times_->at<decltype(zero)>(b.row);
            });
        };
        if (std::is_sorted(candidates.begin(), candidates.end(), earlier)) return;
        stable_sort_with_checks(candidates.begin(), candidates.end(), earlier);
    }

    ByClass scale_;
    std::optional<Column> times_;
};

}  // namespace

std::shared_ptr<AlertRule> ranked_queue(const Targets& targets, Budget budget, ByClass scale,
                                        std::optional<Column> times) {
    return std::make_shared<RankedQueue>(targets, std::move(budget), scale, times);
}

}  // namespace costsweep
