// What a worker that shares its device tells the parent.

#include <algorithm>
#include <semaphore>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include "harness/run/progress_reporter.hpp"

namespace nnbench::test {
namespace {

using std::chrono::milliseconds;
using Words = std::vector<std::string>;

struct Parent {
    explicit Parent(milliseconds longest_delay)
        : reporter(std::bind_front(&Parent::hear, this), longest_delay) {}

    void hear(const Reply& item) {
        const bool is_wait = std::holds_alternative<reply::Waiting>(item);
        heard.push_back(is_wait ? "wait" : std::get<reply::Running>(item).kernel);
        if (is_wait) heard_of_wait.release();
    }

    Words heard;
    std::counting_semaphore<> heard_of_wait{0};
    ProgressReporter reporter;
};

Words heard_of_two_kernels(milliseconds longest_delay) {
    Parent parent(longest_delay);
    parent.reporter.tell(reply::Running{"first"});
    parent.reporter.wait_for_turn([] {});
    parent.reporter.tell(reply::Running{"first"});
    parent.reporter.tell(reply::Running{"second"});
    return parent.heard;
}

}  // namespace

TEST_CASE("repeats and short waits go untold within the delay, and a new kernel never does") {
    CHECK(heard_of_two_kernels(std::chrono::hours(1)) == Words{"first", "second"});
    CHECK(heard_of_two_kernels(milliseconds(0)) == Words{"first", "wait", "first", "first", "second"});
}

TEST_CASE("a long wait is told while it lasts, and the kernel's time limit then starts anew") {
    Parent parent(milliseconds(100));
    parent.reporter.tell(reply::Running{"kernel"});
    parent.reporter.wait_for_turn(
        [&] { CHECK(parent.heard_of_wait.try_acquire_for(std::chrono::seconds(30))); });
    CHECK(parent.heard == Words{"kernel", "wait", "kernel"});
}

TEST_CASE("after a silence, progress and the end of a wait are both told") {
    const auto pause = [] { std::this_thread::sleep_for(milliseconds(110)); };
    Parent parent(milliseconds(200));
    parent.reporter.tell(reply::Running{"kernel"});
    parent.reporter.wait_for_turn(pause);
    pause();
    parent.reporter.tell(reply::Running{"kernel"});
    CHECK(std::ranges::count(parent.heard, "kernel") == 3);
}

}  // namespace nnbench::test
