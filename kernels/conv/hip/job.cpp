#include "kernels/conv/hip/job.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "kernels/common/programs.hpp"

namespace nnbench::conv_hip {

/// Kernels form offsets of padding and of a tile's overhang before they mask them, so both are counted.
bool fits_32_bits(const ConvShape& shape) {
    constexpr double overhang = 8;
    const auto padded = [](Index size) { return static_cast<double>(size) + overhang; };
    double reach = 0;
    double pitch = 1;
    for (int index = 2; index >= 0; --index) {
        const ConvAxis& axis = shape.axes[index];
        if (axis != ConvAxis{})
            reach += pitch * (padded(axis.out) * axis.stride + axis.filter * axis.dilation);
        pitch *= static_cast<double>(axis.in);
    }
    const double inputs = (pitch * shape.n + reach) * padded(shape.c);
    const double outputs = static_cast<double>(shape.n * shape.out_positions()) * padded(shape.k);
    const double weights =
        (shape.filters_per_group() + 64.0) * shape.groups * padded(shape.channels_per_group());
    return std::max({inputs, outputs, 4 * weights * shape.taps()}) < 0x1p30;
}

std::string axis_macro(const ConvAxis& axis) {
    return fmt::format("{},{},{},{},{},{}", axis.in, axis.out, axis.filter, axis.stride, axis.dilation,
                       axis.pad);
}

Job Job::of(const Case& problem) {
    return {.shape = ConvShape::of(problem), .dtype = problem.dtype};
}

bool Job::is_matrix_product() const {
    return is_pointwise(shape) && shape.groups == 1 &&
           (shape.layout == Layout::last || shape.in_positions() == 1);
}

Program conv_program(std::string_view stem, const Job& job, const Macros& macros, Index threads) {
    const ConvShape& shape = job.shape;
    Macros all = macros;
    all.insert({{"THREADS", threads},
                {"CHANNELS_LAST", shape.layout == Layout::last},
                {"HAS_BIAS", shape.bias},
                {"SAMPLES", shape.n},
                {"GROUPS", shape.groups},
                {"GROUP_CHANNELS", shape.channels_per_group()},
                {"GROUP_FILTERS", shape.filters_per_group()}});
    Program program =
        hip_program(fmt::format("kernels/conv/hip/{}.hip", stem), std::string(stem), job.dtype, all);
    program.defines["INDEX"] = fits_32_bits(shape) ? "int32_t" : "int64_t";
    program.defines["DEPTH"] = axis_macro(shape.axes[0]);
    program.defines["HEIGHT"] = axis_macro(shape.axes[1]);
    program.defines["WIDTH"] = axis_macro(shape.axes[2]);
    return program;
}

Launch conv_launch(std::string_view stem, const Job& job, const Macros& macros,
                   std::vector<Argument> arguments, Index workgroups, const DeviceInfo& device,
                   Index threads) {
    return {.program = conv_program(stem, job, macros, threads),
            .arguments = std::move(arguments),
            .grid = folded_grid(workgroups, device),
            .workgroup = {threads, 1, 1}};
}

BufferRef allocate(Plan& plan, Index bytes) {
    return workspace(std::exchange(plan.workspace_bytes, plan.workspace_bytes + round_up(bytes, 256)));
}

void overlap_launches(Plan& plan) {
    for (Step& step : std::span(plan.steps).subspan(1)) std::get<Launch>(step).overlaps_previous = true;
}

}  // namespace nnbench::conv_hip
