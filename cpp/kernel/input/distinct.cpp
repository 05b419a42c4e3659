#include "kernel/input/distinct.hpp"

namespace costsweep {
namespace {

// Open addressing, in a table that is at most a quarter full.
class Numbers {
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
        std::vector<Slot> old(2 * slots_.size());
        old.swap(slots_);
        --shift_;
        for (const Slot& slot : old) {
            if (slot.number >= 0) find(slot.value) = slot;
        }
    }

private:
    std::vector<Slot> slots_ = std::vector<Slot>(256);
    int shift_ = 56;
};

template <class Bits>
std::vector<std::int64_t> number_bits(const Column column, std::size_t rows, std::int64_t* out) {
    std::vector<std::int64_t> first_rows;
    Numbers numbers;
    for (std::size_t row = 0; row < rows; ++row) {
        const Bits value = column.at<Bits>(row);
        Numbers::Slot& slot = numbers.find(value);
        if ((out[row] = slot.number) >= 0) continue;
        slot = {value, out[row] = static_cast<std::int64_t>(first_rows.size())};
        first_rows.push_back(static_cast<std::int64_t>(row));
        numbers.make_room(first_rows.size());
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
