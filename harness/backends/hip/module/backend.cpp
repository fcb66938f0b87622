#include <optional>

#include "harness/backends/clock_monitor.hpp"
#include "harness/backends/hip/discovery.hpp"
#include "harness/backends/hip/module/platform.hpp"
#include "harness/backends/hip/module/timer.hpp"
#include "harness/backends/hip/module/toolchain.hpp"

namespace nnbench::hip {
namespace {

class HipBackend final : public Backend {
public:
    HipBackend(int ordinal, DeviceInfo info)
        : info_(std::move(info)),
          queue_(std::make_shared<Queue>(ordinal)),
          compiler_(toolchain_for(info_), CodeCache(code_cache_folder("hip"))) {
        // Later it would queue behind other programs, while its worker held the whole device.
        const Launch gate = Timer::gate_launch();
        compiler_.precompile(std::array{&gate});
    }

    [[nodiscard]] const DeviceInfo& info() const override { return info_; }

    std::unique_ptr<Buffer> allocate(Index bytes) override {
        return std::make_unique<HipBuffer>(queue_, bytes);
    }

    void precompile(std::span<const Launch* const> launches) override { compiler_.precompile(launches); }

    std::unique_ptr<Executable> prepare(std::span<const Step> steps, const Bindings& bindings) override {
        queue_->activate();
        return std::make_unique<HipExecutable>(steps, bindings, kernels_, queue_);
    }

    void run(std::span<Executable* const> sequence) override {
        queue_->activate();
        for (Executable* executable : sequence) {
            static_cast<HipExecutable*>(executable)->enqueue(queue_->stream());
            static_cast<HipExecutable*>(executable)->collect(queue_->stream());
        }
        queue_->wait();
    }

    std::vector<double> time_parts(Executable& prelude, std::span<Executable* const> parts,
                                   int count) override {
        queue_->activate();
        if (!timer_) timer_.emplace(*queue_, kernels_);
        std::vector<HipExecutable*> timed;
        timed.reserve(parts.size());
        for (Executable* part : parts) timed.push_back(static_cast<HipExecutable*>(part));
        return timer_->time(static_cast<HipExecutable&>(prelude), timed, count);
    }

    void guard_transfers(const TakeTurn& take_turn) override { queue_->take_turn = take_turn; }

    LaunchResources resources(const Launch& launch) override {
        queue_->activate();
        return kernels_.load(launch)->resources(launch, info_);
    }

    std::optional<ClockRate> clock_rate() override {
        if (!clock_) clock_ = clock_monitor_for(info());
        return clock_();
    }

private:
    DeviceInfo info_;
    std::shared_ptr<Queue> queue_;
    Compiler compiler_;
    LoadedKernels kernels_{compiler_, info_};
    std::optional<Timer> timer_;
    ClockMonitor clock_;
};

void add_device(Discovery& discovery, int ordinal) {
    DeviceInfo info = describe_device(ordinal);
    if (const std::string obstacle = toolchain_for(info).obstacle; !obstacle.empty()) {
        discovery.absences.push_back("HIP cannot use " + info.name + ": " + obstacle);
        discovery.unusable.push_back(std::move(info));
        return;
    }
    info.max_buffer_bytes = info.max_binding_bytes = info.memory_bytes;
    info.max_argument_bytes = 4096;
    info.max_bindings = static_cast<int>(info.max_argument_bytes / sizeof(void*));
    discovery.adapters.push_back(
        {info, [ordinal, info] { return std::make_unique<HipBackend>(ordinal, info); }});
}

}  // namespace
}  // namespace nnbench::hip

void nnbench_hip_discover(nnbench::Discovery& discovery) {
    int count = 0;
    const hipError_t status = hipGetDeviceCount(&count);
    if (status != hipErrorNoDevice) nnbench::hip::check(status, "start the driver");
    if (count == 0) throw nnbench::DeviceError("the driver finds no device");
    for (int ordinal = 0; ordinal < count; ++ordinal) nnbench::hip::add_device(discovery, ordinal);
}
