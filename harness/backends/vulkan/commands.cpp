#include "harness/backends/vulkan/commands.hpp"

#include <cstring>

#include <fmt/format.h>

namespace nnbench::vulkan {
namespace {

struct Region {
    const DeviceBuffer& buffer;
    vk::DeviceSize offset;
    vk::DeviceSize bytes;

    [[nodiscard]] vk::Buffer handle() const { return buffer.allocation().handle(); }
    [[nodiscard]] vk::DeviceAddress address() const { return buffer.address() + offset; }
};

struct Descriptors {
    vk::raii::DescriptorPool pool = nullptr;
    vk::raii::DescriptorSet set = nullptr;
};

vk::CooperativeVectorMatrixLayoutNV matrix_layout(ConvertMatrix::Order order) {
    using Layout = vk::CooperativeVectorMatrixLayoutNV;
    constexpr std::array layouts{Layout::eRowMajor, Layout::eColumnMajor, Layout::eInferencingOptimal,
                                 Layout::eTrainingOptimal};
    return layouts.at(std::to_underlying(order));
}

vk::ComponentTypeKHR component_type(DType dtype) {
    switch (dtype) {
        case DType::f16:
            return vk::ComponentTypeKHR::eFloat16;
        case DType::bf16:
            return vk::ComponentTypeKHR::eBfloat16;
        case DType::f32:
            return vk::ComponentTypeKHR::eFloat32;
        case DType::i32:
            return vk::ComponentTypeKHR::eSint32;
        case DType::i64:
            return vk::ComponentTypeKHR::eSint64;
        case DType::boolean:
            return vk::ComponentTypeKHR::eUint8;
    }
    std::unreachable();
}

/// Visits a step, and gives the function that records it.
class Translator {
public:
    Translator(Context& context, PipelineCache& pipelines, const Bindings& bindings,
               std::list<DeviceBuffer>& small_buffers)
        : context_(context), pipelines_(pipelines), bindings_(bindings), small_buffers_(small_buffers) {}

    Commands::Recorder operator()(const Launch& launch) const {
        const auto pipeline = pipelines_.get(launch);
        return [pipeline, descriptors = bind(launch, *pipeline), push = pack(launch.arguments),
                grid = launch.grid](const auto& commands) {
            commands.bindPipeline(vk::PipelineBindPoint::eCompute, *pipeline->handle);
            if (descriptors)
                commands.bindDescriptorSets(vk::PipelineBindPoint::eCompute, *pipeline->layout, 0,
                                            *descriptors->set, {});
            commands.template pushConstants<std::byte>(*pipeline->layout, vk::ShaderStageFlagBits::eCompute,
                                                       0, push);
            commands.dispatch(grid[0], grid[1], grid[2]);
        };
    }

    Commands::Recorder operator()(const Fill& fill) const {
        return [to = resolve(fill.buffer), fill](const auto& commands) {
            if (fill.bytes > 0) commands.fillBuffer(to.handle(), to.offset, fill.bytes, fill.word);
        };
    }

    Commands::Recorder operator()(const Copy& copy) const {
        return [from = resolve(copy.from), to = resolve(copy.to), bytes = copy.bytes](const auto& commands) {
            if (bytes > 0)
                commands.copyBuffer(
                    from.handle(), to.handle(),
                    vk::BufferCopy{from.offset, to.offset, static_cast<vk::DeviceSize>(bytes)});
        };
    }

    Commands::Recorder operator()(const ConvertMatrix& convert) const {
        std::size_t needed = 0;
        vk::ConvertCooperativeVectorMatrixInfoNV request{
            .srcSize = static_cast<std::size_t>(convert.from.bytes),
            .pDstSize = &needed,
            .srcComponentType = component_type(convert.from.dtype),
            .dstComponentType = component_type(convert.to.dtype),
            .numRows = static_cast<std::uint32_t>(convert.rows),
            .numColumns = static_cast<std::uint32_t>(convert.columns),
            .srcLayout = matrix_layout(convert.from.order),
            .srcStride = static_cast<std::size_t>(convert.from.stride_bytes),
            .dstLayout = matrix_layout(convert.to.order),
            .dstStride = static_cast<std::size_t>(convert.to.stride_bytes)};
        // With no destination, this only asks for the size.
        static_cast<void>(context_.device().convertCooperativeVectorMatrixNV(request));
        if (std::cmp_greater(needed, convert.to.bytes)) {
            throw DeviceError(fmt::format("a converted matrix needs {} bytes, and the plan left {}", needed,
                                          convert.to.bytes));
        }
        request.srcData.deviceAddress = resolve(convert.from.buffer).address();
        request.dstData.deviceAddress = resolve(convert.to.buffer).address();
        return [request, needed](const auto& commands) mutable {
            request.pDstSize = &needed;
            commands.convertCooperativeVectorMatrixNV(request);
        };
    }

    Commands::Recorder operator()(const LibraryCall& /*call*/) const {
        throw DeviceError("a Vulkan plan cannot call a library");
    }

private:
    [[nodiscard]] Region resolve(const BufferRef& reference) const {
        if (!reference.contents.empty()) {
            // A uniform block's size is a multiple of 16 bytes.
            DeviceBuffer& buffer =
                small_buffers_.emplace_back(context_, round_up(std::ssize(reference.contents), 16));
            buffer.write(0, std::as_bytes(std::span(reference.contents)));
            return {buffer, 0, reference.contents.size()};
        }
        const auto found = bindings_.find(reference.name);
        if (found == bindings_.end())
            throw DeviceError(fmt::format("the plan names an unknown buffer, '{}'", reference.name));
        const BufferView& view = found->second;
        return {dynamic_cast<const DeviceBuffer&>(*view.buffer),
                static_cast<vk::DeviceSize>(view.offset + reference.offset),
                static_cast<vk::DeviceSize>(view.bytes - reference.offset)};
    }

    /// The whole range is pushed, since a shader's block may end in padding or unused members.
    [[nodiscard]] std::vector<std::byte> pack(const std::vector<Argument>& arguments) const {
        std::vector<std::byte> bytes(context_.physical().info.max_argument_bytes);
        Index end = 0;
        const auto append = [&](auto value) {
            end = round_up(end, sizeof value) + sizeof value;
            if (end > std::ssize(bytes))
                throw DeviceError(fmt::format("the push constants pass the device's {} bytes", bytes.size()));
            std::memcpy(&bytes[end - sizeof value], &value, sizeof value);
        };
        for (const Argument& argument : arguments) {
            std::visit(
                [&]<typename Value>(const Value& value) {
                    if constexpr (std::is_same_v<Value, BufferRef>) {
                        append(resolve(value).address());
                    } else if constexpr (std::is_same_v<Value, TensorMap>) {
                        throw DeviceError("Vulkan has no tensor maps");
                    } else if constexpr (std::is_same_v<Value, ByValue>) {
                        throw DeviceError("push constants are numbers and pointers");
                    } else {
                        append(value);
                    }
                },
                argument);
        }
        return bytes;
    }

    [[nodiscard]] std::shared_ptr<Descriptors> bind(const Launch& launch, const Pipeline& pipeline) const {
        if (launch.bindings.empty()) return nullptr;
        const auto& device = context_.device();
        std::vector<vk::DescriptorPoolSize> sizes;
        sizes.reserve(launch.bindings.size());
        for (std::uint32_t binding = 0; binding < launch.bindings.size(); ++binding)
            sizes.push_back({descriptor_type(launch, binding), 1});
        auto descriptors = std::make_shared<Descriptors>();
        descriptors->pool =
            device.createDescriptorPool({.flags = vk::DescriptorPoolCreateFlagBits::eFreeDescriptorSet,
                                         .maxSets = 1,
                                         .poolSizeCount = static_cast<std::uint32_t>(sizes.size()),
                                         .pPoolSizes = sizes.data()});
        descriptors->set = std::move(device
                                         .allocateDescriptorSets({.descriptorPool = *descriptors->pool,
                                                                  .descriptorSetCount = 1,
                                                                  .pSetLayouts = &*pipeline.set_layout})
                                         .front());

        for (std::uint32_t binding = 0; binding < launch.bindings.size(); ++binding) {
            const Region region = resolve(launch.bindings[binding]);
            // Drivers drop accesses past the bound range. Binding the guard band too lets it see them.
            const vk::DeviceSize range = pipeline.reads_buffer_lengths && region.bytes > 0
                                             ? region.bytes
                                             : region.buffer.allocation().bytes() - region.offset;
            const vk::DescriptorBufferInfo buffer{
                region.handle(), region.offset,
                std::min<vk::DeviceSize>(range, context_.physical().info.max_binding_bytes)};
            device.updateDescriptorSets(
                vk::WriteDescriptorSet{.dstSet = *descriptors->set,
                                       .dstBinding = binding,
                                       .descriptorCount = 1,
                                       .descriptorType = descriptor_type(launch, binding),
                                       .pBufferInfo = &buffer},
                {});
        }
        return descriptors;
    }

    Context& context_;
    PipelineCache& pipelines_;
    const Bindings& bindings_;
    std::list<DeviceBuffer>& small_buffers_;
};

}  // namespace

Commands::Commands(Context& context, PipelineCache& pipelines, std::span<const Step> steps,
                   const Bindings& bindings) {
    const Translator translator(context, pipelines, bindings, small_buffers_);
    for (const Step& step : steps) steps_.push_back(checked([&] { return std::visit(translator, step); }));
}

void Commands::record(const vk::raii::CommandBuffer& commands) const {
    for (const Recorder& step : steps_) {
        if (&step != &steps_.front()) full_barrier(commands);
        step(commands);
    }
}

}  // namespace nnbench::vulkan
