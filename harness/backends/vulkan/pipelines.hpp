#pragma once

#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <tuple>

#include "harness/backends/vulkan/context.hpp"

namespace nnbench::vulkan {

struct Pipeline {
    vk::raii::DescriptorSetLayout set_layout = nullptr;
    vk::raii::PipelineLayout layout = nullptr;
    vk::raii::Pipeline handle = nullptr;
    /// Whether the shader asks how long a bound buffer is.
    bool reads_buffer_lengths = false;
};

inline vk::DescriptorType descriptor_type(const Launch& launch, std::uint32_t binding) {
    return launch.uniform_bindings.contains(binding) ? vk::DescriptorType::eUniformBuffer
                                                     : vk::DescriptorType::eStorageBuffer;
}

/// Compiles each distinct pipeline once. Several threads may use it at a time.
class PipelineCache {
public:
    explicit PipelineCache(const Context& context) : context_(context) {}

    std::shared_ptr<const Pipeline> get(const Launch& launch);
    /// Forgets everything once it has grown large, since specialised pipelines pile up over a sweep. It
    /// keeps them if these launches need no new one.
    void make_room(std::span<const Launch* const> launches);

    /// Compiles it once more, since a driver may leave out of its own cache a pipeline that keeps statistics.
    LaunchResources resources(const Launch& launch);

private:
    using Key = std::tuple<Program, std::size_t, std::set<std::uint32_t>, bool>;
    static Key key_of(const Launch& launch) {
        return {launch.program, launch.bindings.size(), launch.uniform_bindings, launch.full_subgroups};
    }

    const Context& context_;
    std::mutex mutex_;
    /// The first thread that needs a pipeline compiles it, and the others wait.
    std::map<Key, std::shared_future<std::shared_ptr<const Pipeline>>> pipelines_;
    std::map<Key, LaunchResources> resources_;
};

}  // namespace nnbench::vulkan
