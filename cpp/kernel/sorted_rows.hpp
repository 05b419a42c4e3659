// A curve made of bands of rows, which someone else deals in.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "buffer.hpp"
#include "curve.hpp"
#include "radix_sort.hpp"
#include "threads.hpp"
#include "walk.hpp"

namespace costsweep {

template <class Score, bool Weighted, bool Costed>
struct SortedRows final : Curve<CountOf<Weighted>> {
    using Count = CountOf<Weighted>;
    using Record = Row<Score, Weighted, Costed>;
    using Band = SortedBand<Score, Weighted, Costed>;

    explicit SortedRows(std::size_t size) : rows(size) {}

    // Sorts and measures each band, and drops the rows of weight 0.
    void sort(std::size_t threads) {
        threads = useful_threads(threads, rows.size());
        std::vector<Buffer<Record>> scratch(threads);
        parallel_for(bands.size(), threads, [&](std::size_t b, std::size_t worker) {
            Band& band = bands[b];
            if constexpr (Weighted) {
                const auto absent = [](const Record& row) { return row.weight == 0; };
                const Record* end = std::remove_if(band.rows, band.rows + band.size, absent);
                band.size = static_cast<std::size_t>(end - band.rows);
            }
            radix_sort(band.rows, band.size, scratch[worker]);
            band.measure();
        });
    }

    std::size_t stretches() const override { return bands.size(); }
    std::size_t points_in(std::size_t stretch) const override { return bands[stretch].blocks; }
    bool has_row_costs() const override { return Costed; }
    void walk(std::size_t stretch, const typename Curve<Count>::Visit& visit) const override {
        bands[stretch].walk(visit);
    }

    Buffer<Record> rows;
    std::vector<Band> bands;  // by falling score, each a part of `rows`
};

}  // namespace costsweep
