#include "ranking.hpp"

#include <utility>
#include <vector>

#include "bands.hpp"
#include "buffer.hpp"
#include "chunks.hpp"
#include "simd.hpp"
#include "sorted_rows.hpp"
#include "threads.hpp"

namespace costsweep {
namespace {

// Which band each row is in, and how many rows each chunk sends to each band.
struct Census {
    Buffer<BandIndex> band_of_row;
    std::vector<PerBand> chunks;
};

template <class Score>
Census take_census(const Bands<Score>& bands, const Column& scores, std::size_t rows,
                   std::size_t threads) {
    Census census{Buffer<BandIndex>(rows), std::vector<PerBand>(count_chunks(rows))};
    parallel_for(census.chunks.size(), threads, [&](std::size_t chunk, std::size_t) {
        PerBand& counts = census.chunks[chunk];
        for_each_tile(chunk, rows, [&](std::size_t begin, std::size_t size) {
            BandIndex* const found = census.band_of_row.data() + begin;
            if (!vectorized([&] { return bands.locate(scores, begin, size, found, counts); })) {
                throw BadValue();
            }
        });
    });
    return census;
}

// Gives each band its share of the rows, and turns the census's counts into write positions.
template <class Score, class Sorted>
void lay_out(const Bands<Score>& bands, Census& census, Sorted& sorted) {
    sorted.bands.resize(bands.size());
    std::size_t next = 0;
    for (std::size_t b = 0; b < bands.size(); ++b) {
        const std::size_t begin = next;
        for (PerBand& chunk : census.chunks) next += std::exchange(chunk[b], next);
        sorted.bands[b].rows = sorted.rows.data() + begin;
        sorted.bands[b].size = next - begin;
        sorted.bands[b].negative_scores = bands.holds_negative_scores(b);
    }
}

template <class Score, bool Weighted, bool Costed>
void deal_tile(const Truth& truth, const Column scores, std::size_t begin, const Tile& tile,
               const BandIndex* band_of_row, PerBand& positions,
               Row<Score, Weighted, Costed>* rows) {
    TileOf<Key<Score>> keys;
    const std::size_t size = tile.size;
    vectorized([=, out = keys.data(), positive = tile.positive.data()] {
        scores.scan<Score>(
            begin, size, [=](std::size_t i, Score score) { out[i] = key_of(score, positive[i]); });
    });
    for_each_row_fetching(begin, size, truth.size, truth.labels.column, scores, [&](std::size_t i) {
        auto& row = rows[positions[band_of_row[i]]++];
        __builtin_prefetch(reinterpret_cast<const char*>(&row) + 64, 1);
        row.key = keys[i];
        if constexpr (Weighted) row.weight = tile.weight[i];
        if constexpr (Costed) row.stake = tile.stake[i];
    });
}

// Copies each row into its band. Rows keep their order there, whatever the threads.
template <class Score, bool Weighted, bool Costed>
CostSums deal(const Truth& truth, const Column& scores, SortedRows<Score, Weighted, Costed>& sorted,
              std::size_t threads) {
    const Bands<Score> bands(scores, truth.size);
    Census census = take_census(bands, scores, truth.size, threads);
    lay_out(bands, census, sorted);

    std::vector<CostSums> chunk_sums(Costed ? census.chunks.size() : 0);
    parallel_for(census.chunks.size(), threads, [&](std::size_t chunk, std::size_t) {
        Tile tile;
        for_each_tile(chunk, truth.size, [&](std::size_t begin, std::size_t size) {
            tile.read(truth, begin, size);
            if constexpr (Costed) chunk_sums[chunk].add(tile);
            deal_tile(truth, scores, begin, tile, census.band_of_row.data() + begin,
                      census.chunks[chunk], sorted.rows.data());
        });
    });
    CostSums sums;
    for (const CostSums& chunk : chunk_sums) sums.add(chunk);
    return sums;
}

template <class Score, bool Weighted, bool Costed>
Ranking rank_rows(const Truth& truth, const Column& scores, std::size_t threads,
                  const Point<double>& above) {
    auto sorted = std::make_unique<SortedRows<Score, Weighted, Costed>>(truth.size);
    const CostSums sums = deal(truth, scores, *sorted, threads);
    sorted->sort(threads);
    auto& bands = sorted->bands;
    bands[0].above = RunningTotals<Weighted, Costed>(above);
    for (std::size_t b = 1; b < bands.size(); ++b) bands[b].above = bands[b - 1].through();

    Totals totals = totals_at(bands.back().through().point(0));
    totals.absolute_stake = sums.absolute_stake.value();
    totals.floor = sums.floor.value();
    return {std::unique_ptr<Curve<CountOf<Weighted>>>(std::move(sorted)), totals};
}

template <class Score>
Ranking rank_scores(const Truth& truth, const Column& scores, std::size_t threads,
                    const Point<double>& above) {
    if (truth.weights) {
        return truth.costs ? rank_rows<Score, true, true>(truth, scores, threads, above)
                           : rank_rows<Score, true, false>(truth, scores, threads, above);
    }
    return truth.costs ? rank_rows<Score, false, true>(truth, scores, threads, above)
                       : rank_rows<Score, false, false>(truth, scores, threads, above);
}

}  // namespace

Ranking rank(const Truth& truth, const Column& scores, std::size_t threads,
             const Point<double>& above) {
    threads = useful_threads(threads, truth.size);
    return scores.type == Type::f32 ? rank_scores<float>(truth, scores, threads, above)
                                    : rank_scores<double>(truth, scores, threads, above);
}

}  // namespace costsweep
