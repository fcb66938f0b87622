#include <fmt/format.h>

#include "kernels/attention/key_split.hpp"
#include "kernels/attention/planners.hpp"
#include "kernels/common/hopper.hpp"
#include "kernels/common/programs.hpp"

namespace nnbench::attention {
namespace {

// As in wgmma.hip.
constexpr Index tile_rows = 128;
constexpr Index panel_columns = 64;
constexpr Index wgmma_threads = 384;
constexpr Index max_width = 256;
/// For the swizzle's alignment, and the barriers.
constexpr Index spare_bytes = 1024 + 512;
/// A tile of k and one of v are in use while the next loads.
constexpr Index min_stages = 3;
constexpr Index max_stages = 8;

/// The tiles that cover one group's rows, if each holds the same queries of `packed` heads.
Index row_tiles(const Shape& shape, Index packed) {
    return shape.group() / packed * ceil_div(shape.queries, tile_rows / packed);
}

/// The more heads share a tile, the less of it a short sequence or the mask's diagonal wastes.
Index packed_heads(const Shape& shape) {
    Index best = 1;
    for (Index packed = 2; packed <= std::min(shape.group(), tile_rows); ++packed) {
        if (shape.group() % packed == 0 && row_tiles(shape, packed) <= row_tiles(shape, best)) best = packed;
    }
    return best;
}

/// Scores and sums share the registers. Narrow sums leave room to take a short sequence in one tile.
Index keys_per_tile(const Shape& shape, Index width) {
    constexpr Index most_keys = 208;
    if (width > 128) return 64;
    // Fewer, larger tiles repay their padding where the tensor cores are the limit.
    if (width == 128 && shape.keys >= 4096 && shape.queries >= 1024) return 176;
    return width == 64 && shape.keys > 128 && shape.keys <= most_keys ? most_keys : 128;
}

TensorMap map_of(const TensorSpec& tensor, Index heads, Index tokens) {
    TensorMap map{.buffer = {tensor.name},
                  .dtype = tensor.dtype,
                  .shape = {tensor.shape.rbegin(), tensor.shape.rend()},
                  .box = {panel_columns, heads, tokens, 1},
                  .swizzle_bytes = 128};
    Index stride = size_of(tensor.dtype);
    for (int axis = 0; axis < 3; ++axis) map.stride_bytes.push_back(stride *= map.shape[axis]);
    return map;
}

}  // namespace

Planned plan_wgmma(const Case& problem, const DeviceInfo& device) {
    if (!is_hopper(device)) return unsupported(not_hopper);
    if (format_of(problem.dtype).bits != 16) return unsupported("needs f16 or bf16");
    const Shape shape(problem);
    if (shape.dim % 8 != 0 || shape.dim > max_width)
        return unsupported(fmt::format("needs a dim that is a multiple of 8, up to {}", max_width));
    if (shape.rows() > Index{1} << 30) return unsupported("counts its tiles in 32 bits");

    const Index width = round_up(shape.dim, panel_columns);
    const Index row_bytes = width * size_of(problem.dtype);
    const Index room = device.shared_memory_bytes - spare_bytes;
    const auto fits = [&](Index rows) { return rows * row_bytes <= room; };
    Index tile_keys = keys_per_tile(shape, width);
    if (!fits(tile_rows + min_stages * tile_keys)) tile_keys = 64;
    if (!fits(tile_rows + min_stages * tile_keys)) return unsupported("its tiles do not fit shared memory");
    const Index query_stages = fits(2 * tile_rows + (min_stages + 1) * tile_keys) ? 2 : 1;
    const Index stages = std::min((room / row_bytes - query_stages * tile_rows) / tile_keys, max_stages);

    const Index packed = packed_heads(shape);
    const Index tiles = shape.key_heads() * row_tiles(shape, packed);
    const KeySplit split(problem, device, {.tile_keys = tile_keys, .workgroups = tiles, .resident = 1});
    const Index items = tiles * split.splits();
    // Under a mask, a long tile and a short one together take the same time as any other such pair.
    const Index run = shape.causal != Causal::none && items > device.compute_units ? 2 : 1;
    std::vector<Argument> arguments = split.arguments_after(
        {map_of(problem.tensor("q"), packed, tile_rows / packed), map_of(problem.tensor("k"), 1, tile_keys),
         map_of(problem.tensor("v"), 1, tile_keys)});
    for (const Index count : {packed, items, run}) arguments.emplace_back(static_cast<std::int32_t>(count));
    Plan plan = split.plan(
        {.program = hip_program(
             "kernels/attention/hip/wgmma.hip", "attend", problem.dtype,
             {{"WIDTH", width}, {"KEYS", tile_keys}, {"STAGES", stages}, {"QUERY_STAGES", query_stages}}),
         .arguments = std::move(arguments),
         .grid = {std::min<Index>(ceil_div(items, run), device.compute_units), 1, 1},
         .workgroup = {wgmma_threads, 1, 1},
         .dynamic_shared_bytes = spare_bytes + (query_stages * tile_rows + stages * tile_keys) * row_bytes},
        fmt::format("tiles of {} keys, {} wide", tile_keys, width));
    if (run > 1) plan.variants.emplace_back("paired tiles");
    if (packed > 1) plan.variants.emplace_back("packed heads");
    return plan;
}

}  // namespace nnbench::attention
