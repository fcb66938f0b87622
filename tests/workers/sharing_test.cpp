#include <chrono>
#include <future>

#include <catch2/catch_test_macros.hpp>

#include "harness/io/code_cache.hpp"
#include "harness/run/case_queue.hpp"
#include "harness/run/open_device.hpp"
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

using Indices = std::vector<std::size_t>;
using Costs = std::vector<CaseCost>;

TEST_CASE("a transfer or a free waits for another worker's timing") {
    const DeviceLockFile file;
    DeviceLock other(file.path(), just_wait);
    std::shared_ptr<void> timing;
    DeviceLock lock(file.path(), [&](const std::function<void()>& wait) {
        timing.reset();
        wait();
    });
    const Machine machine = find_devices();
    REQUIRE_FALSE(machine.devices.empty());
    for (const Adapter& adapter : machine.devices.front().adapters) {
        const auto backend = open_shared(adapter, lock);
        const auto buffer = backend->allocate(4);
        std::array bytes{std::byte{7}, std::byte{}, std::byte{}, std::byte{}};
        timing = other.take(DeviceUse::timing);
        buffer->write(0, bytes);
        CHECK(timing == nullptr);
        bytes = {};
        timing = other.take(DeviceUse::timing);
        buffer->read(0, bytes);
        CHECK(timing == nullptr);
        CHECK(bytes[0] == std::byte{7});
        const Bindings bindings{{"y", {buffer.get(), 0, 4}}};
        auto fill = backend->prepare(std::array<Step, 1>{Fill{{"y"}, 4, 0}}, bindings);
        auto with_a_buffer =
            backend->prepare(std::array<Step, 1>{Copy{{.contents = "word"}, {"y"}, 4}}, bindings);
        timing = other.take(DeviceUse::timing);
        fill.reset();
        CHECK(timing != nullptr);
        with_a_buffer.reset();
        CHECK(timing == nullptr);
    }
}

TEST_CASE("cases that are mostly the host's work come neither first nor last") {
    CaseQueue queue(Costs{{1, 9}, {2}, {2}, {2}, {1, 9}, {26}}, 2);
    CHECK(queue.next_batch(0, 99) == Indices{1, 0, 4, 2, 3});
}

TEST_CASE("workers get runs of equal cost, and one that is nearly done evens its run with the longest") {
    CaseQueue queue(Costs{{8}, {8}, {2}, {2}, {2}, {2}, {2}, {2}, {2}, {2}, {0}, {8}, {8}}, 3);
    const Indices middle = queue.next_batch(1, 99);
    CHECK(middle == Indices{2, 3, 4, 5, 6, 7, 8, 9, 10});
    CHECK(queue.next_batch(0, 99) == Indices{0, 1, 8, 9, 10});
    CHECK_FALSE(queue.start_first(1, middle));
    CHECK(queue.next_batch(1, 3) == Indices{2, 3, 4});
    CHECK(queue.start_first(1, Indices{2, 3, 4}));
    // The longest is now too near to be worth a split.
    CHECK(queue.next_batch(2, 99) == Indices{11, 12});
    CHECK(queue.start_first(2, Indices{11, 12}));

    // It hears of more cases before it starts its last, so that it can prepare them.
    CHECK_FALSE(queue.start_first(2, Indices{12}));
    CHECK(queue.next_batch(2, 99) == Indices{12, 9, 10});
    CHECK(queue.start_first(2, Indices{12, 9, 10}));
}

TEST_CASE("a worker that gives up leaves its cases to one that is not finished") {
    CaseQueue queue(Costs{{1}, {9}, {9}}, 3);
    CHECK(queue.start_first(0, queue.next_batch(0, 1)));
    while (!queue.next_batch(0, 1).empty()) CHECK(queue.start_first(0, queue.next_batch(0, 1)));
    const Indices last = queue.next_batch(2, 99);
    CHECK(queue.hand_over(2));
    CHECK(queue.next_batch(1, 99).back() == last.back());
    CHECK_FALSE(queue.hand_over(1));
}

/// Runs nothing. Every sample takes 2 ms.
class IdleBackend final : public Backend {
public:
    [[nodiscard]] const DeviceInfo& info() const override { return info_; }
    void precompile(std::span<const Launch* const> /*launches*/) override {}
    void run(std::span<Executable* const> /*sequence*/) override {}

    std::unique_ptr<Buffer> allocate(Index bytes) override {
        allocated_bytes = bytes;
        return nullptr;
    }

    std::unique_ptr<Executable> prepare(std::span<const Step> /*steps*/, const Bindings& /*all*/) override {
        return std::make_unique<Executable>();
    }

    std::vector<double> time_parts(Executable& /*prelude*/, std::span<Executable* const> /*parts*/,
                                   int count) override {
        runs += count;
        std::vector<double> times(count, 2000);
        return times;
    }

    Index allocated_bytes = 0;
    std::size_t runs = 0;

private:
    DeviceInfo info_{.vendor = Vendor::nvidia, .memory_bytes = Index{80} << 30};
};

TEST_CASE("Vulkan flushes the cache whose size HIP tells, and a warm card's slow first run is a sample") {
    Adapter adapter{IdleBackend().info(), std::make_unique<IdleBackend>};
    adapter.info.cache_bytes = 50 << 20;
    OpenDevice device({.adapters = {adapter}}, [](const Reply& /*item*/) {});
    auto& backend = dynamic_cast<IdleBackend&>(device.backend(Api::vulkan));
    const auto unused_runs = [&] {
        backend.runs = 0;
        const Timing timing = device.stopwatch(Api::vulkan, {}).measure({}, {}, *backend.prepare({}, {}));
        CHECK(timing.samples_us.size() >= 20);
        return backend.runs - timing.samples_us.size();
    };
    CHECK(unused_runs() > 0);
    CHECK(unused_runs() == 0);
    CHECK(backend.allocated_bytes == 256 << 20);
}

TEST_CASE("workers share a GPU only where that is safe and pays") {
    Device device{.adapters = {{.info = {.vendor = Vendor::nvidia, .memory_bytes = Index{80} << 30}}}};
    const Case small = test::parse_case("sgd count=1000");
    const Case large = test::parse_case("sgd count=2000000000");
    const Kernel builtin{.is_builtin = true};
    const Kernel host_code{.operations = {"sgd"}, .plan = [](const Case&, const DeviceInfo&) -> Planned {
                               return Plan{.steps = {LibraryCall{}}};
                           }};
    const Schedule many{&device, std::vector<ScheduledCase>(64, {&small, {&builtin}})};
    const auto with = [&](ScheduledCase last) {
        Schedule schedule = many;
        schedule.cases.push_back(std::move(last));
        return schedule;
    };
    CHECK(count_workers({}, many, 1, 16) == 5);
    CHECK(count_workers({}, many, 2, 16) == 2);
    CHECK(count_workers({}, many, 1, 2) == 1);
    CHECK(count_workers({}, {&device, {many.cases.front()}}, 1, 16) == 1);
    CHECK(count_workers({}, with({&large, {&builtin}}), 1, 16) == 1);
    CHECK(count_workers({.workers = 3}, with({&small, {&host_code}}), 1, 16) == 1);
    Kernel rewritten = builtin;
    rewritten.earlier_form = std::make_shared<Kernel>(host_code);
    CHECK(count_workers({}, with({&small, {&rewritten}}), 1, 16) == 1);
    CHECK(count_workers({}, with({.problem = &small, .unsupported_kernels = {&rewritten}}), 1, 16) == 1);
    device.adapters.front().info.max_buffer_bytes = Index{80} << 30;
    const Kernel greedy{.operations = {"sgd"}, .plan = [](const Case&, const DeviceInfo&) -> Planned {
                            return Plan{.workspace_bytes = Index{25} << 30};
                        }};
    CHECK(count_workers({}, with({&small, {&greedy}}), 1, 16) == 2);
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
