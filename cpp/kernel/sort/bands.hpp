// Bands of scores of about equal population, each small enough to sort in cache.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "kernel/input/column.hpp"
#include "kernel/input/keys.hpp"
#include "kernel/sort/grid.hpp"

namespace costsweep {

using BandIndex = std::uint8_t;
inline constexpr std::size_t kMaxBands = 256;
using PerBand = std::array<std::size_t, kMaxBands>;

// A division of the scores into bands, numbered from the highest scores down. No band mixes signs,
// tied scores share a band, and a very common score gets one to itself. The edges are quantiles of
// a sample, so they suit any distribution; they affect speed only.
template <class Score>
class Bands {
    using Bits = OrderedBits<Score>;

public:
    Bands(const Column& scores, std::size_t rows)
        : edges_(choose_edges(scores, rows)),
          size_(edges_.size() + 1),
          grid_(edges_, kCellsPerBand * size_) {
        index_cells();
    }

    std::size_t size() const { return size_; }
    bool holds_negative_scores(std::size_t band) const { return band > 0 && edges_[band - 1] >= 0; }

    // Finds and counts the band of each row in a tile. Returns false if a score is not finite.
    bool locate(const Column& scores, std::size_t begin, std::size_t rows, BandIndex* bands,
                PerBand& counts) const {
        TileOf<Cell> cells;
        if (!grid_.locate(scores, begin, rows, cells)) return false;
        if (size_ == 2) {
            // A small input is split only by sign, and its rows would all wait to increment one
            // counter.
            const auto half = static_cast<Cell>(grid_.size() / 2);
            Cell negatives = 0;
            for (std::size_t i = 0; i < rows; ++i) negatives += bands[i] = cells[i] >= half;
            counts[0] += rows - negatives;
            counts[1] += negatives;
            return true;
        }
        TileOf<Bits> ordered;
        if (first_step_) {
            scores.scan<Score>(begin, rows, [&](std::size_t i, Score score) {
                ordered[i] = std::min(ordered_bits(score), kPadding - 1);
            });
        }
        const Bits* const edges = edges_.data();
        const BandIndex* const first_band = first_band_.data();
        for (std::size_t i = 0; i < rows; ++i) bands[i] = first_band[cells[i]];
        // Search, without branches, among the edges that share a cell.
        for (std::size_t step = first_step_; step; step /= 2) {
            for (std::size_t i = 0; i < rows; ++i) {
                const bool beyond = edges[bands[i] + step - 1] <= ordered[i];
                bands[i] = static_cast<BandIndex>(bands[i] + step * beyond);
            }
        }
        for (std::size_t i = 0; i < rows; ++i) ++counts[bands[i]];
        return true;
    }

private:
    static constexpr Bits kPadding = std::numeric_limits<Bits>::max();
    static constexpr std::size_t kRowsPerBand = 4096, kSamplesPerBand = 8, kCellsPerBand = 32;
    // A few bands cost more than they save, unless the scores are crowded or tied.
    static constexpr std::size_t kRowsWorthBands = 1 << 15;

    static std::vector<Bits> choose_edges(const Column& scores, std::size_t rows) {
        const std::size_t wanted = std::min(rows / kRowsPerBand, kMaxBands - 1);
        auto sample =
            sample_ordered_bits<Score>(scores, rows, wanted > 1 ? wanted * kSamplesPerBand : 0);
        std::sort(sample.begin(), sample.end());
        if (rows < kRowsWorthBands && count_crowded<Score>(sample, true) <= sample.size() / 4)
            sample.clear();

        std::vector<Bits> edges{ordered_bits(Score{0}) + 1};
        for (std::size_t i = kSamplesPerBand; i < sample.size(); i += kSamplesPerBand) {
            const bool repeated = i > kSamplesPerBand && sample[i] == sample[i - kSamplesPerBand];
            edges.push_back(sample[i] + repeated);
        }
        std::sort(edges.begin(), edges.end());
        edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
        return edges;
    }

    void index_cells() {
        std::vector<std::size_t> cells;
        for (const Bits edge : edges_) cells.push_back(grid_.cell(edge));
        std::size_t most_in_a_cell = 1;
        bool common_score = false;
        for (std::size_t i = 1, run = 1; i < edges_.size(); ++i) {
            run = cells[i] == cells[i - 1] ? run + 1 : 1;
            most_in_a_cell = std::max(most_in_a_cell, run);
            common_score |= edges_[i] == edges_[i - 1] + 1;
        }

        // Usually the cells are fine enough to move each edge to the start of its cell, which
        // leaves nothing to search.
        const bool snap = most_in_a_cell <= 4 && !common_score;
        first_step_ = snap ? 0 : std::size_t{1} << (bit_width(most_in_a_cell) - 1);
        for (std::size_t band = 0; band < size_; ++band) {
            const std::size_t end = band < cells.size() ? cells[band] + !snap : grid_.size();
            first_band_.resize(end, static_cast<BandIndex>(band));
        }
        // The search may look past the last edge, but never steps there.
        edges_.resize(edges_.size() + 2 * first_step_, kPadding);
    }

    std::vector<Bits> edges_;  // edges_[b] is the least value after band b
    std::size_t size_;
    Grid<Score> grid_;
    std::vector<BandIndex> first_band_;  // the band in which each cell starts
    std::size_t first_step_ = 0;
};

}  // namespace costsweep
