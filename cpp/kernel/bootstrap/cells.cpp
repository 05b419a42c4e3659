#include "kernel/bootstrap/cells.hpp"

#include <algorithm>
#include <cstddef>
#include <unordered_map>
#include <utility>

#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

// A cell needs kFewestRows, since fewer rows are quicker to sum one by one in their own order. A
// step between thresholds is long if it has at least kLongStep terms.
constexpr std::uint32_t kFewestRows = 12, kLongStep = 256;
constexpr std::uint32_t kAlone = 0, kUndivided = 1;

// A division into cells that is refined until all the units of each cell are alike.
class Splitter {
public:
    explicit Splitter(Indices& cell_of_unit) : cell_of_unit_(cell_of_unit) {
        cells_ = {{0, 0, 0}, {static_cast<std::uint32_t>(cell_of_unit.size()), 0, 0}};
    }

    // Moves the units of these terms out of each cell, into a new one for each value.
    void split(const SumTerms& terms, std::size_t begin, std::size_t end) {
        const std::size_t older = cells_.size();
        const bool few = end - begin < kFewestRows;
        const bool apart = few || (terms.values && seldom_repeat(*terms.values, begin, end));
        if (!others_.empty()) others_ = {};
        for (std::size_t i = begin; i < end; ++i) {
            check_stop_at(i);
            std::uint32_t& cell_index = cell_of_unit_[terms.units[i]];
            if (apart || cells_[cell_index].rows < kFewestRows) {
                cell_index = kAlone;
                continue;
            }
            const double value = terms.value(i);
            std::uint32_t child = cells_[cell_index].child;
            if (child < older) {
                child = add(value);
                cells_[cell_index].child = child;
            } else if (cells_[child].value != value) {
                std::uint32_t& other = others_[{cell_index, value}];
                child = other ? other : other = add(value);
            }
            ++cells_[cell_index = child].rows;
        }
    }

    // Returns an upper bound on each cell's rows, since some may have moved out.
    Indices rows_of_cell() const {
        Indices rows;
        for (const Cell& cell : cells_) rows.push_back(cell.rows);
        return rows;
    }

private:
    struct Cell {
        std::uint32_t rows, child;  // `child` is the first cell that its units moved into
        double value;
    };
    using Key = std::pair<std::uint32_t, double>;
    struct Hash {
        std::size_t operator()(const Key& key) const {
            return std::hash<double>()(key.second) + key.first;
        }
    };

    std::uint32_t add(double value) {
        cells_.push_back({0, 0, value});
        return static_cast<std::uint32_t>(cells_.size() - 1);
    }

    // Estimates from a sample whether the values seldom repeat. Leaving units alone is never wrong,
    // and spares a search for each.
    static bool seldom_repeat(const std::vector<double>& values, std::size_t begin,
                              std::size_t end) {
        constexpr std::size_t kSample = 1024;
        if (end - begin < 2 * kSample) return false;
        std::vector<double> sample;
        for (std::size_t i = 0; i < kSample; ++i)
            sample.push_back(values[begin + i * ((end - begin) / kSample)]);
        std::sort(sample.begin(), sample.end());
        return sample.end() - std::unique(sample.begin(), sample.end()) < 4;
    }

    Indices& cell_of_unit_;
    std::vector<Cell> cells_;
    std::unordered_map<Key, std::uint32_t, Hash> others_;
};

}  // namespace

Cells::Cells(const SamplingUnits& units, const std::vector<DrawnSums>& sums)
    : units_(units), cell_of_unit_(units.count(), kUndivided) {
    Splitter splitter(cell_of_unit_);
    const auto split = [&](bool long_steps) {
        for (const DrawnSums& each : sums) {
            std::uint32_t begin = 0;
            for (const std::uint32_t end : each.flagged()) {
                const bool is_long = end - begin >= kLongStep && !each.terms().values;
                if (is_long == long_steps) splitter.split(each.terms(), begin, end);
                begin = end;
            }
        }
    };
    split(true);
    const Indices neighbours = cell_of_unit_;
    split(false);
    number(splitter.rows_of_cell(), neighbours);
}

// Gives the cells their final numbers. Single units that share every long step are numbered
// together, so that those steps' sums read in runs.
void Cells::number(const Indices& rows_of_cell, const Indices& neighbours) {
    const std::vector<std::int64_t>& copies = units_.copies();
    const auto size_of = [&](std::size_t unit) { return copies.empty() ? 1 : copies[unit]; };
    const auto is_alone = [&](std::size_t unit) {
        return rows_of_cell[cell_of_unit_[unit]] < kFewestRows;
    };
    Indices next(rows_of_cell.size() + 1);
    for (std::size_t unit = 0; unit < cell_of_unit_.size(); ++unit) {
        check_stop_at(unit);
        if (is_alone(unit) && size_of(unit) == 1) ++next[neighbours[unit] + 1];
    }
    std::partial_sum(next.begin(), next.end(), next.begin());
    const std::uint32_t singles = next.back();
    // Beside many single units, it pays to cut large cells up, so that each count takes 16 bits.
    const bool cuts = units_.draws() / Multinomial::kMostFor16Bits < singles / 64;
    Indices& represented = grouping_.represented_cell;
    represented.assign(cell_of_unit_.size(), Grouping::kNone);
    Indices group_of_cell(rows_of_cell.size(), Grouping::kNone);
    std::vector<std::int64_t> sizes;
    for (std::uint32_t unit = 0; unit < cell_of_unit_.size(); ++unit) {
        check_stop_at(unit);
        const std::int64_t size = size_of(unit);
        const bool alone = is_alone(unit);
        std::uint32_t &unit_cell = cell_of_unit_[unit], &group = group_of_cell[unit_cell];
        if (alone && size == 1) {
            represented[unit] = unit_cell = next[neighbours[unit]]++;
            continue;
        }
        if (alone || group == Grouping::kNone ||
            (cuts && sizes[group] + size > Multinomial::kMostFor16Bits)) {
            group = static_cast<std::uint32_t>(sizes.size());
            sizes.push_back(0);
            represented[unit] = singles + group;
        }
        sizes[group] += size;
        unit_cell = singles + group;
    }
    grouping_.singles = singles;
    grouping_.cells = singles + static_cast<std::uint32_t>(sizes.size());
    multinomial_ = {singles, sizes};
}

// The list is stored only when it is whole, since the work may be stopped.
const Cells::Members& Cells::members() const {
    const std::lock_guard<std::mutex> hold(members_lock_);
    if (members_) return *members_;
    Indices starts(grouping_.cells + std::size_t{1}), units(cell_of_unit_.size());
    for_each_index(units.size(),
                   [&](std::size_t unit) { ++starts[cell_of_unit_[unit] + std::size_t{1}]; });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    Indices next = starts;
    for_each_index(units.size(), [&](std::size_t unit) {
        units[next[cell_of_unit_[unit]]++] = static_cast<std::uint32_t>(unit);
    });
    return members_.emplace(Members{std::move(starts), std::move(units)});
}

Draws Cells::draw_units(Random& random, const Draws& cells) const {
    if (units_.copies().empty()) return draw_units_as<std::uint8_t>(random, cells);
    return draw_units_as<std::int64_t>(random, cells);
}

template <class DrawCount>
Buffer<DrawCount> Cells::draw_units_as(Random& random, const Draws& cells) const {
    const auto& [starts, members] = this->members();
    Buffer<DrawCount> draw_counts(members.size());
    std::vector<std::int64_t> sizes;
    std::vector<DrawCount> each;
    for (std::uint32_t cell = 0; cell < grouping_.cells; ++cell) {
        check_stop_at(cell);
        const auto drawn =
            std::visit([=](const auto& x) -> std::int64_t { return x.data()[cell]; }, cells);
        const std::uint32_t* const cell_units = &members[starts[cell]];
        const std::uint32_t rows = starts[cell + 1] - starts[cell];
        if (rows == 1) {
            draw_counts.data()[*cell_units] = static_cast<DrawCount>(drawn);
            continue;
        }
        each.resize(rows);
        if constexpr (sizeof(DrawCount) == 1) {
            costsweep::draw(random, rows, static_cast<std::uint64_t>(drawn), each.data());
        } else {
            sizes.clear();
            for (std::uint32_t i = 0; i < rows; ++i)
                sizes.push_back(units_.copies()[cell_units[i]]);
            draw_multinomial(random, sizes, drawn, each.data());
        }
        for (std::uint32_t i = 0; i < rows; ++i) draw_counts.data()[cell_units[i]] = each[i];
    }
    return draw_counts;
}

}  // namespace costsweep
