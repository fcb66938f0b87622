#include "kernels/conv/vulkan/plans.hpp"

namespace nnbench::conv::vulkan {
namespace {

constexpr Index per_thread = 8;
constexpr Index stage_elements = 16;

/// The wider tile, unless it leaves a fifth more of itself empty than one of half its width.
Index filter_threads_for(Index filters, Index threads) {
    const Index wide = threads / 16;
    return 5 * round_up(filters, wide * per_thread) <= 6 * round_up(filters, wide * per_thread / 2)
               ? wide
               : wide / 2;
}

}  // namespace

Planned finish_with_igemm(Plan plan, const Operands& operands, Index threads, const DeviceInfo& device) {
    const Index filter_threads = filter_threads_for(operands.shape.filters_per_group(), threads);
    const Index row_threads = threads / filter_threads;
    const GemmTile tile{row_threads * per_thread, filter_threads * per_thread,
                        stage_elements * size_of(operands.dtype) / 16};
    const Index shared_bytes = (tile.rows + tile.filters) * (stage_elements + 4) * 4 + tile.rows * 16;
    if (shared_bytes > device.shared_memory_bytes || threads > device.max_workgroup_size)
        return unsupported("its tile does not fit a workgroup of the device");

    const auto gemm = Gemm::of(operands, RowSpace::plain(operands.shape), tile, device);
    if (!gemm) return unsupported(gemm.error());
    const auto loads = [&](Index rows) { return ceil_div(rows * tile.stage_vectors, threads); };
    Launch product{.program = slang_program(
                       "kernels/conv/vulkan/igemm", operands.dtype,
                       {row_threads, filter_threads, threads, loads(tile.rows), loads(tile.filters)})};
    gemm->add_to(plan, std::move(product), operands.w, device);
    return plan;
}

Planned plan_igemm(Index threads, const Case& problem, const DeviceInfo& device) {
    Plan plan;
    const auto operands = repack_operands(problem, device, plan);
    if (!operands) return unsupported(operands.error());
    return finish_with_igemm(std::move(plan), *operands, threads, device);
}

}  // namespace nnbench::conv::vulkan
