#include "harness/core/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include <sched.h>

namespace nnbench {
namespace {

/// One thread's helpers, kept between loops: a suite would otherwise start tens of thousands of
/// threads. Each thread has its own, since helpers inherit its priority.
class HelperPool {
public:
    static HelperPool& of_this_thread() {
        if (served_ != nullptr) return *served_;
        thread_local HelperPool own;
        return own;
    }

    /// Runs `task` here, and on up to `helpers` other threads that are free before it returns here.
    void share(const std::function<void()>& task, Index helpers) {
        SharedTask shared{&task};
        std::unique_lock lock(mutex_);
        while (std::ssize(threads_) < helpers)
            threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
        invitations_.insert(invitations_.end(), helpers, &shared);
        lock.unlock();
        for (Index helper = 0; helper < helpers; ++helper) invited_.notify_one();
        task();
        lock.lock();
        std::erase(invitations_, &shared);
        finished_.wait(lock, [&] { return shared.running == 0; });
    }

private:
    struct SharedTask {
        const std::function<void()>* task;
        int running = 0;
    };

    void serve(const std::stop_token& stop) {
        served_ = this;
        std::unique_lock lock(mutex_);
        while (invited_.wait(lock, stop, [&] { return !invitations_.empty(); })) {
            SharedTask& shared = *invitations_.back();
            invitations_.pop_back();
            ++shared.running;
            lock.unlock();
            (*shared.task)();
            lock.lock();
            if (--shared.running == 0) finished_.notify_all();
        }
    }

    /// So that a loop within a loop shares the same helpers.
    static inline thread_local HelperPool* served_ = nullptr;

    std::mutex mutex_;
    std::condition_variable_any invited_;
    std::condition_variable finished_;
    std::vector<SharedTask*> invitations_;
    /// Last, so that they are joined before the rest goes.
    std::vector<std::jthread> threads_;
};

}  // namespace

int thread_count() {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

void parallel_for(Index count, Index grain, const std::function<void(Index, Index)>& work) {
    if (count <= 0) return;
    std::atomic<Index> next = 0;
    std::atomic_flag failed;
    std::exception_ptr failure;
    const auto take_pieces = [&] {
        try {
            for (Index begin = next.fetch_add(grain); begin < count; begin = next.fetch_add(grain)) {
                work(begin, std::min(begin + grain, count));
            }
        } catch (...) {
            next = count;
            if (!failed.test_and_set()) failure = std::current_exception();
        }
    };
    const Index threads = std::min<Index>(thread_count(), ceil_div(count, grain));
    HelperPool::of_this_thread().share(take_pieces, threads - 1);
    if (failure) std::rethrow_exception(failure);
}

}  // namespace nnbench
