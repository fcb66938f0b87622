// What a worker that shares its device tells the parent.

#include <algorithm>
#include <semaphore>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include "harness/run/progress_reporter.hpp"

namespace nnbench::test {
namespace {

struct Parent {
    std::vector<Reply> heard;
    std::counting_semaphore<> heard_of_wait{0};
    ProgressReporter reporter{[this](const Reply& item) {
                                  heard.push_back(item);
                                  if (std::holds_alternative<reply::Waiting>(item)) heard_of_wait.release();
                              },
                              true};

    [[nodiscard]] std::string running() const { return std::get<reply::Running>(heard.back()).kernel; }
};

}  // namespace

TEST_CASE("quick progress and short waits go untold, but not a new kernel or later progress") {
    Parent parent;
    for (int run = 0; run < 1000; ++run) {
        parent.reporter.tell(reply::Running{"first"});
        parent.reporter.wait_for_turn([] {});
    }
    CHECK(parent.heard.size() < 100);
    parent.reporter.tell(reply::Running{"second"});
    CHECK(parent.running() == "second");

    parent.heard.clear();
    std::this_thread::sleep_for(ProgressReporter::longest_delay);
    parent.reporter.tell(reply::Running{"second"});
    CHECK(parent.heard.size() == 1);
}

TEST_CASE("a long wait is told while it lasts, and the kernel's time limit then starts anew") {
    Parent parent;
    parent.reporter.tell(reply::Running{"kernel"});
    parent.reporter.wait_for_turn(
        [&] { CHECK(parent.heard_of_wait.try_acquire_for(std::chrono::seconds(30))); });
    REQUIRE(parent.heard.size() == 3);
    CHECK(parent.running() == "kernel");
}

}  // namespace nnbench::test
