#include "harness/backends/hip/module/executable.hpp"

#include <cstring>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/backends/hip/module/platform.hpp"

namespace nnbench::hip {
namespace {

constexpr int entries_of_a_library_call = 8;

void check_limits(const Launch& launch, const LoadedKernel& kernel, const DeviceInfo& device) {
    const auto require = [&](bool holds, std::string_view what, const auto& asked, const auto& limit) {
        if (holds) return;
        throw RequestError(fmt::format("{}: the launch of {} asks for {} {}, and the limit is {}",
                                       launch.program.name, launch.program.entry, what, asked, limit));
    };
    const auto within = [](const std::array<Index, 3>& shape, const std::array<Index, 3>& limit) {
        return std::ranges::equal(shape, limit,
                                  [](Index size, Index most) { return size >= 1 && size <= most; });
    };
    require(within(launch.grid, device.max_grid), "a grid of", launch.grid, device.max_grid);
    require(within(launch.workgroup, device.max_workgroup_shape), "a workgroup of", launch.workgroup,
            device.max_workgroup_shape);
    const Index threads = checked_product(launch.workgroup);
    require(threads <= kernel.max_threads, "a thread count of", threads, kernel.max_threads);
    require(launch.dynamic_shared_bytes <= kernel.max_dynamic_shared_bytes, "a dynamic shared memory size of",
            launch.dynamic_shared_bytes, kernel.max_dynamic_shared_bytes);
    require(device.has(feature::clusters) || checked_product(launch.cluster) == 1, "a cluster of",
            launch.cluster, 1);
}

/// Turns each kind of step into a command.
class Binder {
public:
    Binder(const Bindings& bindings, LoadedKernels& kernels, std::function<void*(std::string_view)> upload)
        : bindings_(bindings), kernels_(kernels), upload_(std::move(upload)) {}

    Command operator()(const Launch& launch) {
        const auto kernel = kernels_.load(launch);
        check_limits(launch, *kernel, kernels_.device());
        check(allow_launch(kernel->function, launch), "set the limits of " + launch.program.entry);

        auto values = std::make_shared<std::vector<ArgumentBytes>>();
        for (const Argument& argument : launch.arguments) {
            values->push_back(std::visit([&](const auto& value) { return encode(value); }, argument));
        }
        std::vector<void*> pointers;
        for (ArgumentBytes& value : *values) pointers.push_back(&value);
        return [kernel, launch, values, pointers,
                action = "launch " + launch.program.entry](hipStream_t stream) mutable {
            check(launch_kernel(kernel->function, launch, pointers.data(), stream), action);
        };
    }

    Command operator()(const Fill& fill) const {
        return [to = address(fill.buffer, fill.bytes), words = fill.bytes / 4,
                word = static_cast<int>(fill.word)](hipStream_t stream) {
            if (words > 0) check(hipMemsetD32Async(to, word, words, stream), "fill a buffer");
        };
    }

    Command operator()(const Copy& copy) const {
        return [to = address(copy.to, copy.bytes), from = address(copy.from, copy.bytes),
                bytes = copy.bytes](hipStream_t stream) {
            if (bytes > 0) check(hipMemcpyDtoDAsync(to, from, bytes, stream), "copy a buffer");
        };
    }

    [[nodiscard]] std::vector<void*> addresses_of(const LibraryCall& call) const {
        std::vector<void*> addresses;
        addresses.reserve(call.buffers.size());
        for (const BufferRef& buffer : call.buffers) addresses.push_back(address(buffer));
        return addresses;
    }

    Command operator()(const LibraryCall& call) const {
        const std::vector<void*> addresses = addresses_of(call);
        if (!call.on_any_stream)
            return [addresses, enqueue = call.enqueue](hipStream_t stream) { enqueue(addresses, stream); };
        const auto events = std::make_shared<std::array<Event, 2>>();
        for (Event& event : *events) event = make_event(hipEventDisableTiming);
        return [addresses, enqueue = call.enqueue, events](hipStream_t stream) {
            check(fork_to_all_streams(stream, events->front().get()), "make the other streams wait");
            enqueue(addresses, stream);
            check(join_all_streams(stream, events->back().get()), "wait for the other streams");
        };
    }

    Command operator()(const ConvertMatrix&) const { throw RequestError("only Vulkan converts matrices"); }

private:
    [[nodiscard]] void* address(const BufferRef& buffer, Index bytes = 0) const {
        if (!buffer.contents.empty()) return upload_(buffer.contents);
        const auto found = bindings_.find(buffer.name);
        if (found == bindings_.end())
            throw RequestError(fmt::format("there is no buffer named {}", buffer.name));
        const BufferView& view = found->second;
        if (buffer.offset < 0 || buffer.offset + bytes > view.bytes) {
            throw RequestError(fmt::format("a step uses {} bytes from offset {} of {}, which has {}", bytes,
                                           buffer.offset, buffer.name, view.bytes));
        }
        return static_cast<HipBuffer*>(view.buffer)->address(view.offset + buffer.offset, bytes);
    }

    [[nodiscard]] ArgumentBytes encode(const BufferRef& buffer) const { return encode(address(buffer)); }
    [[nodiscard]] ArgumentBytes encode(const TensorMap& map) const {
        return encode_tensor_map(map, address(map.buffer));
    }
    [[nodiscard]] static ArgumentBytes encode(const ByValue& value) {
        ArgumentBytes encoded;
        if (value.bytes.size() > encoded.bytes.size())
            throw RequestError(fmt::format("an argument has more than {} bytes", encoded.bytes.size()));
        std::memcpy(encoded.bytes.data(), value.bytes.data(), value.bytes.size());
        return encoded;
    }

    template <typename Scalar>
    [[nodiscard]] ArgumentBytes encode(const Scalar& value) const {
        return bytes_of(value);
    }

    const Bindings& bindings_;
    LoadedKernels& kernels_;
    std::function<void*(std::string_view)> upload_;
};

}  // namespace

HipExecutable::HipExecutable(std::span<const Step> steps, const Bindings& bindings, LoadedKernels& kernels,
                             const std::shared_ptr<Queue>& queue) {
    Binder binder(bindings, kernels, [&](std::string_view contents) -> void* {
        HipBuffer& buffer = small_buffers_.emplace_back(queue, std::ssize(contents));
        buffer.write(0, std::as_bytes(std::span(contents)));
        return buffer.address(0, 0);
    });
    for (const Step& step : steps) {
        commands_.push_back(std::visit(binder, step));
        const auto* call = std::get_if<LibraryCall>(&step);
        queue_entries_ += call != nullptr ? entries_of_a_library_call : 1;
        calls_user_code_ |= call != nullptr && call->on_any_stream;
        if (call != nullptr && call->collect) collectors_.emplace_back(call->collect);
        if (call != nullptr && call->capture)
            capture_ = std::bind_front(call->capture, binder.addresses_of(*call));
    }
    blocks_host_ = calls_user_code_ && !can_queue_across_streams();
}

void HipExecutable::enqueue(hipStream_t stream) {
    for (const Command& command : commands_) command(stream);
    has_run_ = true;
}

void HipExecutable::collect(hipStream_t stream) {
    for (const Command& collector : collectors_) collector(stream);
}

bool HipExecutable::capture(hipStream_t stream) {
    if (!capture_) return false;
    method_ = std::exchange(capture_, nullptr)(stream) ? TimingMethod::graph : TimingMethod::eager;
    return method_ == TimingMethod::graph;
}

TimingMethod HipExecutable::timing_method() const {
    return method_ == TimingMethod::queued && blocks_host_ ? TimingMethod::eager : method_;
}

}  // namespace nnbench::hip
