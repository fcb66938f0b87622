#include <functional>

#include <fmt/format.h>

#include "harness/core/registry.hpp"
#include "kernels/conv/vulkan/plans.hpp"

namespace nnbench {
namespace {

using Planner = std::function<Planned(const Case&, const DeviceInfo&)>;

/// The tuned kernels' push constants are past the 128 bytes that every device has.
Planner tuned(Planner planner) {
    return [planner = std::move(planner)](const Case& problem, const DeviceInfo& device) -> Planned {
        if (device.max_argument_bytes < 256) return unsupported("needs 256 bytes of push constants");
        return planner(problem, device);
    };
}

}  // namespace

void register_kernels_conv_vulkan(Registry& registry) {
    using namespace conv::vulkan;
    const auto add = [&](std::string_view name, Planner planner) {
        registry.add({.name = fmt::format("vulkan.{}", name),
                      .operations = {"conv3d", "conv2d"},
                      .plan = std::move(planner)});
    };
    const auto add_coopmat = [&](std::string_view name, MatrixTiling tiling) {
        add(fmt::format("coopmat-{}", name), tuned(std::bind_front(plan_coopmat, tiling)));
    };

    add("direct", plan_direct);
    add("depthwise", tuned(plan_depthwise));
    add("igemm", tuned(std::bind_front(plan_igemm, 128)));
    add("igemm-wide", tuned(std::bind_front(plan_igemm, 256)));
    add("winograd-f2", tuned(std::bind_front(plan_winograd, 2)));
    add("winograd-f4", tuned(std::bind_front(plan_winograd, 4)));
    add_coopmat("tall", {.row_subgroups = 4, .prefetch = true});
    add_coopmat("square", {.row_subgroups = 2, .filter_subgroups = 2, .steps = 4});
    add_coopmat("square-prefetch", {.row_subgroups = 2, .filter_subgroups = 2, .prefetch = true});
    add_coopmat("halo-tall", {.row_subgroups = 4, .halo_fragments = 10});
    add_coopmat("halo-tall-plain", {.row_subgroups = 4, .halo_fragments = 10, .lane_order = false});
    add_coopmat("halo-square",
                {.row_subgroups = 2, .filter_subgroups = 2, .halo_fragments = 8, .prefetch = true});
    add_coopmat("halo-small", {.row_fragments = 2, .row_subgroups = 4, .halo_fragments = 8});
}

}  // namespace nnbench
