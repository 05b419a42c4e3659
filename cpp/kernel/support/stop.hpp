// How long work is stopped. Loops check now and then, and the thread's Stopper may then throw.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "kernel/support/compiler.hpp"

namespace costsweep {

// Decides, for as long as it lives, whether the work of the thread that made it goes on.
class Stopper {
public:
    Stopper(const Stopper&) = delete;
    Stopper& operator=(const Stopper&) = delete;

    // Throws if the work must stop. It may be called every few microseconds.
    virtual void check() = 0;

protected:
    Stopper();
    ~Stopper();

private:
    Stopper* outer_;
};

// Asks this thread's latest Stopper, if it has one. That may throw anything and run any code, so a
// shared object must not be half changed.
void check_stop();

// A step is a row, or about as much work. A check costs as much as ten or twenty.
inline constexpr std::size_t kStepsPerCheck = 1 << 14;

// Checks now and then, in a loop whose index rises by 1 or by another power of two.
inline void check_stop_at(std::size_t index) {
    if (index % kStepsPerCheck == 0 && index != 0) check_stop();
}

// Checks now and then, in work that has no such index.
class StepCounter {
public:
    void add(std::size_t steps = 1) {
        if ((steps_ += steps) < kStepsPerCheck) return;
        steps_ = 0;
        check_stop();
    }

private:
    std::size_t steps_ = 0;
};

// Calls visit(i) for each i below `size`. The checks stay out of the inner loop, to suit hot ones.
template <class Visit>
inline void for_each_index(std::size_t size, Visit visit) {
    for (std::size_t begin = 0; begin < size; begin += kStepsPerCheck) {
        check_stop_at(begin);
        const std::size_t end = std::min(size, begin + kStepsPerCheck);
        for (std::size_t i = begin; i < end; ++i) visit(i);
    }
}

// Sorts as std::stable_sort does. If it is stopped, the items are lost.
template <class Iterator, class Before>
void stable_sort_with_checks(Iterator first, Iterator last, Before before) {
    StepCounter steps;
    std::stable_sort(first, last, [&](const auto& a, const auto& b) {
        steps.add();
        return before(a, b);
    });
}

// Doubles the room of a list, which takes seconds once it holds gigabytes.
template <class T>
COSTSWEEP_OUT_OF_LINE void grow_with_checks(std::vector<T>& items) {
    std::vector<T> larger;
    larger.reserve(2 * items.size());
    while (larger.size() < items.size()) {
        check_stop_at(larger.size());
        const T* const next = items.data() + larger.size();
        larger.insert(larger.end(), next,
                      next + std::min(kStepsPerCheck, items.size() - larger.size()));
    }
    items.swap(larger);
}

// Adds an item to a list, with checks only while the list grows.
template <class T>
void append_with_checks(std::vector<T>& items, const T& item) {
    if (items.size() == items.capacity()) grow_with_checks(items);
    items.push_back(item);
}

// Returns `size` zeros. The system can take seconds to supply that much memory.
template <class T>
std::vector<T> zeros_with_checks(std::size_t size) {
    std::vector<T> items;
    items.reserve(size);
    while (items.size() < size) {
        check_stop_at(items.size());
        items.resize(std::min(size, items.size() + kStepsPerCheck));
    }
    return items;
}

}  // namespace costsweep
