#pragma once

#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <tuple>

#include "harness/backends/vulkan/context.hpp"
#include "harness/io/code_cache.hpp"

namespace nnbench::vulkan {

struct Pipeline {
    vk::raii::DescriptorSetLayout set_layout = nullptr;
    vk::raii::PipelineLayout layout = nullptr;
    vk::raii::Pipeline handle = nullptr;
    /// Whether the shader asks how long a bound buffer is.
    bool reads_buffer_lengths = false;
    LaunchResources resources;
};

inline vk::DescriptorType descriptor_type(const Launch& launch, std::uint32_t binding) {
    return launch.uniform_bindings.contains(binding) ? vk::DescriptorType::eUniformBuffer
                                                     : vk::DescriptorType::eStorageBuffer;
}

/// Compiles each distinct pipeline once, and keeps it in memory and on disk. Several threads may use it at a
/// time.
class PipelineCache {
public:
    explicit PipelineCache(const Context& context) : context_(context) {}

    std::shared_ptr<const Pipeline> get(const Launch& launch);
    /// Compiles those that it lacks on all cores, and leaves their errors for `get`.
    void precompile(std::span<const Launch* const> launches);

private:
    using Key = std::tuple<Program, std::size_t, std::set<std::uint32_t>, bool>;
    static Key key_of(const Launch& launch) {
        return {launch.program, launch.bindings.size(), launch.uniform_bindings, launch.full_subgroups};
    }

    using Compilation = std::shared_future<std::shared_ptr<const Pipeline>>;

    Compilation compilation(const Launch& launch);
    /// Forgets everything once it has grown large, since specialised pipelines pile up over a sweep. It
    /// keeps them if these launches need no new one.
    void make_room(std::span<const Launch* const> launches);

    const Context& context_;
    /// A driver's own cache may serve only one process at a time, or leave out pipelines that keep
    /// statistics.
    CodeCache disk_{code_cache_folder("vulkan")};
    std::mutex mutex_;
    /// The first thread that needs a pipeline compiles it, and the others wait.
    std::map<Key, Compilation> pipelines_;
};

}  // namespace nnbench::vulkan
