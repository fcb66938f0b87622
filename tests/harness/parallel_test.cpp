#include "harness/core/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers.hpp>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace nnbench {
namespace {

/// What `observe` gives on the threads of a loop that is slow enough for all of them to take part.
std::set<int> seen_by_threads(int (*observe)()) {
    std::set<int> seen;
    std::mutex mutex;
    parallel_for(Index{4} * thread_count(), 1, [&](Index, Index) {
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
        const std::scoped_lock lock(mutex);
        seen.insert(observe());
    });
    return seen;
}

TEST_CASE("parallel loops visit each index once, within each other and side by side") {
    const auto visits_each_once = [] {
        constexpr Index rows = 37;
        constexpr Index columns = 101;
        std::vector<std::atomic<int>> visits(rows * columns);
        parallel_for(rows, 1, [&](Index row, Index) {
            parallel_for(columns, 7, [&](Index begin, Index end) {
                for (Index column = begin; column < end; ++column) ++visits[row * columns + column];
            });
        });
        return std::ranges::all_of(visits, [](const auto& count) { return count == 1; });
    };
    for (int round = 0; round < 50; ++round) {
        auto beside = std::async(std::launch::async, visits_each_once);
        REQUIRE(visits_each_once());
        REQUIRE(beside.get());
    }
    parallel_for(0, 1, [](Index, Index) { FAIL("an empty loop has no pieces"); });
}

TEST_CASE("parallel loops keep their threads, also after an exception") {
    std::set<int> threads;
    for (int round = 0; round < 5; ++round) {
        CHECK_THROWS_WITH(parallel_for(100, 1, [](Index, Index) { throw std::runtime_error("no"); }), "no");
        threads.merge(seen_by_threads([] { return static_cast<int>(syscall(SYS_gettid)); }));
    }
    CHECK(std::ssize(threads) <= thread_count());
    CHECK(std::ssize(threads) >= std::min(2, thread_count()));
}

TEST_CASE("a parallel loop runs at its caller's priority") {
    const auto priority = [] { return getpriority(PRIO_PROCESS, 0); };
    const std::set usual{priority()};
    CHECK(seen_by_threads(priority) == usual);
    auto background = std::async(std::launch::async, [&] {
        const std::set lowered{nice(1)};
        return seen_by_threads(priority) == lowered;
    });
    CHECK(background.get());
    CHECK(seen_by_threads(priority) == usual);
}

}  // namespace
}  // namespace nnbench
