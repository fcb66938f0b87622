#include "kernels/attention/key_split.hpp"

#include <fmt/format.h>

#include "kernels/common/programs.hpp"

namespace nnbench::attention {
namespace {

/// Fewer would not repay the merge.
constexpr Index min_split_tiles = 4;
/// lavapipe ends a thread's loops after 65535 iterations in all.
constexpr Index cpu_iterations = 60'000;
constexpr Index merge_threads = 128;

}  // namespace

void append_sizes(const Shape& shape, Index splits, Index split_keys, std::vector<Argument>& arguments) {
    for (const Index size : {shape.batch, shape.kv_heads, shape.group(), shape.queries, shape.keys, shape.dim,
                             shape.diagonal(), splits, split_keys})
        arguments.emplace_back(static_cast<std::int32_t>(size));
    arguments.emplace_back(static_cast<float>(shape.scale));
}

KeySplit::KeySplit(const Case& problem, const DeviceInfo& device, const Tiling& tiling)
    : dtype_(problem.dtype), shape_(problem), device_(device) {
    const Index tiles = ceil_div(shape_.admitted(shape_.queries - 1), tiling.tile_keys);
    const Index wanted = std::max<Index>(tiling.resident * device.compute_units / tiling.workgroups, 1);
    Index tiles_each = std::max(ceil_div(tiles, wanted), min_split_tiles);
    if (device.is_cpu) tiles_each = std::min(tiles_each, cpu_iterations / tiling.iterations);
    keys_each_ = tiles_each * tiling.tile_keys;
    splits_ = ceil_div(tiles, tiles_each);
}

std::vector<Argument> KeySplit::arguments_after(std::vector<Argument> first) const {
    first.insert(first.end(),
                 {BufferRef{"o"}, BufferRef{"lse"}, splits_ > 1 ? workspace() : BufferRef{"lse"}});
    append_sizes(shape_, splits_, keys_each_, first);
    return first;
}

Plan KeySplit::plan(Launch launch, const std::string& tiles) const {
    Plan plan{.steps = {std::move(launch)}, .note = tiles, .variants = {tiles}};
    if (splits_ == 1) return plan;
    plan.workspace_bytes = splits_ * shape_.rows() * (shape_.dim + 1) * size_of(DType::f32);
    plan.note += fmt::format(", keys in {} splits", splits_);
    plan.variants.emplace_back("split keys");
    plan.steps.emplace_back(
        Launch{.program = device_.api == Api::vulkan
                              ? slang_program("kernels/attention/vulkan/merge", dtype_)
                              : hip_program("kernels/attention/hip/merge.hip", "merge", dtype_),
               .arguments = arguments_after({}),
               .grid = folded_grid(ceil_div(shape_.rows() * shape_.dim, merge_threads), device_),
               .workgroup = {merge_threads, 1, 1}});
    return plan;
}

}  // namespace nnbench::attention
