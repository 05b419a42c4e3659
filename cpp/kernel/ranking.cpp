#include "ranking.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "bands.hpp"
#include "buffer.hpp"
#include "chunks.hpp"
#include "radix_sort.hpp"
#include "simd.hpp"
#include "threads.hpp"
#include "walk.hpp"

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

template <class Score, bool Weighted, bool Costed>
class SortedRows final : public Curve<CountOf<Weighted>> {
    using Count = CountOf<Weighted>;
    using Record = Row<Score, Weighted, Costed>;
    using Band = SortedBand<Score, Weighted, Costed>;

public:
    SortedRows(const Truth& truth, const Column& scores, std::size_t threads) : rows_(truth.size) {
        deal(truth, scores, threads);
        sort_bands(threads);
        for (std::size_t b = 1; b < bands_.size(); ++b) bands_[b].above = bands_[b - 1].through();
        const Point<Count> reached = bands_.back().through().point(0);
        totals_.weight = ByClass{static_cast<double>(reached.fp), static_cast<double>(reached.tp)};
        totals_.stake = ByClass{reached.spent, reached.saved};
    }

    const Totals& totals() const { return totals_; }

    std::size_t stretches() const override { return bands_.size(); }
    std::size_t points_in(std::size_t stretch) const override { return bands_[stretch].blocks; }
    bool has_row_costs() const override { return Costed; }
    void walk(std::size_t stretch, const typename Curve<Count>::Visit& visit) const override {
        bands_[stretch].walk(visit);
    }

private:
    // Copies each row into its band. Rows keep their order there, whatever the threads.
    void deal(const Truth& truth, const Column& scores, std::size_t threads) {
        const Bands<Score> bands(scores, truth.size);
        Census census = take_census(bands, scores, truth.size, threads);
        lay_out(bands, census);

        std::vector<CostSums> cost_sums(Costed ? census.chunks.size() : 0);
        parallel_for(census.chunks.size(), threads, [&](std::size_t chunk, std::size_t) {
            Tile tile;
            for_each_tile(chunk, truth.size, [&](std::size_t begin, std::size_t size) {
                tile.read(truth, begin, size);
                if constexpr (Costed) cost_sums[chunk].add(tile);
                deal_tile(tile, truth.labels.column, scores, begin,
                          census.band_of_row.data() + begin, census.chunks[chunk]);
            });
        });
        CostSums sums;
        for (const CostSums& chunk : cost_sums) sums.add(chunk);
        totals_.absolute_stake = sums.absolute_stake.value();
        totals_.floor = sums.floor.value();
    }

    // Gives each band its share of rows_, and turns the census's counts into write positions.
    void lay_out(const Bands<Score>& bands, Census& census) {
        bands_.resize(bands.size());
        std::size_t next = 0;
        for (std::size_t b = 0; b < bands.size(); ++b) {
            const std::size_t begin = next;
            for (PerBand& chunk : census.chunks) next += std::exchange(chunk[b], next);
            bands_[b].rows = rows_.data() + begin;
            bands_[b].size = next - begin;
            bands_[b].negative_scores = bands.holds_negative_scores(b);
        }
    }

    void deal_tile(const Tile& tile, const Column labels, const Column scores, std::size_t begin,
                   const BandIndex* band_of_row, PerBand& positions) {
        TileOf<Key<Score>> keys;
        const std::size_t size = tile.size;
        vectorized([=, out = keys.data(), positive = tile.positive.data()] {
            scores.scan<Score>(begin, size, [=](std::size_t i, Score score) {
                out[i] = key_of(score, positive[i]);
            });
        });
        Record* const rows = rows_.data();
        const std::size_t next_tile = begin + 2 * size <= rows_.size() ? begin + size : begin;
        for (std::size_t i = 0; i < size; ++i) {
            // Fetching the next tile now hides its latency behind these scattered stores.
            if (i % 8 == 0) {
                labels.prefetch(next_tile + i);
                scores.prefetch(next_tile + i);
            }
            Record& row = rows[positions[band_of_row[i]]++];
            __builtin_prefetch(reinterpret_cast<const char*>(&row) + 64, 1);
            row.key = keys[i];
            if constexpr (Weighted) row.weight = tile.weight[i];
            if constexpr (Costed) row.stake = tile.stake[i];
        }
    }

    void sort_bands(std::size_t threads) {
        std::vector<Buffer<Record>> scratch(threads);
        parallel_for(bands_.size(), threads, [&](std::size_t b, std::size_t worker) {
            Band& band = bands_[b];
            if constexpr (Weighted) {
                const auto absent = [](const Record& row) { return row.weight == 0; };
                const Record* end = std::remove_if(band.rows, band.rows + band.size, absent);
                band.size = static_cast<std::size_t>(end - band.rows);
            }
            radix_sort(band.rows, band.size, scratch[worker]);
            band.measure();
        });
    }

    Buffer<Record> rows_;
    std::vector<Band> bands_;
    Totals totals_;
};

template <class Score, bool Weighted, bool Costed>
Ranking rank_rows(const Truth& truth, const Column& scores, std::size_t threads) {
    auto sorted = std::make_unique<SortedRows<Score, Weighted, Costed>>(truth, scores, threads);
    const Totals totals = sorted->totals();
    return {std::unique_ptr<Curve<CountOf<Weighted>>>(std::move(sorted)), totals};
}

template <class Score>
Ranking rank_scores(const Truth& truth, const Column& scores, std::size_t threads) {
    if (truth.weights) {
        return truth.costs ? rank_rows<Score, true, true>(truth, scores, threads)
                           : rank_rows<Score, true, false>(truth, scores, threads);
    }
    return truth.costs ? rank_rows<Score, false, true>(truth, scores, threads)
                       : rank_rows<Score, false, false>(truth, scores, threads);
}

}  // namespace

Ranking rank(const Truth& truth, const Column& scores, std::size_t threads) {
    threads = useful_threads(threads, truth.size);
    return scores.type == Type::f32 ? rank_scores<float>(truth, scores, threads)
                                    : rank_scores<double>(truth, scores, threads);
}

}  // namespace costsweep
