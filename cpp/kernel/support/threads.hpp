// Threads that start and join within one call, so that a forked child inherits none.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "kernel/support/stop.hpp"

namespace costsweep {

// Starting a thread for fewer rows than this costs more than it saves.
inline constexpr std::size_t kRowsPerThread = 1 << 15;

inline std::size_t useful_threads(std::size_t allowed, std::size_t rows) {
    return std::max<std::size_t>(1, std::min(allowed, rows / kRowsPerThread));
}

// Stops a helper thread in the middle of a task, once another thread has failed.
class StopOnFailure final : public Stopper {
public:
    explicit StopOnFailure(const std::atomic<bool>& failed) : failed_(failed) {}

    void check() override {
        if (failed_) throw std::exception();  // never seen, since the failure came first
    }

private:
    const std::atomic<bool>& failed_;
};

// Calls run(task, worker) once for each task below `tasks`, with worker below `threads`.
// An exception stops the remaining tasks and is rethrown in the caller. The calling thread checks
// for a stop between its tasks, and while it waits for the others.
template <class Run>
void parallel_for(std::size_t tasks, std::size_t threads, const Run& run) {
    threads = std::min(threads, tasks);
    if (threads <= 1) {
        for (std::size_t task = 0; task < tasks; ++task) {
            if (task > 0) check_stop();
            run(task, std::size_t{0});
        }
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
    const auto work = [&](std::size_t worker) {
        for (std::size_t turn = 0; turn < threads; ++turn) {
            TaskRange& range = ranges[(worker + turn) % threads];
            for (std::size_t task; (task = range.next++) < range.end;) {
                check_stop();
                run(task, worker);
            }
        }
    };
    std::atomic<bool> failed{false};
    std::mutex lock;  // guards `failure` and `finished`
    std::exception_ptr failure;
    std::size_t finished = 0;
    std::condition_variable one_finished;
    const auto help = [&](std::size_t worker) {
        std::exception_ptr thrown;
        try {
            StopOnFailure stopper(failed);
            work(worker);
        } catch (...) {
            for (TaskRange& range : ranges) range.next = tasks;
            thrown = std::current_exception();
        }
        {
            const std::lock_guard<std::mutex> hold(lock);
            if (thrown && !failed.exchange(true)) failure = thrown;
            ++finished;
        }
        one_finished.notify_one();
    };
    std::vector<std::thread> helpers;
    helpers.reserve(threads - 1);
    try {
        for (std::size_t worker = 1; worker < threads; ++worker) helpers.emplace_back(help, worker);
    } catch (const std::exception&) {
        // The system is out of threads; those already running share the tasks.
    }
    const auto all_finish_soon = [&] {
        std::unique_lock<std::mutex> hold(lock);
        return one_finished.wait_for(hold, std::chrono::milliseconds(20),
                                     [&] { return finished == helpers.size(); });
    };
    try {
        work(0);
        while (!all_finish_soon()) check_stop();
    } catch (...) {
        // This may be Ctrl-C, which must not be lost, so it goes before a helper's failure.
        failed = true;
        for (std::thread& helper : helpers) helper.join();
        throw;
    }
    for (std::thread& helper : helpers) helper.join();
    if (failure) std::rethrow_exception(failure);
}

}  // namespace costsweep
