#include "kernels/norm/budgets.hpp"

#include <array>

#include "references/norm/form.hpp"
#include "references/norm/shape.hpp"

namespace nnbench::norm {
namespace {

using reduction::Budget;

constexpr auto forward_rows = std::to_array<Budget>({
    {.threads = 256, .depth = 2, .rows = 2, .cluster = 1},
    {.threads = 512, .depth = 8},
    {.threads = 256, .depth = 4, .is_split = true},
});

constexpr auto hip_forward_slabs = std::to_array<Budget>({
    {.threads = 512, .depth = 8, .slab_bytes = 64, .cluster = 2},
    {.threads = 256, .depth = 8, .slab_bytes = 256, .is_split = true},
});

constexpr auto vulkan_forward_slabs = std::to_array<Budget>({
    {.threads = 512, .depth = 8, .slab_bytes = 64},
    {.threads = 256, .depth = 4, .slab_bytes = 256, .is_split = true},
});

/// With two tiles and the sums of dgamma and dbeta, 512 threads fill a multiprocessor's registers.
constexpr Budget persistent(Budget budget) {
    budget.vector_registers = 0;
    budget.other_registers = 128;
    return budget;
}

/// Vulkan does better without the first. In a cluster, two small workgroups hide each other's barriers.
constexpr auto backward_rows = std::to_array<Budget>({
    persistent({.threads = 512, .depth = 1, .rows = 2, .cluster = 1}),
    persistent({.threads = 512, .depth = 2, .cluster = 1}),
    persistent({.threads = 256, .depth = 2}),
    persistent({.threads = 512, .depth = 2}),
    persistent({.threads = 256, .depth = 2, .is_split = true}),
});

/// It holds both x and dy.
constexpr Budget with_two_inputs(Budget budget) {
    budget.vector_registers = 8;
    budget.other_registers = 64;
    return budget;
}

constexpr std::array backward_planes{with_two_inputs({.threads = 256, .depth = 4, .is_split = true})};

constexpr Budget split_backward_slabs =
    with_two_inputs({.threads = 256, .depth = 4, .slab_bytes = 256, .rounds = 4, .is_split = true});

constexpr std::array hip_backward_slabs{
    with_two_inputs({.threads = 128, .depth = 8, .slab_bytes = 64, .cluster = 4}),
    with_two_inputs({.threads = 256, .depth = 8, .slab_bytes = 64, .cluster = 4}),
    with_two_inputs({.threads = 512,
                     .depth = 4,
                     .slab_bytes = 640,
                     .rounds = 8,
                     .is_split = true,
                     .must_fill_device = true}),
    split_backward_slabs,
};

constexpr std::array vulkan_backward_slabs{
    with_two_inputs({.threads = 512, .depth = 4, .slab_bytes = 64, .rounds = 2}),
    split_backward_slabs,
};

}  // namespace

std::span<const Budget> tiled_budgets(const Case& problem, Api api) {
    const Shape shape = shape_of(problem);
    const bool is_hip = api == Api::hip;
    if (!form_of(problem).is_backward) {
        if (shape.has_contiguous_groups()) return forward_rows;
        return is_hip ? hip_forward_slabs : vulkan_forward_slabs;
    }
    if (shape.is_layer()) return std::span(backward_rows).subspan(is_hip ? 0 : 1);
    if (!shape.channels_last) return backward_planes;
    if (is_hip) return hip_backward_slabs;
    return vulkan_backward_slabs;
}

}  // namespace nnbench::norm
