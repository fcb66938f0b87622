#include "kernels/mlp/partial_sums.hpp"

#include <algorithm>

#include "kernels/common/programs.hpp"
#include "kernels/mlp/arguments.hpp"

namespace nnbench::mlp {

PartialSums::PartialSums(const Network& network, Index wanted)
    : network_(network), slices_(std::max<Index>(std::min(wanted, (Index{1} << 25) / stride()), 1)) {}

Launch PartialSums::finish(const DeviceInfo& device) const {
    constexpr Index side = 16;
    return {.program = device.api == Api::vulkan
                           ? slang_program("kernels/mlp/vulkan/finish")
                           : hip_program("kernels/mlp/hip/finish.hip", "finish", DType::f32),
            .arguments = {workspace(), BufferRef{"dw"}, BufferRef{network_.has_bias ? "db" : "dw"},
                          BufferRef{"loss"}, network_.weight_count, network_.unit_count, word(slices_),
                          word(network_.has_bias), static_cast<float>(network_.loss_scale())},
            .grid = folded_grid(ceil_div(stride(), side), device),
            .workgroup = {side * side, 1, 1}};
}

}  // namespace nnbench::mlp
