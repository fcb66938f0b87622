// Runs functions on buffers in the worker's own memory, and times them with the host's clock.
#include "harness/backends/host/backend.hpp"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <new>

#include <unistd.h>

#include "harness/core/error.hpp"
#include "harness/core/parallel.hpp"

namespace nnbench {
namespace {

class HostBuffer final : public Buffer {
public:
    explicit HostBuffer(Index bytes) : memory_(static_cast<std::byte*>(::operator new(bytes, alignment))) {}
    ~HostBuffer() override { ::operator delete(memory_, alignment); }
    HostBuffer(const HostBuffer&) = delete;
    HostBuffer& operator=(const HostBuffer&) = delete;

    void write(Index offset, std::span<const std::byte> bytes) override {
        std::ranges::copy(bytes, at(offset));
    }
    void read(Index offset, std::span<std::byte> bytes) override {
        std::copy_n(at(offset), bytes.size(), bytes.begin());
    }

    [[nodiscard]] std::byte* at(Index offset) const { return memory_ + offset; }

private:
    static constexpr std::align_val_t alignment{256};

    std::byte* memory_;
};

class HostExecutable final : public Executable {
public:
    HostExecutable(std::span<const Step> steps, const Bindings& bindings) {
        for (const Step& step : steps) std::visit([&](const auto& each) { add(each, bindings); }, step);
    }

    [[nodiscard]] TimingMethod timing_method() const override { return TimingMethod::host_clock; }

    /// Gives the microseconds that the steps took.
    double run() const {
        std::chrono::duration<double, std::micro> total{};
        for (const auto& [work, collect] : commands_) {
            const auto start = std::chrono::steady_clock::now();
            work();
            total += std::chrono::steady_clock::now() - start;
            if (collect) collect(nullptr);
        }
        return total.count();
    }

private:
    struct BoundStep {
        std::function<void()> work;
        std::function<void(void* stream)> collect;
    };

    static void* address(const BufferRef& buffer, const Bindings& bindings) {
        const BufferView& view = bindings.at(buffer.name);
        return static_cast<HostBuffer*>(view.buffer)->at(view.offset + buffer.offset);
    }

    void add(const Fill& fill, const Bindings& bindings) {
        auto* words = static_cast<std::uint32_t*>(address(fill.buffer, bindings));
        commands_.push_back({[words, fill] { std::fill_n(words, fill.bytes / 4, fill.word); }});
    }

    void add(const Copy& copy, const Bindings& bindings) {
        commands_.push_back({[to = address(copy.to, bindings), from = address(copy.from, bindings),
                              bytes = copy.bytes] { std::memcpy(to, from, bytes); }});
    }

    void add(const Launch& launch, const Bindings& bindings) {
        if (!launch.on_host) throw RequestError("the host cannot run " + launch.program.name);
        std::vector<void*> addresses;
        for (const Argument& argument : launch.arguments) {
            if (const auto* buffer = std::get_if<BufferRef>(&argument))
                addresses.push_back(address(*buffer, bindings));
        }
        commands_.push_back({[addresses, on_host = launch.on_host] { on_host(addresses); }});
    }

    void add(const LibraryCall& call, const Bindings& bindings) {
        std::vector<void*> addresses;
        addresses.reserve(call.buffers.size());
        for (const BufferRef& buffer : call.buffers) addresses.push_back(address(buffer, bindings));
        commands_.push_back(
            {[addresses, enqueue = call.enqueue] { enqueue(addresses, nullptr); }, call.collect});
    }

    static void add(const ConvertMatrix& /*conversion*/, const Bindings& /*bindings*/) {
        throw RequestError("only Vulkan converts matrices");
    }

    std::vector<BoundStep> commands_;
};

class HostMemoryBackend final : public Backend {
public:
    explicit HostMemoryBackend(DeviceInfo info) : info_(std::move(info)) {}

    [[nodiscard]] const DeviceInfo& info() const override { return info_; }
    std::unique_ptr<Buffer> allocate(Index bytes) override { return std::make_unique<HostBuffer>(bytes); }
    void precompile(std::span<const Launch* const> /*launches*/) override {}

    std::unique_ptr<Executable> prepare(std::span<const Step> steps, const Bindings& bindings) override {
        return std::make_unique<HostExecutable>(steps, bindings);
    }

    void run(std::span<Executable* const> sequence) override {
        for (Executable* executable : sequence) static_cast<HostExecutable*>(executable)->run();
    }

    std::vector<double> time_parts(Executable& prelude, std::span<Executable* const> parts,
                                   int count) override {
        std::vector<double> microseconds;
        for (int run = 0; run < count; ++run) {
            static_cast<HostExecutable&>(prelude).run();
            for (Executable* part : parts) microseconds.push_back(static_cast<HostExecutable*>(part)->run());
        }
        return microseconds;
    }

private:
    DeviceInfo info_;
};

DeviceInfo describe_host() {
    const Index memory = Index{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGE_SIZE);
    return {.api = Api::host,
            .name = "host CPU",
            .driver = "the worker's own process",
            .is_cpu = true,
            .compute_units = static_cast<int>(thread_count()),
            .subgroup_size = 1,
            .max_workgroup_size = 1,
            .max_grid = {max_index, max_index, max_index},
            .cache_bytes = std::max<Index>(sysconf(_SC_LEVEL3_CACHE_SIZE), 0),
            .memory_bytes = memory,
            .max_buffer_bytes = memory,
            .max_binding_bytes = memory};
}

}  // namespace

void add_host_adapter(Machine& machine) {
    const DeviceInfo info = describe_host();
    const Adapter adapter{info, [info] { return std::make_unique<HostMemoryBackend>(info); }};
    for (Device& device : machine.devices) {
        if (device.is_cpu()) device.adapters.push_back(adapter);
    }
    if (std::ranges::none_of(machine.devices, &Device::is_cpu))
        machine.devices.push_back({static_cast<int>(machine.devices.size()), info.name, {adapter}});
}

}  // namespace nnbench
