#pragma once

#include <optional>
#include <string_view>

#include "harness/core/plan.hpp"
#include "kernels/common/reduction_tiling.hpp"

// A reduction's Slang and HIP kernels take the same arguments and sizes, so one plan serves both.
namespace nnbench::reduction {

/// A kernel does the `whole` job, or one of the two passes of a split reduction.
enum class Phase { whole, measure, apply };

/// kernels/FAMILY/vulkan/STEM.slang and kernels/FAMILY/hip/STEM.hip.
struct Source {
    std::string_view family;
    std::string_view stem;
    std::string_view entry;  ///< In HIP.
    std::optional<DType> dtype;
    /// The shader's name, if it is not the stem.
    std::string_view shader;
};

/// `sizes` follow the tiling's own.
Launch tiled_launch(const Source& source, const DeviceInfo& device, const Tiling& tiling, Phase phase,
                    const Sizes& sizes, std::vector<Argument> arguments);

/// With the tiling's note and variants.
Plan tiled_plan(const Tiling& tiling, std::vector<Step> steps, Index workspace_bytes);

/// The workgroup of a kernel that uses tree_reduction.*.
Index tree_threads(const DeviceInfo& device);

/// The threads of a team in it that has `terms` to add. `spacing` teams fit a workgroup.
std::int32_t team_lanes(Index terms, const DeviceInfo& device, Index spacing = 1);
/// The same, but a very long sum gets a larger workgroup, which has more loads on their way.
std::int32_t wide_team_lanes(Index terms, const DeviceInfo& device);

Launch tree_launch(const Source& source, const DeviceInfo& device, Index teams, Index lanes,
                   std::vector<Argument> arguments);

}  // namespace nnbench::reduction
