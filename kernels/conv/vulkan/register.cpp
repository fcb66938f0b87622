#include <functional>

#include <fmt/format.h>

#include "harness/core/registry.hpp"
#include "kernels/conv/vulkan/gradients/plans.hpp"
#include "kernels/conv/vulkan/plans.hpp"
#include "references/conv/direction.hpp"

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
    const auto adder = [&](ConvDirection direction) {
        return [&registry, direction](std::string_view name, Planner planner) {
            registry.add({.name = fmt::format("vulkan.{}", name),
                          .operations = conv_operation_names(direction),
                          .plan = std::move(planner),
                          .dtypes = every_dtype()});
        };
    };

    const auto add = adder(ConvDirection::forward);
    add("direct", plan_direct);
    add("depthwise", tuned(plan_depthwise));
    add("igemm", tuned(std::bind_front(plan_igemm, 128)));
    add("winograd-f2", tuned(std::bind_front(plan_winograd, 2)));
    add("winograd-f4", tuned(std::bind_front(plan_winograd, 4)));
    add("coopmat", tuned(plan_coopmat));
    add("grouped", tuned(plan_grouped));

    adder(ConvDirection::dgrad)("direct", plan_dgrad_direct);
    conv::add_dgrad_by_forward_kernels(registry, Api::vulkan, {pack_dgrad_filters, interleave_phases});

    const auto add_wgrad = adder(ConvDirection::wgrad);
    add_wgrad("direct", plan_wgrad_direct);
    add_wgrad("igemm", tuned(plan_wgrad_igemm));
    add_wgrad("coopmat", tuned(plan_wgrad_coopmat));
}

}  // namespace nnbench
