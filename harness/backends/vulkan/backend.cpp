#include "harness/backends/vulkan/backend.hpp"

#include <algorithm>

#include "harness/backends/clock_monitor.hpp"
#include "harness/backends/vulkan/commands.hpp"

namespace nnbench::vulkan {
namespace {

void record(const Executable& executable, const vk::raii::CommandBuffer& commands) {
    dynamic_cast<const Commands&>(executable).record(commands);
}

class VulkanBackend final : public Backend {
public:
    explicit VulkanBackend(std::shared_ptr<const PhysicalDevice> physical)
        : context_(std::move(physical)), pipelines_(context_) {}

    [[nodiscard]] const DeviceInfo& info() const override { return context_.physical().info; }

    std::unique_ptr<Buffer> allocate(Index bytes) override {
        return std::make_unique<DeviceBuffer>(context_, bytes);
    }

    void precompile(std::span<const Launch* const> launches) override { pipelines_.precompile(launches); }

    std::unique_ptr<Executable> prepare(std::span<const Step> steps, const Bindings& bindings) override {
        return std::make_unique<Commands>(context_, pipelines_, steps, bindings);
    }

    void run(std::span<Executable* const> sequence) override {
        context_.submit([&](const auto& commands) {
            for (const Executable* executable : sequence) {
                record(*executable, commands);
                full_barrier(commands);
            }
        });
    }

    std::vector<double> time_parts(Executable& prelude, std::span<Executable* const> parts,
                                   int count) override {
        const std::uint32_t stamps = 2 * count * parts.size();
        const vk::raii::QueryPool& pool = stamp_pool(stamps);
        context_.submit([&](const auto& commands) {
            commands.resetQueryPool(*pool, 0, stamps);
            for (std::uint32_t stamp = 0; stamp < stamps;) {
                record(prelude, commands);
                full_barrier(commands);
                for (const Executable* part : parts) {
                    commands.writeTimestamp2(vk::PipelineStageFlagBits2::eAllCommands, *pool, stamp++);
                    record(*part, commands);
                    commands.writeTimestamp2(vk::PipelineStageFlagBits2::eAllCommands, *pool, stamp++);
                    full_barrier(commands);
                }
            }
        });
        const auto [status, ticks] = checked([&] {
            constexpr auto size = sizeof(std::uint64_t);
            return pool.getResults<std::uint64_t>(
                0, stamps, stamps * size, size,
                vk::QueryResultFlagBits::e64 | vk::QueryResultFlagBits::eWait);
        });
        if (status != vk::Result::eSuccess) throw DeviceError("the device's timestamps were not ready");

        // The counter may be narrower than 64 bits, and wrap.
        const std::uint64_t mask = ~std::uint64_t{0} >> (64 - context_.physical().timestamp_bits);
        std::vector<double> microseconds;
        for (std::uint32_t stamp = 0; stamp < stamps; stamp += 2) {
            microseconds.push_back(static_cast<double>((ticks[stamp + 1] - ticks[stamp]) & mask) *
                                   context_.physical().nanoseconds_per_tick / 1000);
        }
        return microseconds;
    }

    void guard_transfers(const TakeTurn& take_turn) override { context_.take_turn = take_turn; }

    LaunchResources resources(const Launch& launch) override { return pipelines_.get(launch)->resources; }

    std::optional<ClockRate> clock_rate() override {
        if (!clock_) clock_ = clock_monitor_for(info());
        return clock_();
    }

private:
    /// It is kept, since making one takes longer than most batches of samples.
    const vk::raii::QueryPool& stamp_pool(std::uint32_t stamps) {
        if (stamps > pooled_stamps_) {
            const std::uint32_t count = std::max(stamps, 1024U);
            stamp_pool_ = checked([&] {
                return context_.device().createQueryPool(
                    {.queryType = vk::QueryType::eTimestamp, .queryCount = count});
            });
            pooled_stamps_ = count;
        }
        return stamp_pool_;
    }

    Context context_;
    PipelineCache pipelines_;
    vk::raii::QueryPool stamp_pool_ = nullptr;
    std::uint32_t pooled_stamps_ = 0;
    ClockMonitor clock_;
};

}  // namespace

std::unique_ptr<Backend> open_backend(std::shared_ptr<const PhysicalDevice> physical) {
    return checked([&] { return std::make_unique<VulkanBackend>(std::move(physical)); });
}

}  // namespace nnbench::vulkan
