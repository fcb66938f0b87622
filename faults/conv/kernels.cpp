#include "faults/conv/kernels.hpp"

#include <algorithm>
#include <utility>

#include "kernels/common/programs.hpp"
#include "references/algorithms.hpp"
#include "references/conv/direction.hpp"
#include "references/conv/shape.hpp"

namespace nnbench {
namespace {

/// The shaders take each size as an int, and are slow.
std::string size_objection(const Case& problem, const ConvShape& shape, const DeviceInfo& device,
                           ConvShader shader, ConvFlaw flaw) {
    const Index pixels = shape.n * shape.out_positions();
    if (shader == ConvShader::wgrad && pixels > 1 << 15) return "a thread's sum would be too long";
    const bool needs_large_case = flaw == ConvFlaw::byte_offset_32 || flaw == ConvFlaw::im2col_index_32;
    if (!needs_large_case) {
        const Index max_outputs = shader == ConvShader::cooperative ? 1 << 12 : 1 << 20;
        const bool is_small = pixels * shape.k <= max_outputs && problem.largest_tensor() <= 1 << 22;
        return is_small && problem.flops <= 0x1p28 ? "" : "it is for small cases only";
    }
    if (device.is_cpu) return "a case past 2^31 is too slow on a CPU";
    if (std::max(pixels, shape.in_positions()) >= 1 << 30 || problem.flops > 0x1p38)
        return "the case is too large";
    // The offsets are signed, since Vulkan's buffers often end short of 2^32 bytes.
    const bool overflows = flaw == ConvFlaw::byte_offset_32 ? problem.tensor("x").bytes() > Index{1} << 31
                                                            : pixels * shape.reduction() > Index{1} << 32;
    return overflows ? "" : "its 32 bits do not overflow on this case";
}

ConvDirection direction_of(ConvShader shader) {
    if (shader == ConvShader::dgrad) return ConvDirection::dgrad;
    return shader == ConvShader::wgrad ? ConvDirection::wgrad : ConvDirection::forward;
}

std::vector<Argument> arguments(const ConvShape& shape, ConvShader shader, ConvFlaw flaw) {
    const auto [x, w, y] = tensor_names(direction_of(shader));
    std::vector<Argument> all{BufferRef{x}, BufferRef{w},
                              BufferRef{shader == ConvShader::wgrad ? "dbias" : "bias"}, BufferRef{y}};
    const auto add = [&](std::initializer_list<Index> values) {
        for (const Index value : values) all.emplace_back(static_cast<std::int32_t>(value));
    };
    add({std::to_underlying(flaw), shape.n, shape.c, shape.k, shape.groups,
         (shape.layout == Layout::last ? 1 : 0) + (shape.bias ? 2 : 0)});
    for (const ConvAxis& axis : shape.axes) {
        Index pad = axis.pad;
        if (flaw == ConvFlaw::centred_pad) pad = (axis.pad + axis.pad_end) / 2;
        if (flaw == ConvFlaw::depth_pad_after && &axis == shape.axes.data()) pad = axis.pad_end;
        add({axis.in, axis.out, axis.filter, axis.stride, axis.dilation, pad});
    }
    return all;
}

Planned plan(const Case& problem, const DeviceInfo& device, ConvShader shader, ConvFlaw flaw) {
    const ConvShape shape = ConvShape::of(problem);
    if (auto reason = size_objection(problem, shape, device, shader, flaw); !reason.empty())
        return unsupported(std::move(reason));
    if (shader == ConvShader::winograd && !shape.suits_winograd())
        return unsupported("Winograd needs a dense 3x3 filter with stride 1");
    // Short sums have tight bounds, and would give this one away too easily.
    if (flaw == ConvFlaw::two_bfloats && shape.reduction() < 512)
        return unsupported("it is for long sums only");

    constexpr std::array stems{"faults/conv/direct", "faults/conv/cooperative", "faults/conv/winograd",
                               "faults/conv/dgrad", "faults/conv/wgrad"};
    // Winograd has fewer tiles than outputs, and its further threads do nothing.
    const Index workgroups =
        ceil_div(std::ranges::find_if(problem.tensors, &TensorSpec::is_written)->elements(),
                 shader == ConvShader::cooperative ? 1 : 64);
    Launch launch{.program = slang_program(stems.at(std::to_underlying(shader)), problem.dtype),
                  .arguments = arguments(shape, shader, flaw),
                  .grid = folded_grid(workgroups, device)};
    if (flaw == ConvFlaw::no_barrier) launch.program.constants = {0};
    return Plan{.steps = {launch},
                .promise = {.algorithm = shader == ConvShader::winograd ? algorithms::winograd_f2
                                                                        : algorithms::direct}};
}

}  // namespace

Kernel flawed_conv_kernel(std::string name, ConvShader shader, ConvFlaw flaw) {
    return {.name = std::move(name),
            .operations = conv_operation_names(direction_of(shader)),
            .plan = [=](const Case& problem, const DeviceInfo& device) {
                return plan(problem, device, shader, flaw);
            }};
}

}  // namespace nnbench
