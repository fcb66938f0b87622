#include "harness/backends/vulkan/statistics.hpp"

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace nnbench::vulkan {
namespace {

/// A multiprocessor has four schedulers, each with 16384 registers, which a thread takes in eights.
Index warps_that_registers_allow(Index registers) {
    return 4 * (16384 / (32 * round_up(std::max<Index>(registers, 1), 8)));
}

}  // namespace

LaunchResources resources_from(const PipelineStatistics& statistics, int subgroup_size, int most_subgroups) {
    const auto first_of = [&](std::initializer_list<std::string_view> names) -> std::optional<Index> {
        for (const std::string_view name : names) {
            if (const auto found = statistics.find(name); found != statistics.end()) return found->second;
        }
        return std::nullopt;
    };
    // NVIDIA's names come first, then RADV's, then those of AMD's own driver, NVK and Intel's.
    LaunchResources resources{
        .registers = first_of({"Register Count", "VGPRs", "numUsedVgprs", "Number of GPRs"}),
        .spill_bytes =
            first_of({"Local Memory Size", "scratchMemUsageInBytes", "SLM Size", "Scratch Memory Size"}),
        .shared_bytes =
            first_of({"Shared Memory Size", "LDS size", "ldsUsageSizeInBytes", "Workgroup Memory Size"})};
    if (const auto of_subgroup = first_of({"Scratch size"}))
        resources.spill_bytes = *of_subgroup / subgroup_size;

    std::optional<Index> subgroups = first_of({"Subgroups per SIMD"});
    if (const auto registers = first_of({"Register Count"}))
        subgroups = warps_that_registers_allow(*registers);
    if (subgroups && most_subgroups > 0)
        resources.occupancy = std::min(1.0, static_cast<double>(*subgroups) / most_subgroups);
    return resources;
}

}  // namespace nnbench::vulkan
