#pragma once

#include <functional>
#include <list>
#include <vector>

#include "harness/backends/vulkan/pipelines.hpp"

namespace nnbench::vulkan {

/// A plan's steps, turned into commands that can be recorded any number of times.
class Commands final : public Executable {
public:
    Commands(Context& context, PipelineCache& pipelines, std::span<const Step> steps,
             const Bindings& bindings);

    /// With a barrier between steps, and none before the first or after the last.
    void record(const vk::raii::CommandBuffer& commands) const;

    using Recorder = std::function<void(const vk::raii::CommandBuffer&)>;

private:
    std::list<DeviceBuffer> small_buffers_;
    std::vector<Recorder> steps_;
};

}  // namespace nnbench::vulkan
