#include <algorithm>

#include "kernels/conv/vulkan/plans.hpp"

namespace nnbench::conv::vulkan {
namespace {

/// Each tile costs its fragments of filters, and about one more for loading the inputs.
Index cheapest_filter_fragments(Index filters, Index filters_per_fragment) {
    return std::ranges::min({Index{4}, Index{3}, Index{2}, Index{1}}, {}, [&](Index fragments) {
        return ceil_div(filters, fragments * filters_per_fragment) * (fragments + 1);
    });
}

/// A workgroup's tile, counted in the device's matrix fragments. The names are those of matrix_tile.slang.
struct SubgroupTiling {
    Index size = 0;
    Index terms = 0;
    Index lanes = 0;
    Index row_fragments = 4;  ///< Of one subgroup: 2 or 4, or up to 8 if it slides.
    Index filter_fragments = 2;
    Index row_subgroups = 2;
    Index filter_subgroups = 2;
    Index steps = 2;           ///< Of the reduction in a stage: 1 or 2.
    Index halo_fragments = 8;  ///< Room for a halo after the tile's rows.
    bool slides = false;       ///< It is for coopmat_sliding.slang.

    [[nodiscard]] GemmTile tile() const {
        return {row_subgroups * row_fragments * size, filter_subgroups * filter_fragments * size,
                stage_vectors()};
    }
    [[nodiscard]] Index threads() const { return row_subgroups * filter_subgroups * lanes; }
    [[nodiscard]] Index stage_vectors() const { return steps * terms / 8; }
    [[nodiscard]] Index loads() const {
        return ceil_div((tile().rows + halo_fragments * size) * stage_vectors(), threads());
    }
    [[nodiscard]] Index staged_rows() const { return loads() * threads() / stage_vectors(); }

    /// A stage's inputs, and later each subgroup's outputs: two rows of fragments, or one in f32.
    [[nodiscard]] Index shared_vectors() const {
        return std::max(staged_rows() * (stage_vectors() | 1),
                        row_subgroups * filter_subgroups * 2 * size * (filter_fragments * size / 8 | 1));
    }

    [[nodiscard]] Index shared_bytes() const {
        return shared_vectors() * 16 + (staged_rows() + tile().rows) * 8 + tile().filters * 4;
    }
};

SubgroupTiling choose_tiling(MatrixBuild build, Index filters, const DeviceInfo& device) {
    const Index size = build.side;
    SubgroupTiling tiling{.size = size, .terms = build.terms, .lanes = device.subgroup_size};
    if (filters <= 4 * size) {
        tiling.row_subgroups = 4;
        tiling.filter_subgroups = 1;
        tiling.row_fragments = 2;
    }
    // A CPU has no registers for a larger tile, and takes seconds to compile each one.
    if (device.is_cpu) {
        tiling.row_fragments = 2;
    } else {
        tiling.filter_fragments = cheapest_filter_fragments(filters, tiling.filter_subgroups * size);
    }
    return tiling;
}

bool can_slide(const SubgroupTiling& tiling, const ConvShape& shape, const RowSpace& space) {
    return space.halo_width == 3 && shape.axes[2].dilation == 1 &&
           (space.halo_height == 1 || space.halo_height == 3) && tiling.steps == 2;
}

/// Four subgroups of two fragments of filters each, unless those would hang further over the last filter.
SubgroupTiling prefer_sliding(const SubgroupTiling& plain, Index filters, const DeviceInfo& device) {
    SubgroupTiling tiling = plain;
    tiling.slides = true;
    tiling.filter_fragments = 2;
    tiling.filter_subgroups = std::ranges::min({Index{4}, Index{2}, Index{1}}, {}, [&](Index subgroups) {
        return ceil_div(filters, 2 * subgroups * tiling.size) * (2 * subgroups + 1);
    });
    tiling.row_subgroups = 4 / tiling.filter_subgroups;
    tiling.row_fragments = device.is_cpu ? 2 : 2 * tiling.filter_subgroups;
    return round_up(filters, tiling.tile().filters) <= round_up(filters, plain.tile().filters) ? tiling
                                                                                               : plain;
}

/// Adds the launch that cuts the weights into fragments, and gives their place.
std::expected<BufferRef, std::string> add_fragment_packing(const Operands& operands, const RowSpace& space,
                                                           Index stages, const SubgroupTiling& fit,
                                                           const DeviceInfo& device, Plan& plan) {
    const ConvShape& shape = operands.shape;
    const Index gathered_taps = shape.taps() / space.halo_taps();
    const Index blocks = ceil_div(shape.filters_per_group(), fit.tile().filters) * fit.filter_subgroups;
    const Index steps = shape.groups * blocks * stages * space.halo_taps() * fit.steps;
    // The product reads one tap ahead, or one line of three.
    const Index bytes =
        (steps + (fit.slides ? 3 : 1) * fit.steps) * fit.filter_fragments * fit.size * fit.terms * 2;
    if (bytes / 16 > max_count) return unsupported(too_large);

    BufferRef packed = reserve(plan, bytes);
    Launch launch{.program = slang_program(MatrixBuild{fit.size, fit.terms}.of("pack_fragments"),
                                           operands.dtype, {fit.lanes, fit.filter_fragments, fit.steps}),
                  .arguments = {operands.w, packed},
                  .grid = folded_grid(steps, device),
                  .full_subgroups = true};
    push_words(launch, {shape.groups, shape.filters_per_group(), blocks, stages, gathered_taps,
                        space.halo_taps(), operands.vectors()});
    plan.steps.emplace_back(std::move(launch));
    return packed;
}

}  // namespace

Planned plan_coopmat(const Case& problem, const DeviceInfo& device) {
    const auto build = matrix_build(problem, device);
    if (!build) return unsupported(build.error());
    Plan plan;
    const auto operands = repack_operands(problem, device, plan);
    if (!operands) return unsupported(operands.error());
    const ConvShape& shape = operands->shape;
    SubgroupTiling fit = choose_tiling(*build, shape.filters_per_group(), device);
    const RowSpace space =
        RowSpace::with_halo(shape, fit.halo_fragments * fit.size).value_or(RowSpace::plain(shape));
    if (space.halo_taps() == 1) fit.halo_fragments = 0;
    const Index gathered = shape.taps() / space.halo_taps() * operands->vectors();
    if (gathered <= fit.stage_vectors() / 2) fit.steps /= 2;
    if (can_slide(fit, shape, space)) fit = prefer_sliding(fit, shape.filters_per_group(), device);
    if (fit.shared_bytes() > device.shared_memory_bytes || fit.threads() > device.max_workgroup_size)
        return unsupported("its tile does not fit a workgroup of the device");

    const auto gemm = Gemm::of(*operands, space, fit.tile(), device);
    if (!gemm) return unsupported(gemm.error());
    const auto packed = add_fragment_packing(*operands, space, gemm->stages(), fit, device, plan);
    if (!packed) return unsupported(packed.error());

    const bool vector_output = shape.layout == Layout::last && shape.filters_per_group() % 8 == 0;
    const Index halo_axes = space.halo_height > 1 ? 2 : Index{space.halo_width > 1};
    Launch product{.program = slang_program(
                       build->of(fit.slides ? "coopmat_sliding" : "coopmat"), problem.dtype,
                       {fit.lanes, fit.filter_fragments, fit.steps, fit.row_fragments, fit.row_subgroups,
                        fit.filter_subgroups, fit.threads(), fit.loads(), fit.shared_vectors(), vector_output,
                        gemm->is_split(), halo_axes, fit.slides}),
                   .full_subgroups = true};
    const Index rows_per_tap = shape.axes[2].dilation;
    const Index rows_per_line =
        shape.axes[1].dilation * space.pitch_width - (space.halo_width - 1) * rows_per_tap;
    push_words(product, {space.halo_taps(), space.halo_width, rows_per_tap, rows_per_line, space.halo_rows});
    gemm->add_to(plan, std::move(product), *packed, device);
    if (fit.slides)
        plan.variants.emplace_back(space.halo_height > 1 ? "sliding over a plane" : "sliding along a line");
    return plan;
}

}  // namespace nnbench::conv::vulkan
