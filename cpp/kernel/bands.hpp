// Cuts the score axis into bands of about equal population, each small enough to sort in cache.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "input.hpp"
#include "keys.hpp"

namespace costsweep {

using BandIndex = std::uint8_t;
inline constexpr std::size_t kMaxBands = 256;

// Bands are numbered from the highest scores down. No band mixes signs, tied scores share a
// band, and a very common score gets one to itself. The edges are quantiles of a sample, so they
// suit any distribution; they affect speed only.
template <class Score>
class Bands {
    using P = Place<Score>;
    using Offset = std::make_unsigned_t<P>;

public:
    Bands(const Column& scores, std::size_t rows) {
        choose_edges(scores, rows);
        build_cells();
    }

    std::size_t size() const { return size_; }
    bool holds_negative_scores(std::size_t band) const { return band > 0 && edges_[band - 1] >= 0; }

    // Finds the band of each row in a tile. Returns false if a score is not finite.
    bool locate(const Column& scores, std::size_t begin, std::size_t rows, BandIndex* bands) const {
        TileOf<P> places;
        TileOf<Offset> cells;
        const Grid grid = grid_;
        Offset bad = 0;
        scores.scan<Score>(begin, rows, [&](std::size_t i, Score score) {
            bad |= !(std::abs(score) <= std::numeric_limits<Score>::max());
            places[i] = place_of(score);
            cells[i] = grid.cell(places[i]);
        });
        const P* edges = edges_.data();
        const BandIndex* first_band = first_band_.data();
        if (first_step_ <= 2) {
            for (std::size_t i = 0; i < rows; ++i) {
                bands[i] = search(edges, first_band[cells[i]], 2, places[i]);
            }
        } else {
            const std::size_t first_step = first_step_;
            for (std::size_t i = 0; i < rows; ++i) {
                bands[i] = search(edges, first_band[cells[i]], first_step, places[i]);
            }
        }
        return !bad;
    }

private:
    static constexpr std::size_t kRowsPerBand = 4096, kSamplesPerBand = 16, kCellsPerBand = 32;

    // Equal cells over the places that are in use. Scores of both signs leave a vast stretch of
    // tiny magnitudes between them, which is closed up.
    struct Grid {
        P gap = 0, low = 0, high = 0;
        int shift = 0;

        P close_gap(P place) const { return place - std::min(std::max(place, -gap), gap); }
        Offset cell(P place) const {
            const P inside = std::min(std::max(close_gap(place), low), high);
            return (static_cast<Offset>(inside) - static_cast<Offset>(low)) >> shift;
        }
    };

    // A binary search without branches among the few edges that share a cell.
    static BandIndex search(const P* edges, std::size_t band, std::size_t step, P place) {
        for (; step; step /= 2) band += step * (edges[band + step - 1] <= place);
        return static_cast<BandIndex>(band);
    }

    void choose_edges(const Column& scores, std::size_t rows) {
        const std::size_t wanted = std::min(rows / kRowsPerBand, kMaxBands - 2);
        std::vector<P> sample(wanted > 1 ? wanted * kSamplesPerBand : 0);
        std::uint64_t random = 0;
        for (std::size_t i = 0; i < sample.size(); ++i) {
            random = random * 6364136223846793005u + 1442695040888963407u;
            const std::size_t stride = rows / sample.size();
            const Score score = scores.at<Score>(i * stride + (random >> 32) % stride);
            sample[i] = place_of(std::isfinite(score) ? score : Score{0});
        }
        std::sort(sample.begin(), sample.end());

        edges_ = {place_of(Score{0}), place_of(Score{0}) + 1};
        for (std::size_t i = kSamplesPerBand; i < sample.size(); i += kSamplesPerBand) {
            const bool repeated = i > kSamplesPerBand && sample[i] == sample[i - kSamplesPerBand];
            edges_.push_back(sample[i] + repeated);
        }
        std::sort(edges_.begin(), edges_.end());
        edges_.erase(std::unique(edges_.begin(), edges_.end()), edges_.end());
        size_ = edges_.size() + 1;
    }

    void build_cells() {
        P least = std::numeric_limits<P>::max(), greatest = 0;
        for (const P edge : edges_) {
            const P magnitude = edge < 0 ? ~edge : edge;
            if (magnitude > 0) least = std::min(least, magnitude);
            greatest = std::max(greatest, magnitude);
        }
        // The margin keeps the sampled edges out of the cell that holds zero's two.
        if (greatest > 0) grid_.gap = std::max<P>(0, least - (greatest - least) / 64 - 1);
        grid_.low = grid_.close_gap(edges_.front());
        grid_.high = grid_.close_gap(edges_.back());
        while (grid_.cell(edges_.back()) >= kCellsPerBand * size_) ++grid_.shift;

        first_band_.resize(grid_.cell(edges_.back()) + 1);
        std::size_t band = 0, most_in_a_cell = 1;
        for (std::size_t cell = 0; cell < first_band_.size(); ++cell) {
            first_band_[cell] = static_cast<BandIndex>(band);
            while (band < edges_.size() && grid_.cell(edges_[band]) == cell) ++band;
            most_in_a_cell = std::max(most_in_a_cell, band - first_band_[cell]);
        }
        first_step_ = std::size_t{1} << (bit_width(most_in_a_cell) - 1);
        pad_edges();
    }

    // The search may look past the last edge. Only NaN's place is as high as the padding.
    void pad_edges() {
        edges_.resize(edges_.size() + 4 * first_step_, std::numeric_limits<P>::max());
    }

    std::vector<P> edges_;               // edges_[b] is the first place after band b
    std::vector<BandIndex> first_band_;  // the band in which each cell starts
    Grid grid_;
    std::size_t size_ = 0, first_step_ = 1;
};

}  // namespace costsweep
