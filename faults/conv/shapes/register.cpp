#include <array>

#include "cases/conv/parameters.hpp"
#include "faults/conv/kernels.hpp"
#include "faults/shape_fault.hpp"

namespace nnbench {
namespace {

bool is_aligned_3x3(const Case& problem) {
    const ConvShape shape = ConvShape::of(problem);
    return shape.suits_winograd() && shape.layout == Layout::last && shape.groups == 1 && shape.c % 4 == 0 &&
           shape.k % 4 == 0 && problem.parameters.at("pad") == "1";
}

Parameters bias_lost_with_two_channels(const Case& problem) {
    const ConvShape shape = ConvShape::of(problem);
    return shape.channels_per_group() == 2 ? Parameters{{"bias", "0"}} : Parameters{};
}

Parameters top_pad_in_3_bits(const Case& problem) {
    ConvShape shape = ConvShape::of(problem);
    ConvAxis& height = shape.axes[1];
    height.pad_end += height.pad - height.pad % 8;
    height.pad %= 8;
    return conv_parameters(shape, 2);
}

constexpr auto conv_shape_faults = std::to_array<ShapeFault>({
    {"conv-aligned-grid", "conv2d", FaultKind::aligned_only,
     "takes only padded 3x3 filters on whole vectors of channels, and ignores the samples past one grid axis",
     [](const Case& problem) { return capped(problem, "n", 65'535); }, is_aligned_3x3},
    {"conv-two-channel-bias", "conv2d", FaultKind::key_pair, "its path for two channels a group has no bias",
     bias_lost_with_two_channels},
    {"conv-narrow-pad", "conv2d", FaultKind::large_key, "packs the top pad into 3 bits", top_pad_in_3_bits},
});

}  // namespace

void register_faults_conv_shapes(Registry& registry) {
    add_shape_faults(conv_shape_faults, flawed_conv_kernel({}, ConvShader::direct, ConvFlaw::none).plan,
                     registry);
}

}  // namespace nnbench
