#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "harness/core/registry.hpp"
#include "kernels/common/programs.hpp"
#include "kernels/matmul/launch.hpp"

namespace nnbench {
namespace matmul {
namespace {

/// What coopmat.slang is built for, the best first.
constexpr std::array<MatrixShape, 4> built_matrix_shapes{{{16, 16, 16, DType::f32, DType::f16},
                                                          {16, 16, 16, DType::f32, DType::bf16},
                                                          {8, 8, 16, DType::f32, DType::f16},
                                                          {8, 8, 8, DType::f32, DType::f16}}};

/// As in coopmat.slang.
constexpr Index max_fragments = 4;
constexpr Index max_step_terms = 32;

Planned plan_vulkan_generic(const Case& problem, const DeviceInfo& device) {
    return Plan{.steps = {elementwise_launch(slang_program("kernels/matmul/vulkan/generic", problem.dtype),
                                             Shape::of(problem), device)}};
}

Planned plan_vulkan_tiled(const Case& problem, const DeviceInfo& device) {
    const Shape shape = Shape::of(problem);
    if (!suits_tiles(shape)) return unsupported(too_large_for_tiles);
    const Index side = fma_tile_side(shape, device);
    return tiled_plan({.program = slang_program("kernels/matmul/vulkan/tiled", problem.dtype, {side / 64})},
                      {side, side}, shape, problem.dtype, device);
}

Planned plan_coopmat(const Case& problem, const DeviceInfo& device) {
    const Shape shape = Shape::of(problem);
    if (!suits_tiles(shape)) return unsupported(too_large_for_tiles);
    const auto* matrix = std::ranges::find_if(built_matrix_shapes, [&](const MatrixShape& built) {
        return built.factors == problem.dtype && std::ranges::contains(device.matrix_shapes, built);
    });
    if (matrix == built_matrix_shapes.end())
        return unsupported(
            "the device has no cooperative matrices for this dtype in a shape that it is built for");

    const Index threads = 4 * Index{device.subgroup_size};
    // A CPU has no registers for a larger tile or step, and takes seconds to compile each instruction's code.
    const Index step_terms = device.is_cpu ? matrix->k : max_step_terms;
    const bool is_small = device.is_cpu || fma_tile_side(shape, device) == 64;
    const Index fragments = is_small && 4 * Index{matrix->m} * step_terms / 8 >= threads ? 2 : max_fragments;
    const Index side = 2 * fragments * matrix->m;
    const Index step_vectors = side * step_terms / 8;
    const Index factor_vectors = step_vectors + std::max(side, step_terms);
    if (step_vectors % threads != 0 ||
        2 * factor_vectors * 16 + 2 * side * matrix->m * 4 > device.shared_memory_bytes)
        return unsupported("its tile does not fit a workgroup of the device");
    return tiled_plan(
        {.program = slang_program(fmt::format("kernels/matmul/vulkan/coopmat.{}x{}", matrix->m, matrix->k),
                                  problem.dtype,
                                  {device.subgroup_size, fragments, threads, step_vectors / threads,
                                   factor_vectors, shape.a().is_k_major, shape.b().is_k_major, step_terms}),
         .full_subgroups = true},
        {side, side}, shape, problem.dtype, device);
}

}  // namespace
}  // namespace matmul

void register_kernels_matmul_vulkan(Registry& registry) {
    const auto add = [&](const char* name, decltype(Kernel::plan) plan) {
        registry.add(
            {.name = name, .operations = {"matmul"}, .plan = std::move(plan), .dtypes = every_dtype()});
    };
    add("vulkan.generic", matmul::plan_vulkan_generic);
    add("vulkan.tiled", matmul::plan_vulkan_tiled);
    add("vulkan.coopmat", matmul::plan_coopmat);
}

}  // namespace nnbench
