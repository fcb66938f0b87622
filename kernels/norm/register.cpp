#include <array>
#include <span>

#include <fmt/format.h>

#include "harness/core/registry.hpp"
#include "kernels/norm/budgets.hpp"
#include "kernels/norm/plans.hpp"

namespace nnbench {
namespace norm {
namespace {

using reduction::Budget;

struct Variant {
    std::string_view name;
    Budget budget;
};

constexpr auto vulkan_variants = std::to_array<Variant>({
    {"rows-4", {.threads = 1024, .depth = 4}},
    {"rows-8", {.threads = 1024, .depth = 8}},
    {"rows-4x2", {.threads = 1024, .depth = 4, .rows = 2}},
    {"rows-split", {.threads = 256, .depth = 4, .is_split = true}},
    {"slabs-8", {.threads = 1024, .depth = 8, .slab_bytes = 64, .rounds = 4}},
    {"slabs-split", {.threads = 256, .depth = 4, .slab_bytes = 256, .is_split = true}},
    {"slabs-split-wide", {.threads = 512, .depth = 4, .slab_bytes = 128, .is_split = true}},
});

constexpr auto hip_variants = std::to_array<Variant>({
    {"rows-8", {.threads = 512, .depth = 8}},
    {"rows-2x2", {.threads = 256, .depth = 2, .rows = 2}},
    {"rows-4x2", {.threads = 256, .depth = 4, .rows = 2}},
    {"rows-split", {.threads = 256, .depth = 4, .is_split = true}},
    {"slabs-8", {.threads = 512, .depth = 8, .slab_bytes = 64}},
    {"slabs-22", {.threads = 256, .depth = 22, .slab_bytes = 128}},
    {"slabs-split", {.threads = 256, .depth = 8, .slab_bytes = 256, .is_split = true}},
});

/// Plans the last of `variants`, unless an earlier one would run the very same kernel.
Planned plan_variant(std::span<const Variant> variants, const Case& problem, const DeviceInfo& device) {
    const auto tiling = tile_forward(problem, device, variants.back().budget);
    if (!tiling) return unsupported(tiling.error());
    for (const Variant& earlier : variants.first(variants.size() - 1)) {
        if (tile_forward(problem, device, earlier.budget) == tiling)
            return unsupported(fmt::format("it is the same as {} on this shape", earlier.name));
    }
    return plan_tiled(problem, device, *tiling);
}

template <auto tile, auto plan>
Planned plan_by_class(const Case& problem, const DeviceInfo& device) {
    const auto tiling =
        reduction::first_tiling(tiled_budgets(problem, device.api),
                                [&](const Budget& budget) { return tile(problem, device, budget); });
    if (!tiling) return unsupported(tiling.error());
    return plan(problem, device, *tiling);
}

void add_kernels(Registry& registry, Api api, std::span<const Variant> variants) {
    using Names = std::vector<std::string>;
    const auto add = [&](std::string_view name, const Names& operations, decltype(Kernel::plan) plan) {
        registry.add({.name = fmt::format("{}.{}", to_string(api), name),
                      .operations = operations,
                      .api = api,
                      .plan = std::move(plan),
                      .dtypes = every_dtype()});
    };
    const Names swish{"groupnorm-swish", "layernorm-swish"};
    add("generic", swish, plan_generic);
    for (std::size_t count = 1; count <= variants.size(); ++count) {
        const auto& [name, budget] = variants[count - 1];
        add(name,
            budget.slab_bytes > 0 ? Names{swish.front()}
            : budget.rows > 1     ? Names{swish.back()}
                                  : swish,
            std::bind_front(plan_variant, variants.first(count)));
    }
    const Names forward{"groupnorm", "layernorm", "rmsnorm"};
    add("generic", forward, plan_generic);
    add("tiled", forward, plan_by_class<tile_forward, plan_tiled>);
    const Names backward{"groupnorm-backward", "layernorm-backward", "rmsnorm-backward"};
    add("generic", backward, plan_generic_backward);
    add("tiled", backward, plan_by_class<tile_backward, plan_tiled_backward>);
}

}  // namespace
}  // namespace norm

void register_kernels_norm(Registry& registry) {
    norm::add_kernels(registry, Api::vulkan, norm::vulkan_variants);
    norm::add_kernels(registry, Api::hip, norm::hip_variants);
}

}  // namespace nnbench
