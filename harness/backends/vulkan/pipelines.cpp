#include "harness/backends/vulkan/pipelines.hpp"

#include <algorithm>
#include <cstring>

namespace nnbench::vulkan {
namespace {

bool uses_array_length(std::span<const std::uint32_t> words) {
    constexpr std::size_t header_words = 5;
    constexpr std::uint32_t op_array_length = 68;
    for (std::size_t at = header_words; at < words.size(); at += std::max(words[at] >> 16, 1U)) {
        if ((words[at] & 0xffff) == op_array_length) return true;
    }
    return false;
}

void create_layouts(Pipeline& pipeline, const Context& context, std::uint32_t binding_count) {
    std::vector<vk::DescriptorSetLayoutBinding> bindings;
    bindings.reserve(binding_count);
    for (std::uint32_t binding = 0; binding < binding_count; ++binding) {
        bindings.push_back({.binding = binding,
                            .descriptorType = vk::DescriptorType::eStorageBuffer,
                            .descriptorCount = 1,
                            .stageFlags = vk::ShaderStageFlagBits::eCompute});
    }
    pipeline.set_layout = context.device().createDescriptorSetLayout(
        {.bindingCount = binding_count, .pBindings = bindings.data()});
    const vk::PushConstantRange push{
        .stageFlags = vk::ShaderStageFlagBits::eCompute,
        .size = static_cast<std::uint32_t>(context.physical().info.max_argument_bytes)};
    pipeline.layout = context.device().createPipelineLayout({.setLayoutCount = 1,
                                                             .pSetLayouts = &*pipeline.set_layout,
                                                             .pushConstantRangeCount = 1,
                                                             .pPushConstantRanges = &push});
}

Pipeline compile(const Context& context, const Launch& launch) {
    const Program& program = launch.program;
    std::vector<std::uint32_t> words(program.code.size() / 4);
    std::memcpy(words.data(), program.code.data(), words.size() * 4);
    const auto module =
        context.device().createShaderModule({.codeSize = words.size() * 4, .pCode = words.data()});

    std::vector<vk::SpecializationMapEntry> entries;
    entries.reserve(program.constants.size());
    for (std::uint32_t id = 0; id < program.constants.size(); ++id)
        entries.push_back({.constantID = id, .offset = id * 4, .size = 4});
    const vk::SpecializationInfo constants{.mapEntryCount = static_cast<std::uint32_t>(entries.size()),
                                           .pMapEntries = entries.data(),
                                           .dataSize = entries.size() * 4,
                                           .pData = program.constants.data()};
    vk::PipelineShaderStageCreateInfo stage{.stage = vk::ShaderStageFlagBits::eCompute,
                                            .module = *module,
                                            .pName = program.entry.c_str(),
                                            .pSpecializationInfo = &constants};
    // From SPIR-V 1.6 on a driver may choose another subgroup size than the one that plans were made for.
    const vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo subgroup{
        .requiredSubgroupSize = static_cast<std::uint32_t>(context.physical().info.subgroup_size)};
    if (launch.full_subgroups) {
        stage.flags = vk::PipelineShaderStageCreateFlagBits::eRequireFullSubgroups;
        if (context.physical().can_require_subgroup_size) stage.pNext = &subgroup;
    }

    Pipeline pipeline{.reads_buffer_lengths = uses_array_length(words)};
    create_layouts(pipeline, context, launch.bindings.size());
    pipeline.handle =
        context.device().createComputePipeline(nullptr, {.stage = stage, .layout = *pipeline.layout});
    return pipeline;
}

}  // namespace

std::shared_ptr<const Pipeline> PipelineCache::get(const Launch& launch) {
    std::unique_lock lock(mutex_);
    auto& entry = pipelines_[key_of(launch)];
    if (!entry.valid()) {
        entry = std::async(std::launch::deferred, [this, launch] {
            return std::make_shared<const Pipeline>(checked([&] { return compile(context_, launch); }));
        });
    }
    const auto pipeline = entry;
    lock.unlock();
    return pipeline.get();
}

void PipelineCache::make_room(std::span<const Launch* const> launches) {
    constexpr std::size_t capacity = 2048;
    const std::scoped_lock lock(mutex_);
    const auto is_new = [&](const Launch* launch) { return !pipelines_.contains(key_of(*launch)); };
    if (pipelines_.size() > capacity && std::ranges::any_of(launches, is_new)) pipelines_.clear();
}

}  // namespace nnbench::vulkan
