#include "harness/backends/vulkan/pipelines.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/ranges.h>

#include "harness/backends/compilations.hpp"
#include "harness/backends/vulkan/statistics.hpp"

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

void create_layouts(Pipeline& pipeline, const Context& context, const Launch& launch) {
    const auto binding_count = static_cast<std::uint32_t>(launch.bindings.size());
    std::vector<vk::DescriptorSetLayoutBinding> bindings;
    bindings.reserve(binding_count);
    for (std::uint32_t binding = 0; binding < binding_count; ++binding) {
        bindings.push_back({.binding = binding,
                            .descriptorType = descriptor_type(launch, binding),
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

LaunchResources resources_of(const Context& context, vk::Pipeline pipeline) {
    if (context.device().getPipelineExecutablePropertiesKHR({.pipeline = pipeline}).empty()) return {};
    using Format = vk::PipelineExecutableStatisticFormatKHR;
    PipelineStatistics statistics;
    for (const auto& found : context.device().getPipelineExecutableStatisticsKHR({.pipeline = pipeline})) {
        // All that is read fits 32 bits, and NVIDIA's driver sets bits above those of its local memory size.
        if (found.format == Format::eUint64 || found.format == Format::eInt64)
            statistics[found.name.data()] = static_cast<std::uint32_t>(found.value.u64);
    }
    const PhysicalDevice& device = context.physical();
    return resources_from(statistics, device.info.subgroup_size, device.most_resident_subgroups);
}

Pipeline compile(const Context& context, const Launch& launch, const vk::raii::PipelineCache& known_code) {
    const Program& program = launch.program;
    std::vector<std::uint32_t> words(program.code.size() / 4);
    std::memcpy(words.data(), program.code.data(), words.size() * 4);
    const auto module =
        context.device().createShaderModule({.codeSize = words.size() * 4, .pCode = words.data()});

    std::map<std::uint32_t, std::uint32_t> by_id = program.constants_by_id;
    for (std::uint32_t id = 0; id < program.constants.size(); ++id) by_id[id] = program.constants[id];
    std::vector<vk::SpecializationMapEntry> entries;
    std::vector<std::uint32_t> values;
    for (const auto& [id, value] : by_id) {
        entries.push_back(
            {.constantID = id, .offset = static_cast<std::uint32_t>(values.size() * 4), .size = 4});
        values.push_back(value);
    }
    const vk::SpecializationInfo constants{.mapEntryCount = static_cast<std::uint32_t>(entries.size()),
                                           .pMapEntries = entries.data(),
                                           .dataSize = entries.size() * 4,
                                           .pData = values.data()};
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
    create_layouts(pipeline, context, launch);
    // The specification says that keeping statistics must not change the code.
    const bool has_statistics = context.physical()
                                    .features.get<vk::PhysicalDevicePipelineExecutablePropertiesFeaturesKHR>()
                                    .pipelineExecutableInfo == vk::True;
    const vk::PipelineCreateFlags flags =
        has_statistics ? vk::PipelineCreateFlagBits::eCaptureStatisticsKHR : vk::PipelineCreateFlags();
    pipeline.handle = context.device().createComputePipeline(
        known_code, {.flags = flags, .stage = stage, .layout = *pipeline.layout});
    if (has_statistics) pipeline.resources = resources_of(context, *pipeline.handle);
    return pipeline;
}

/// The driver decides whether stored code suits a pipeline, so a key that says too little costs only time.
CacheKey disk_key(const DeviceInfo& device, const Launch& launch) {
    const Program& program = launch.program;
    CacheKey key;
    key.add(device.name).add(device.driver).add(program.code).add(program.entry);
    key.add(fmt::format("{} {} {} {} {}", program.constants, program.constants_by_id, launch.bindings.size(),
                        launch.uniform_bindings, launch.full_subgroups));
    return key;
}

Pipeline load_or_compile(const Context& context, const Launch& launch, const CodeCache& disk) {
    const CacheKey key = disk_key(context.physical().info, launch);
    const auto reservation = disk.reserve(key);
    const std::string stored = disk.find(key).value_or("");
    const auto code = context.device().createPipelineCache(
        {.initialDataSize = stored.size(), .pInitialData = stored.data()});
    Pipeline pipeline = compile(context, launch, code);
    const std::vector<std::uint8_t> bytes = code.getData();
    if (bytes.size() > sizeof(vk::PipelineCacheHeaderVersionOne) && bytes.size() != stored.size())
        disk.store(key, std::string(bytes.begin(), bytes.end()));
    return pipeline;
}

}  // namespace

PipelineCache::Compilation PipelineCache::compilation(const Launch& launch) {
    const std::scoped_lock lock(mutex_);
    auto& entry = pipelines_[key_of(launch)];
    if (!entry.valid()) {
        entry = std::async(std::launch::deferred, [this, launch] {
            return std::make_shared<const Pipeline>(
                checked([&] { return load_or_compile(context_, launch, disk_); }));
        });
    }
    return entry;
}

std::shared_ptr<const Pipeline> PipelineCache::get(const Launch& launch) {
    return compilation(launch).get();
}

void PipelineCache::make_room(std::span<const Launch* const> launches) {
    constexpr std::size_t capacity = 2048;
    const std::scoped_lock lock(mutex_);
    const auto is_new = [&](const Launch* launch) { return !pipelines_.contains(key_of(*launch)); };
    if (pipelines_.size() > capacity && std::ranges::any_of(launches, is_new)) pipelines_.clear();
}

void PipelineCache::precompile(std::span<const Launch* const> launches) {
    make_room(launches);
    std::vector<Compilation> jobs;
    jobs.reserve(launches.size());
    for (const Launch* launch : launches) jobs.push_back(compilation(*launch));
    finish_compilations(std::move(jobs));
}

}  // namespace nnbench::vulkan
