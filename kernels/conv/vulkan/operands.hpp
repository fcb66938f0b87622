#pragma once

#include <expected>
#include <string>

#include "kernels/conv/vulkan/launch.hpp"

namespace nnbench::conv::vulkan {

/// A convolution as the implicit GEMMs take it: x and w are channels last, and a group's channels are whole
/// vectors of 16 bytes. `shape.layout` is that of y alone. In wgrad, y is dy and has the form of x.
struct Operands {
    ConvShape shape;
    DType dtype = DType::f32;
    BufferRef x{"x"};
    BufferRef w{"w"};
    BufferRef y{"y"};

    /// Of one group at one position.
    [[nodiscard]] Index vectors() const { return shape.channels_per_group() * size_of(dtype) / 16; }
    /// Whether 32 bits count the vectors of x and w.
    [[nodiscard]] bool has_small_offsets() const;
};

/// The case's own tensors if they have that form, or else copies, whose launches it adds to the plan.
std::expected<Operands, std::string> repack_operands(const Case& problem, const DeviceInfo& device,
                                                     Plan& plan);

}  // namespace nnbench::conv::vulkan
