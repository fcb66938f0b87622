#include <array>
#include <span>

#include <fmt/format.h>

#include "harness/core/registry.hpp"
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

constexpr auto plain_variants = std::to_array<Variant>({
    {"rows-4", {.threads = 1024, .depth = 4}},
    {"rows-8", {.threads = 512, .depth = 8}},
    {"rows-2x2", {.threads = 256, .depth = 2, .rows = 2}},
    {"rows-4-narrow", {.threads = 512, .depth = 4}},
    {"rows-8-narrow", {.threads = 256, .depth = 8}},
    {"rows-split", {.threads = 256, .depth = 4, .is_split = true}},
    {"slabs-8", {.threads = 512, .depth = 8, .slab_bytes = 64}},
    {"slabs-split", {.threads = 256, .depth = 8, .slab_bytes = 256, .is_split = true}},
});

constexpr auto backward_variants = std::to_array<Variant>({
    {"rows-1x2", {.threads = 512, .depth = 1, .rows = 2, .vector_registers = 0, .other_registers = 128}},
    {"rows-1x3", {.threads = 512, .depth = 1, .rows = 3, .vector_registers = 0, .other_registers = 128}},
    {"rows-2x1", {.threads = 512, .depth = 2, .vector_registers = 0, .other_registers = 128}},
    {"rows-2x1-narrow", {.threads = 256, .depth = 2, .vector_registers = 0, .other_registers = 128}},
    {"rows-split",
     {.threads = 256, .depth = 2, .is_split = true, .vector_registers = 0, .other_registers = 128}},
    {"slabs-4", {.threads = 256, .depth = 4, .slab_bytes = 64, .vector_registers = 8, .other_registers = 48}},
    {"slabs-8", {.threads = 256, .depth = 8, .slab_bytes = 64, .vector_registers = 8, .other_registers = 64}},
    {"slabs-8-narrow",
     {.threads = 128, .depth = 8, .slab_bytes = 64, .vector_registers = 8, .other_registers = 64}},
    {"slabs-8-wide",
     {.threads = 512, .depth = 8, .slab_bytes = 64, .vector_registers = 8, .other_registers = 64}},
    {"slabs-split-4x4",
     {.threads = 256,
      .depth = 4,
      .slab_bytes = 256,
      .rounds = 4,
      .is_split = true,
      .vector_registers = 8,
      .other_registers = 48}},
    {"slabs-split-4x4-narrow",
     {.threads = 256,
      .depth = 4,
      .slab_bytes = 128,
      .rounds = 4,
      .is_split = true,
      .vector_registers = 8,
      .other_registers = 64}},
    {"slabs-split-2x8",
     {.threads = 256,
      .depth = 2,
      .slab_bytes = 256,
      .rounds = 8,
      .is_split = true,
      .vector_registers = 8,
      .other_registers = 48}},
    {"slabs-split-4x2",
     {.threads = 256,
      .depth = 4,
      .slab_bytes = 256,
      .rounds = 2,
      .is_split = true,
      .vector_registers = 8,
      .other_registers = 48}},
});

/// The forward or the backward pass.
struct Pass {
    Plan (*plan_generic)(const Case&, const DeviceInfo&);
    reduction::Tiled (*tile)(const Case&, const DeviceInfo&, const Budget&);
    Plan (*plan_tiled)(const Case&, const DeviceInfo&, const reduction::Tiling&);
};

constexpr Pass forward{plan_generic, tile_forward, plan_tiled};
constexpr Pass backward{plan_generic_backward, tile_backward, plan_tiled_backward};

/// Plans the last of `variants`, unless an earlier one would run the very same kernel.
Planned plan_variant(const Pass& pass, std::span<const Variant> variants, const Case& problem,
                     const DeviceInfo& device) {
    const auto tiling = pass.tile(problem, device, variants.back().budget);
    if (!tiling) return unsupported(tiling.error());
    for (const Variant& earlier : variants.first(variants.size() - 1)) {
        if (pass.tile(problem, device, earlier.budget) == tiling)
            return unsupported(fmt::format("it is the same as {} on this shape", earlier.name));
    }
    return pass.plan_tiled(problem, device, *tiling);
}

/// The first of `operations` is the group norm.
void add_kernels(Registry& registry, Api api, const Pass& pass, const std::vector<std::string>& operations,
                 std::span<const Variant> variants) {
    registry.add({.name = fmt::format("{}.generic", to_string(api)),
                  .operations = operations,
                  .api = api,
                  .plan = pass.plan_generic,
                  .dtypes = every_dtype()});
    for (std::size_t count = 1; count <= variants.size(); ++count) {
        const auto& [name, budget] = variants[count - 1];
        registry.add({.name = fmt::format("{}.{}", to_string(api), name),
                      .operations = {operations.begin() + (budget.rows > 1 ? 1 : 0),
                                     budget.slab_bytes > 0 ? operations.begin() + 1 : operations.end()},
                      .api = api,
                      .plan = std::bind_front(plan_variant, pass, variants.first(count)),
                      .dtypes = every_dtype()});
    }
}

}  // namespace
}  // namespace norm

void register_kernels_norm(Registry& registry) {
    const std::vector<std::string> swish{"groupnorm-swish", "layernorm-swish"};
    norm::add_kernels(registry, Api::vulkan, norm::forward, swish, norm::vulkan_variants);
    norm::add_kernels(registry, Api::hip, norm::forward, swish, norm::hip_variants);
    for (const Api api : {Api::vulkan, Api::hip}) {
        norm::add_kernels(registry, api, norm::forward, {"groupnorm", "layernorm", "rmsnorm"},
                          norm::plain_variants);
        norm::add_kernels(registry, api, norm::backward,
                          {"groupnorm-backward", "layernorm-backward", "rmsnorm-backward"},
                          norm::backward_variants);
    }
}

}  // namespace nnbench
