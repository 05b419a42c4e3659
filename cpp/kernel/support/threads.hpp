// Threads that start and join within one call, so that a forked child inherits none.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace costsweep {

// Starting a thread for fewer rows than this costs more than it saves.
inline constexpr std::size_t kRowsPerThread = 1 << 15;

inline std::size_t useful_threads(std::size_t allowed, std::size_t rows) {
    return std::max<std::size_t>(1, std::min(allowed, rows / kRowsPerThread));
}

// Calls run(task, worker) once for each task below `tasks`, with worker below `threads`.
// The first exception stops the remaining tasks and is rethrown in the caller.
template <class Run>
void parallel_for(std::size_t tasks, std::size_t threads, const Run& run) {
    threads = std::min(threads, tasks);
    if (threads <= 1) {
        for (std::size_t task = 0; task < tasks; ++task) run(task, std::size_t{0});
        return;
    }
    // Each worker starts on its own range of tasks, far from the others' cache lines, and then
    // helps with the other ranges.
    struct alignas(64) TaskRange {
        std::atomic<std::size_t> next;
        std::size_t end;
    };
    std::vector<TaskRange> ranges(threads);
    for (std::size_t worker = 0; worker < threads; ++worker) {
        ranges[worker].next = tasks * worker / threads;
        ranges[worker].end = tasks * (worker + 1) / threads;
    }
    std::exception_ptr failure;
    std::mutex failure_lock;
    const auto work = [&](std::size_t worker) {
        try {
            for (std::size_t turn = 0; turn < threads; ++turn) {
                TaskRange& range = ranges[(worker + turn) % threads];
                for (std::size_t task; (task = range.next++) < range.end;) run(task, worker);
            }
        } catch (...) {
            for (TaskRange& range : ranges) range.next = tasks;
            const std::lock_guard<std::mutex> hold(failure_lock);
            if (!failure) failure = std::current_exception();
        }
    };
    std::vector<std::thread> helpers;
    helpers.reserve(threads - 1);
    try {
        for (std::size_t worker = 1; worker < threads; ++worker) helpers.emplace_back(work, worker);
    } catch (const std::exception&) {
        // The system is out of threads; those already running share the tasks.
    }
    work(0);
    for (std::thread& helper : helpers) helper.join();
    if (failure) std::rethrow_exception(failure);
}

}  // namespace costsweep
