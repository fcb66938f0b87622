// Pointwise layers and their gradients on the matmul kernel, whose clusters share a factor's loads.

#include "kernels/conv/hip/gradients/plans.hpp"
#include "kernels/conv/hip/plans.hpp"
#include "kernels/conv/rename_buffers.hpp"
#include "kernels/matmul/hip/wgmma_tiling.hpp"
#include "references/conv/direction.hpp"

namespace nnbench::conv_hip {
namespace {

struct Product {
    matmul::Shape shape;
    std::map<std::string, BufferRef> buffers;
};

Product as_product(const Job& job, ConvDirection direction) {
    using matmul::Order;
    const ConvShape& shape = job.shape;
    switch (direction) {
        case ConvDirection::forward:
            return {{.m = job.pixels(), .n = shape.k, .k = shape.c, .bias = shape.bias},
                    {{"a", {"x"}}, {"b", {"w"}}, {"c", {"y"}}}};
        case ConvDirection::dgrad:
            return {
                {.m = job.pixels(), .n = shape.c, .k = shape.k, .b_order = Order::row, .bias = shape.bias},
                {{"a", {"dy"}}, {"b", {"w"}}, {"c", {"dx"}}}};
        case ConvDirection::wgrad:
            return {{.m = shape.k,
                     .n = shape.c,
                     .k = job.pixels(),
                     .a_order = Order::column,
                     .b_order = Order::row},
                    {{"a", {"dy"}}, {"b", {"x"}}, {"c", {"dw"}}}};
    }
    std::unreachable();
}

}  // namespace

Planned plan_as_matmul(int rank, const Case& problem, const DeviceInfo& device) {
    const Job job = Job::of(problem);
    if (!job.is_matrix_product()) return unsupported(not_matrix_product);
    if (size_of(job.dtype) != 2 || job.shape.c % 8 != 0 || job.shape.k % 8 != 0)
        return unsupported("needs 16 bits, and whole vectors of channels and filters");
    const ConvDirection direction = conv_direction(problem);
    const Product product = as_product(job, direction);
    Planned plan = matmul::plan_wgmma(Precision::f32, rank, {product.shape, job.dtype}, device);
    if (!plan) return plan;
    conv::rename_buffers(*plan, product.buffers);
    // The cases of matmul try its code paths.
    plan->variants.clear();
    if (direction == ConvDirection::wgrad) return finish_wgrad(std::move(*plan), job, std::nullopt, device);
    return plan;
}

}  // namespace nnbench::conv_hip
