#include <chrono>
#include <future>

#include <catch2/catch_test_macros.hpp>

#include "harness/io/code_cache.hpp"
#include "harness/run/case_queue.hpp"
#include "harness/run/shared_backend.hpp"
#include "harness/run/worker_count.hpp"
#include "harness/timing/stopwatch.hpp"
#include "tests/harness/host_backend.hpp"
#include "tests/support/support.hpp"

namespace nnbench {
namespace {

struct WouldWait {};

/// Whether another worker could begin this use now.
bool is_free_for(DeviceUse use, const DeviceLockFile& file) {
    DeviceLock other(file.path(), [](const auto& /*wait*/) { throw WouldWait(); });
    try {
        return other.take(use) != nullptr;
    } catch (const WouldWait&) {
        return false;
    }
}

void just_wait(const std::function<void()>& wait) {
    wait();
}

TEST_CASE("timing has the device alone, and launches do not overlap") {
    const DeviceLockFile file;
    DeviceLock lock(file.path(), just_wait);
    const auto free_beside = [&](DeviceUse held) {
        const auto turn = lock.take(held);
        return std::array{is_free_for(DeviceUse::transfer, file), is_free_for(DeviceUse::launch, file),
                          is_free_for(DeviceUse::timing, file)};
    };
    CHECK(free_beside(DeviceUse::transfer) == std::array{true, true, false});
    CHECK(free_beside(DeviceUse::launch) == std::array{true, false, false});
    CHECK(free_beside(DeviceUse::timing) == std::array{false, false, false});
    CHECK(is_free_for(DeviceUse::timing, file));
}

TEST_CASE("no other worker gets the device between a kernel's batches of samples") {
    const DeviceLockFile file;
    DeviceLock lock(file.path(), just_wait);
    const auto backend = open_shared({.open = std::make_unique<test::HostBackend>}, lock);
    const auto keys = backend->allocate(4);
    int batches = 0;
    int gaps = 0;
    Stopwatch stopwatch(*backend, {.cold_cache = false}, [&] {
        ++batches;
        gaps += is_free_for(DeviceUse::transfer, file) ? 1 : 0;
    });
    stopwatch.measure({}, {}, *backend->prepare({}, {}),
                      [&](Index /*other_runs*/) { keys->write(0, std::array<std::byte, 4>{}); });
    CHECK(batches >= 3);
    CHECK(gaps == 0);
    CHECK(is_free_for(DeviceUse::timing, file));
}

TEST_CASE("any one worker finishes the cases of those that stop, and none is run twice") {
    for (int survivor = 0; survivor < 4; ++survivor) {
        CaseQueue queue(11, 4);
        std::vector<int> runs(11);
        const auto run_batch = [&](int worker) {
            const auto batch = queue.next_batch(worker, 2);
            for (const std::size_t index : batch) runs[index] += queue.claim(index) ? 1 : 0;
            return !batch.empty();
        };
        for (int worker = 0; worker < 4; ++worker) run_batch(worker);
        CHECK(runs == std::vector{1, 1, 1, 1, 1, 1, 0, 0, 0, 1, 1});
        while (run_batch(survivor)) continue;
        CHECK(runs == std::vector(11, 1));
        CHECK_FALSE(queue.claim(5));
    }
}

TEST_CASE("workers share a GPU only where that is safe and pays") {
    Device device{.adapters = {{.info = {.vendor = Vendor::nvidia, .memory_bytes = Index{80} << 30}}}};
    const Case small = test::parse_case("sgd count=1000");
    const Case large = test::parse_case("sgd count=2000000000");
    const Kernel builtin{.is_builtin = true};
    const Kernel host_code{.operations = {"sgd"},
                           .dtypes = {DType::f32},
                           .plan = [](const Case&, const DeviceInfo&) -> Planned { return Plan{.steps = {LibraryCall{}}}; }};
    const Schedule many{&device, std::vector<ScheduledCase>(64, {&small, {&builtin}})};
    const auto with = [&](ScheduledCase last) {
        Schedule schedule = many;
        schedule.cases.push_back(std::move(last));
        return schedule;
    };
    CHECK(count_workers({}, many, 1, 16) == 4);
    CHECK(count_workers({}, many, 2, 16) == 2);
    CHECK(count_workers({}, many, 1, 2) == 1);
    CHECK(count_workers({}, {&device, {many.cases.front()}}, 1, 16) == 1);
    CHECK(count_workers({}, with({&large, {&builtin}}), 1, 16) == 1);
    CHECK(count_workers({.workers = 3}, with({&small, {&host_code}}), 1, 16) == 1);
    CHECK(count_workers({.worker = {.kernels = {.peers = {"torch.eager"}}}}, many, 1, 16) == 1);
    device.adapters.front().info.vendor = Vendor::amd;
    CHECK(count_workers({}, many, 1, 16) == 1);
    CHECK(count_workers({.workers = 3}, many, 1, 16) == 3);
}

TEST_CASE("a program that one worker is compiling is waited for, and others are not") {
    const test::Scratch folder;
    const CodeCache cache(folder.path() / "code");
    const auto look_up = [&](std::string_view name) {
        const CacheKey key = CacheKey().add(name);
        const auto reservation = cache.reserve(key);
        return cache.find(key);
    };
    auto reservation = cache.reserve(CacheKey().add("slow"));
    auto waiter = std::async(std::launch::async, look_up, "slow");
    CHECK_FALSE(look_up("other"));
    CHECK(waiter.wait_for(std::chrono::milliseconds(100)) == std::future_status::timeout);
    cache.store(CacheKey().add("slow"), "code");
    reservation.reset();
    CHECK(waiter.get() == "code");
}

}  // namespace
}  // namespace nnbench
