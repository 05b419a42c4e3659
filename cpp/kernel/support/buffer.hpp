// Uninitialised storage for row-sized work.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#ifdef __linux__
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace costsweep {

#ifdef __linux__
// Gives the system advice about the whole pages in a stretch of memory.
inline void advise(void* data, std::size_t bytes, int advice) {
    static const auto page = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
    const auto first = reinterpret_cast<std::uintptr_t>(data);
    const std::uintptr_t begin = (first + page - 1) & ~(page - 1),
                         end = (first + bytes) & ~(page - 1);
    if (begin < end) madvise(reinterpret_cast<void*>(begin), end - begin, advice);
}
#endif

// Maps in memory that is about to be written, which is cheaper than a fault for each page.
inline void prefault([[maybe_unused]] void* data, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_POPULATE_WRITE
    advise(data, bytes, MADV_POPULATE_WRITE);
#endif
}

// Asks the system for huge pages, since faulting small pages in would take longer than filling
// them.
inline void ask_for_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
    constexpr std::size_t kLeastBytes = 1 << 21;  // the size of one huge page
    if (bytes >= kLeastBytes) advise(data, bytes, MADV_HUGEPAGE);
#endif
}

// An array whose items are left uninitialised.
template <class T>
class Buffer {
public:
    Buffer() = default;
    explicit Buffer(std::size_t size) : items_(new T[size]), size_(size) {
        ask_for_huge_pages(data(), size * sizeof(T));
    }

    T* data() const { return items_.get(); }
    std::size_t size() const { return size_; }

    // Makes room for `size` items. The contents are lost.
    T* at_least(std::size_t size) {
        if (size > size_) *this = Buffer(size);
        return data();
    }

private:
    std::unique_ptr<T[]> items_;
    std::size_t size_ = 0;
};

}  // namespace costsweep
