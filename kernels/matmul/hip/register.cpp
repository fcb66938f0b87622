#include <functional>

#include "harness/core/registry.hpp"
#include "kernels/common/programs.hpp"
#include "kernels/matmul/hip/wgmma_tiling.hpp"
#include "kernels/matmul/launch.hpp"

namespace nnbench {
namespace matmul {
namespace {

Planned plan_hip_generic(const Case& problem, const DeviceInfo& device) {
    return Plan{
        .steps = {elementwise_launch(hip_program("kernels/matmul/hip/generic.hip", "generic", problem.dtype),
                                     Shape::of(problem), device)}};
}

Planned plan_hip_tiled(const Case& problem, const DeviceInfo& device) {
    const Shape shape = Shape::of(problem);
    if (!suits_tiles(shape)) return unsupported(too_large_for_tiles);
    const Index side = fma_tile_side(shape, device);
    const bool is_aligned = shape.a().pitch() % 4 == 0 && shape.b().pitch() % 4 == 0;
    Launch product{.program = hip_program("kernels/matmul/hip/tiled.hip", "tiled", problem.dtype,
                                          {{"SIDE", side},
                                           {"WIDTH", is_aligned ? 4 : 1},
                                           {"A_ALONG_TERMS", !is_aligned || shape.a().is_k_major},
                                           {"B_ALONG_TERMS", !is_aligned || shape.b().is_k_major}}),
                   .workgroup = {256, 1, 1}};
    return tiled_plan(std::move(product), {side, side}, shape, problem.dtype, device);
}

Planned plan_hip_skinny(const Case& problem, const DeviceInfo& device) {
    constexpr Index threads = 128;
    constexpr Index columns = 4;
    const Shape shape = Shape::of(problem);
    if (!suits_tiles(shape)) return unsupported(too_large_for_tiles);
    if (shape.m > 16) return unsupported("is for up to 16 rows");
    if (!shape.a().is_k_major || !shape.b().is_k_major || shape.k * size_of(problem.dtype) % 16 != 0)
        return unsupported("needs both factors to lie along their terms, in whole vectors");
    return Plan{
        .steps = {Launch{
            .program = hip_program("kernels/matmul/hip/skinny.hip", "skinny", problem.dtype,
                                   {{"THREADS", threads}, {"ROWS", shape.m}, {"COLUMNS", columns}}),
            .arguments = problem_arguments(shape),
            .grid = folded_grid(ceil_div(shape.batch * ceil_div(shape.n, columns), threads / 32), device),
            .workgroup = {threads, 1, 1}}}};
}

Planned plan_hip_wgmma(Precision precision, int rank, const Case& problem, const DeviceInfo& device) {
    return plan_wgmma(precision, rank, {Shape::of(problem), problem.dtype}, device);
}

}  // namespace
}  // namespace matmul

void register_kernels_matmul_hip(Registry& registry) {
    const auto add = [&](const std::string& name, decltype(Kernel::plan) plan, std::vector<DType> dtypes) {
        registry.add({.name = "hip." + name,
                      .operations = {"matmul"},
                      .api = Api::hip,
                      .plan = std::move(plan),
                      .dtypes = std::move(dtypes)});
    };
    add("generic", matmul::plan_hip_generic, every_dtype());
    add("tiled", matmul::plan_hip_tiled, every_dtype());
    add("skinny", matmul::plan_hip_skinny, every_dtype());
    for (int rank = 0; rank < 3; ++rank) {
        const std::string suffix = rank == 0 ? "" : "-" + std::to_string(rank + 1);
        add("wgmma" + suffix, std::bind_front(matmul::plan_hip_wgmma, Precision::f32, rank),
            {DType::f16, DType::bf16});
        add("wgmma-tf32" + suffix, std::bind_front(matmul::plan_hip_wgmma, Precision::tf32, rank),
            {DType::f32});
    }
}

}  // namespace nnbench
