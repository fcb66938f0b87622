#pragma once

#include <functional>
#include <vector>

#include "harness/backends/vulkan/pipelines.hpp"

namespace nnbench::vulkan {

/// A plan's steps, turned into commands that can be recorded any number of times.
class Commands final : public Executable {
public:
    Commands(const Context& context, PipelineCache& pipelines, std::span<const Step> steps,
             const Bindings& bindings);

    /// With a barrier between steps, and none before the first or after the last.
    void record(const vk::raii::CommandBuffer& commands) const;

    using Recorder = std::function<void(const vk::raii::CommandBuffer&)>;

private:
    std::vector<Recorder> steps_;
};

}  // namespace nnbench::vulkan
