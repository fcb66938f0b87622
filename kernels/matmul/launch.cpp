#include "kernels/matmul/launch.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "kernels/common/programs.hpp"

namespace nnbench::matmul {
namespace {

void add_split_arguments(Launch& launch, Index splits) {
    launch.arguments.push_back(splits > 1 ? Argument{workspace()} : Argument{Index{0}});
    launch.arguments.emplace_back(static_cast<std::int32_t>(splits));
}

}  // namespace

bool suits_tiles(const Shape& shape) {
    return std::max({shape.batch, shape.m, shape.n, shape.k}) <= max_tiled_size;
}

Argument bias_argument(const Shape& shape) {
    return shape.bias ? Argument{BufferRef{"bias"}} : Argument{Index{0}};
}

std::vector<Argument> problem_arguments(const Shape& shape) {
    return {BufferRef{"a"},
            BufferRef{"b"},
            bias_argument(shape),
            BufferRef{"c"},
            shape.batch,
            shape.m,
            shape.n,
            shape.k,
            std::int32_t{shape.a().is_k_major},
            std::int32_t{shape.b().is_k_major},
            std::int32_t{std::to_underlying(shape.activation)}};
}

Launch elementwise_launch(Program program, const Shape& shape, const DeviceInfo& device) {
    return {.program = std::move(program),
            .arguments = problem_arguments(shape),
            .grid = folded_grid(ceil_div(shape.outputs(), elementwise_threads), device),
            .workgroup = {elementwise_threads, 1, 1}};
}

Launch finish_launch(const Shape& shape, DType dtype, Index splits, const DeviceInfo& device) {
    constexpr Index elements = 4;
    Launch launch = elementwise_launch(
        hip_program("kernels/matmul/hip/finish.hip", "finish", dtype, {{"ELEMENTS", elements}}), shape,
        device);
    add_split_arguments(launch, splits);
    launch.grid = folded_grid(ceil_div(shape.outputs(), elements * elementwise_threads), device);
    return launch;
}

Planned tiled_plan(Launch product, const TileShape& tile, const Shape& shape, DType dtype,
                   const DeviceInfo& device) {
    constexpr Index least_split_terms = 256;
    constexpr Index most_splits = 64;
    constexpr Index most_empty_tiles = 1024;
    const Index tiles = tile.count(shape);
    if (device.is_cpu && tiles > most_empty_tiles && 16 * shape.outputs() < tiles * tile.rows * tile.columns)
        return unsupported("a CPU is too slow for so many tiles that are nearly empty");
    Index splits = 1;
    product.arguments = problem_arguments(shape);
    if (device.api == Api::hip) {
        splits = std::clamp<Index>(
            std::min(2 * Index{device.compute_units} / tiles, shape.k / least_split_terms), 1, most_splits);
        add_split_arguments(product, splits);
    }
    product.grid = folded_grid(tiles * splits, device);

    Plan plan{.steps = {std::move(product)}, .note = fmt::format("{}x{} tiles", tile.rows, tile.columns)};
    plan.variants = {plan.note};
    if (splits == 1) return plan;
    plan.workspace_bytes = splits * shape.outputs() * size_of(DType::f32);
    plan.steps.emplace_back(finish_launch(shape, dtype, splits, device));
    plan.note += fmt::format(", {} splits", splits);
    plan.variants.emplace_back("split reduction");
    return plan;
}

Index fma_tile_side(const Shape& shape, const DeviceInfo& device) {
    constexpr TileShape large{128, 128};
    return std::min(shape.m, shape.n) > 64 && large.count(shape) >= device.compute_units ? 128 : 64;
}

}  // namespace nnbench::matmul
