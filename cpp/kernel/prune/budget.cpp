#include "kernel/prune/budget.hpp"

#include <algorithm>
#include <utility>

#include "kernel/input/tile_rows.hpp"
#include "kernel/sort/bands.hpp"
#include "kernel/sort/sort_rows.hpp"

namespace costsweep {
namespace {

// The rows that may be served, in the input's order.
template <class Score>
struct Candidates {
    std::vector<Score> scores;
    std::vector<std::int64_t> rows;
    std::vector<double> weights;
    std::vector<std::size_t> periods;
};

// What a period has given to higher scores, and what asks for the rest at this score.
struct Queue {
    CompensatedSum<double> above, tied;

    double share(double alerts) const {
        const double left = alerts - above.value(), rounding = kTolerance * alerts;
        return left <= rounding ? 0 : left >= tied.value() - rounding ? 1 : left / tied.value();
    }
};

}  // namespace

// Calls visit(begin, tile), where the tile's weights are filled in, and scaled. Its labels may not
// be.
template <class Visit>
void Budget::for_each_weighted_tile(Visit visit) const {
    const double scales[] = {scale_[kNegative], scale_[kPositive]};
    const bool scaled = scales[0] != 1 || scales[1] != 1;
    Tile tile;
    tile.weight.fill(1);
    for (std::size_t begin = 0; begin < rows(); begin += kTileRows) {
        tile.size = std::min(kTileRows, rows() - begin);
        if (scaled || targets_.weights) tile.read(targets_, begin, tile.size);
        for (std::size_t i = 0; scaled && i < tile.size; ++i) {
            tile.weight[i] = (targets_.weights ? tile.weight[i] : 1) * scales[tile.positive[i]];
        }
        visit(begin, tile);
    }
}

Budget::Budget(const Targets& targets, const std::int64_t* period_of_row, double alerts,
               ByClass scale)
    : targets_{targets.size, targets.labels, targets.weights, {}},
      periods_(period_of_row),
      alerts_(alerts),
      scale_(scale) {
    std::vector<CompensatedSum<double>> weights;
    for_each_weighted_tile([&](std::size_t begin, const Tile& tile) {
        for (std::size_t i = 0; i < tile.size; ++i) {
            const std::size_t period = period_of(begin + i);
            if (period >= weights.size()) {
                if (periods_[begin + i] < 0) throw BadValue();
                weights.resize(period + 1);
            }
            // A period that has filled its budget needs no more counting.
            if (weights[period].value() <= alerts) weights[period].add(tile.weight[i]);
        }
    });
    for (const auto& weight : weights) capacities_.push_back(std::min(weight.value(), alerts));
}

double Budget::capacity() const {
    CompensatedSum<double> sum;
    for (const double each : capacities_) sum.add(each);
    return sum.value();
}

std::vector<std::uint8_t> Budget::exceeded_by(const Labels& decisions) const {
    std::vector<CompensatedSum<double>> flagged(capacities_.size());
    for_each_weighted_tile([&](std::size_t begin, const Tile& tile) {
        TileOf<std::uint8_t> flags;
        read_labels(decisions, begin, tile.size, flags.data());
        for (const std::size_t i : TileRows(flags, tile.size)) {
            flagged[period_of(begin + i)].add(tile.weight[i]);
        }
    });
    std::vector<std::uint8_t> exceeded;
    for (const auto& sum : flagged) exceeded.push_back(sum.value() > alerts_ * (1 + kTolerance));
    return exceeded;
}

ServedRows Budget::serve(const Column& scores, bool whole_rows) const {
    return scores.type == Type::f32 ? serve_scores<float>(scores, whole_rows)
                                    : serve_scores<double>(scores, whole_rows);
}

// A histogram of each period's scores finds the cell in which its budget runs out. Only the rows
// down to that cell are sorted, all together.
template <class Score>
ServedRows Budget::serve_scores(const Column& scores, bool whole_rows) const {
    constexpr std::size_t kRowsPerCell = 16;
    const Bands<Score> bands(scores, rows());
    const std::size_t periods = capacities_.size();
    const int shift = bit_width((bands.size() - 1) / (rows() / periods / kRowsPerCell + 2));
    const std::size_t cells = ((bands.size() - 1) >> shift) + 1;

    const Buffer<BandIndex> band_of_row(rows());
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
        double left = alerts_ * kRoundedUp;
        BandIndex& cell = last_cell[period];
        while (cell + 1u < cells && (left -= weight_in[period * cells + cell]) > 0) ++cell;
    }

    Candidates<Score> found;
    for_each_weighted_tile([&](std::size_t begin, const Tile& tile) {
        TileOf<std::uint8_t> may_be_served;
        for (std::size_t i = 0; i < tile.size; ++i) {
            may_be_served[i] =
                band_of_row.data()[begin + i] >> shift <= last_cell[period_of(begin + i)];
        }
        for (const std::size_t i : TileRows(may_be_served, tile.size)) {
            if (tile.weight[i] == 0) continue;
            found.scores.push_back(scores.at<Score>(begin + i));
            found.rows.push_back(static_cast<std::int64_t>(begin + i));
            found.weights.push_back(tile.weight[i]);
            found.periods.push_back(period_of(begin + i));
        }
    });
    const Column labels{"", 0, Type::u8};  // all negative, so that there is one order
    const RowOrder order = order_rows(
        {found.rows.size(), {labels, 1, 0}, {}, {}},
        {reinterpret_cast<const char*>(found.scores.data()), sizeof(Score), scores.type}, 1);

    ServedRows served;
    std::vector<Queue> queues(periods);
    const auto queue_of = [&](std::size_t i) -> Queue& { return queues[found.periods[i]]; };
    const auto serve_tie = [&](const std::size_t* first, const std::size_t* last) {
        for (auto i = first; i != last; ++i) queue_of(*i).tied.add(found.weights[*i]);
        for (auto i = first; i != last; ++i) {
            const double share = queue_of(*i).share(alerts_);
            if (whole_rows ? share < 1 : share == 0) continue;
            served.rows.push_back(found.rows[*i]);
            served.shares.push_back(share);
        }
        for (auto i = first; i != last; ++i) {
            queue_of(*i).above.add(std::exchange(queue_of(*i).tied, {}));
        }
    };
    const std::int64_t* const ends = order.table.columns().fp;
    const std::size_t* next = order.rows[kNegative].data();
    for (std::size_t i = 1; i < order.table.size(); ++i) {
        const std::size_t* const end = order.rows[kNegative].data() + ends[i];
        for (const auto each = whole_rows ? 1 : end - next; next != end; next += each) {
            serve_tie(next, next + each);
        }
    }
    return served;
}

}  // namespace costsweep
