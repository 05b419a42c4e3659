#include "kernel/input/distinct.hpp"

#include <algorithm>

#include "kernel/support/stop.hpp"

namespace costsweep {
namespace {

// A hash table from values to their numbers. It uses open addressing, and is at most a quarter
// full.
class NumberTable {
public:
    struct Slot {
        std::uint64_t value;
        std::int64_t number = -1;
    };

    Slot& find(std::uint64_t value) {
        auto place = static_cast<std::size_t>((value ^ value >> 32) * 0x9e3779b97f4a7c15 >> shift_);
        while (slots_[place].value != value && slots_[place].number >= 0) {
            place = (place + 1) & (slots_.size() - 1);
        }
        return slots_[place];
    }

    void make_room(std::size_t values) {
        if (4 * values <= slots_.size()) return;
        auto old = zeros_with_checks<Slot>(2 * slots_.size());
        old.swap(slots_);
        --shift_;
        for_each_index(old.size(), [&](std::size_t i) {
            if (old[i].number >= 0) find(old[i].value) = old[i];
        });
    }

private:
    std::vector<Slot> slots_ = std::vector<Slot>(256);
    int shift_ = 56;
};

// Rows in order of time have long runs of one value, which are looked up once.
constexpr std::size_t kRun = 64;

template <class Bits>
std::vector<std::int64_t> number_bits(const Column column, std::size_t rows, std::int64_t* out) {
    std::vector<std::int64_t> first_rows;
    NumberTable numbers;
    const auto number_of = [&](std::size_t row) {
        const Bits value = column.at<Bits>(row);
        NumberTable::Slot& slot = numbers.find(value);
        if (slot.number >= 0) return slot.number;
        const auto number = static_cast<std::int64_t>(first_rows.size());
        slot = {value, number};
        first_rows.push_back(static_cast<std::int64_t>(row));
        numbers.make_room(first_rows.size());
        return number;
    };
    for (std::size_t begin = 0; begin < rows; begin += kRun) {
        check_stop_at(begin);
        const std::size_t size = std::min(kRun, rows - begin);
        const Bits first = column.at<Bits>(begin);
        auto differing_bits = static_cast<Bits>(first ^ column.at<Bits>(begin + size - 1));
        if (!differing_bits)
            column.scan<Bits>(begin, size,
                              [&](std::size_t, Bits x) { differing_bits |= x ^ first; });
        if (!differing_bits) std::fill_n(out + begin, size, number_of(begin));
        for (std::size_t row = begin; differing_bits && row < begin + size; ++row)
            out[row] = number_of(row);
    }
    return first_rows;
}

}  // namespace

std::vector<std::int64_t> number_values(const Column& column, std::size_t rows,
                                        std::int64_t* number_of_row) {
    switch (column.item_size()) {
        case 1: return number_bits<std::uint8_t>(column, rows, number_of_row);
        case 2: return number_bits<std::uint16_t>(column, rows, number_of_row);
        case 4: return number_bits<std::uint32_t>(column, rows, number_of_row);
        default: return number_bits<std::uint64_t>(column, rows, number_of_row);
    }
}

}  // namespace costsweep
