#include "kernels/mlp/partial_sums.hpp"

#include <algorithm>

#include "kernels/common/programs.hpp"
#include "kernels/mlp/arguments.hpp"
#include "references/mlp/storage.hpp"

namespace nnbench::mlp {

PartialSums::PartialSums(const Network& network, Index wanted)
    : network_(network), slices_(std::max<Index>(std::min(wanted, (Index{1} << 25) / stride()), 1)) {}

Launch PartialSums::finish(const DeviceInfo& device) const {
    constexpr Index side = 16;
    const Storage stored(network_, DType::f32);
    return {.program = device.api == Api::vulkan
                           ? slang_program("kernels/mlp/vulkan/finish", {network_.is_aligned})
                           : hip_program("kernels/mlp/hip/finish.hip", "finish", DType::f32,
                                         {{"ALIGNED", network_.is_aligned}}),
            .arguments = {workspace(), BufferRef{"dw"}, BufferRef{network_.has_bias ? "db" : "dw"},
                          BufferRef{"loss"}, network_.weight_count, network_.unit_count, word(slices_),
                          word(network_.has_bias), static_cast<float>(network_.loss_scale()),
                          word(network_.is_column_major), stored.weight_elements, stored.bias_elements,
                          word(network_.inputs), word(network_.width), word(network_.hidden),
                          word(network_.outputs)},
            .grid = folded_grid(ceil_div(stored.weight_elements + stored.bias_elements + 1, side), device),
            .workgroup = {side * side, 1, 1}};
}

}  // namespace nnbench::mlp
