#include <fmt/format.h>

#include "kernels/conv/vulkan/gemm.hpp"
#include "kernels/conv/vulkan/gradients/plans.hpp"
#include "kernels/conv/wgrad_parts.hpp"

namespace nnbench::conv::vulkan {
namespace {

struct PartialSums {
    BufferRef buffer;
    Index parts = 1;
    Index part_pitch = 0;
    std::array<Index, 8> tiled{};  ///< The Tiled of add_parts.slang.
};

void add_parts(Plan& plan, const PartialSums& sums, const TensorSpec& result, const DeviceInfo& device) {
    const Index ways = count_ways(result.elements(), sums.parts, device);
    Launch launch{.program = slang_program("kernels/conv/vulkan/add_parts", result.dtype),
                  .arguments = {sums.buffer, BufferRef{result.name}, result.elements(), sums.part_pitch},
                  .grid = folded_grid(ceil_div(result.elements() * ways, 128), device)};
    push_words(launch, {sums.parts, ways});
    for (const Index word : sums.tiled) push_words(launch, {word});
    plan.steps.emplace_back(std::move(launch));
}

PartialSums add_direct_sums(Plan& plan, const ConvShape& shape, DType dtype, const Argument& x,
                            const DeviceInfo& device) {
    const Index elements = shape.k * shape.reduction();
    const Index parts = count_parts(shape, elements, 2048, 64, device);
    const BufferRef sums = reserve(plan, parts * elements * size_of(DType::f32));
    Launch launch = generic_launch("kernels/conv/vulkan/wgrad_direct", shape, dtype,
                                   {x, BufferRef{"dy"}, sums, parts}, parts * elements, device, plan);
    plan.steps.emplace_back(std::move(launch));
    return {sums, parts, elements};
}

Plan finish_wgrad(Plan plan, const Case& problem, const PartialSums& sums, const DeviceInfo& device) {
    add_parts(plan, sums, problem.tensor("dw"), device);
    if (const ConvShape shape = ConvShape::of(problem); shape.bias) {
        add_parts(plan, add_direct_sums(plan, bias_as_filters(shape), problem.dtype, null_pointer, device),
                  problem.tensor("dbias"), device);
    }
    if (sums.parts > 1) plan.note += fmt::format("{}{} parts", plan.note.empty() ? "" : ", ", sums.parts);
    return plan;
}

struct WgradTile {
    Index filters = 0;
    Index terms = 0;

    /// The constants 3 and 4 of pixel_stage.slang.
    [[nodiscard]] static Index loads(Index side, DType dtype) { return side * size_of(dtype) / 64; }
};

/// `product` is a launch of a shader that imports pixel_stage.slang, and `plan` has made the operands.
Planned finish_tiled_wgrad(Plan plan, const Case& problem, const Operands& operands, WgradTile tile,
                           Launch product, const DeviceInfo& device) {
    const ConvShape shape = ConvShape::of(problem);
    const ConvShape& packed = operands.shape;
    const RowSpace space = RowSpace::plain(packed);
    if (const char* reason = why_not_gathered(packed, space)) return unsupported(reason);
    const Index rows = round_up(shape.filters_per_group(), tile.filters);
    const Index row_pitch = round_up(packed.reduction(), tile.terms);
    if (rows > max_count / row_pitch / shape.groups) return unsupported(too_large);
    const Index part_pitch = shape.groups * rows * row_pitch;
    if (shape.groups > 4 && part_pitch / 64 > shape.k * shape.reduction())
        return unsupported("its groups are so small that they fill under a sixty-fourth of a tile");
    const Index tiles = part_pitch / (tile.filters * tile.terms);
    const Index parts =
        count_parts(shape, tiles, (Index{1} << 15) / (tile.filters * tile.terms), 128, device);
    if (parts > max_count / part_pitch) return unsupported(too_large);

    const PartialSums sums{
        reserve(plan, parts * part_pitch * size_of(DType::f32)),
        parts,
        part_pitch,
        {shape.channels_per_group(), shape.filters_per_group(), shape.taps(), shape.taps() / packed.taps(),
         packed.channels_per_group(), row_pitch, rows * row_pitch, shape.layout == Layout::first}};
    product.arguments = {operands.x, operands.y, sums.buffer};
    push_words(product, {parts, ceil_div(shape.filters_per_group() * size_of(problem.dtype), 16),
                         rows / tile.filters, row_pitch / tile.terms});
    push_geometry(product, operands, space);
    product.grid = folded_grid(tiles * parts, device);
    plan.steps.emplace_back(std::move(product));
    plan.note = fmt::format("tile {}x{}", tile.filters, tile.terms);
    plan.variants = {plan.note};
    return finish_wgrad(std::move(plan), problem, sums, device);
}

}  // namespace

Planned plan_wgrad_direct(const Case& problem, const DeviceInfo& device) {
    Plan plan;
    const PartialSums sums =
        add_direct_sums(plan, ConvShape::of(problem), problem.dtype, BufferRef{"x"}, device);
    return finish_wgrad(std::move(plan), problem, sums, device);
}

Planned plan_wgrad_igemm(const Case& problem, const DeviceInfo& device) {
    constexpr Index side = 64;
    Plan plan;
    const auto operands = repack_operands(problem, device, plan);
    if (!operands) return unsupported(operands.error());
    const Index loads = WgradTile::loads(side, problem.dtype);
    // The first three constants are those of the matrix shaders.
    Launch product{
        .program = slang_program("kernels/conv/vulkan/wgrad_igemm", problem.dtype, {0, 0, 0, loads, loads})};
    return finish_tiled_wgrad(std::move(plan), problem, *operands, {side, side}, std::move(product), device);
}

Planned plan_wgrad_coopmat(const Case& problem, const DeviceInfo& device) {
    const auto build = matrix_build(problem, device);
    if (!build) return unsupported(build.error());
    Plan plan;
    const auto operands = repack_operands(problem, device, plan);
    if (!operands) return unsupported(operands.error());

    // A CPU has no registers for a larger tile, and takes seconds to compile each one.
    const auto fragments = [&](Index length) -> Index {
        return !device.is_cpu &&
                       5 * round_up(length, 8 * build->side) <= 6 * round_up(length, 4 * build->side)
                   ? 4
                   : 2;
    };
    const Index filter_fragments = fragments(operands->shape.filters_per_group());
    const Index term_fragments = fragments(operands->shape.reduction());
    const WgradTile tile{2 * filter_fragments * build->side, 2 * term_fragments * build->side};
    const Index lanes = device.subgroup_size;
    if (lanes < build->terms || 4 * lanes > device.max_workgroup_size ||
        lanes * (2 * (tile.filters + tile.terms) + 16) > device.shared_memory_bytes)
        return unsupported("its tile does not fit a workgroup of the device");
    Launch product{
        .program = slang_program(build->of("wgrad_coopmat"), problem.dtype,
                                 {lanes, filter_fragments, 0, WgradTile::loads(tile.filters, problem.dtype),
                                  WgradTile::loads(tile.terms, problem.dtype), term_fragments, 4 * lanes}),
        .full_subgroups = true};
    return finish_tiled_wgrad(std::move(plan), problem, *operands, tile, std::move(product), device);
}

}  // namespace nnbench::conv::vulkan
