#include <algorithm>
#include <functional>
#include <optional>

#include "kernels/conv/dgrad_as_forward.hpp"
#include "kernels/conv/hip/gradients/phases.hpp"
#include "kernels/conv/hip/gradients/plans.hpp"
#include "kernels/conv/hip/plans.hpp"
#include "references/conv/direction.hpp"

namespace nnbench::conv_hip {
namespace {

using conv::DgradAsForward;

/// Without a bias, any valid pointer will do.
BufferRef dgrad_bias(const ConvShape& shape) {
    return {shape.bias ? "bias" : "dx"};
}

Planned plan_dgrad_direct(const Case& problem, const DeviceInfo& device) {
    const Job job = Job::of(problem);
    return Plan{
        .steps = {gradient_launch("dgrad_direct", job, {},
                                  {BufferRef{"dy"}, BufferRef{"w"}, dgrad_bias(job.shape), BufferRef{"dx"}},
                                  ceil_div(problem.tensor("dx").elements(), default_threads), device)}};
}

/// A thread for each `run` of the elements that it writes, with the macros of phases.hiph.
Launch phase_launch(const std::string& stem, const DgradAsForward& form, DType dtype, Index elements,
                    Index run, std::vector<Argument> arguments, const DeviceInfo& device) {
    Launch launch = gradient_launch(stem, {.shape = form.shape, .dtype = dtype}, {{"RUN", run}},
                                    std::move(arguments), ceil_div(elements / run, default_threads), device);
    define_phases(launch.program, form);
    return launch;
}

Index contiguous_run(const ConvShape& shape, Index channels, DType dtype) {
    return shape.layout == Layout::last ? widest_dividing(channels, 16 / size_of(dtype)) : 1;
}

Launch pack_dgrad_filters(const DgradAsForward& form, DType dtype, const BufferRef& filters,
                          const DeviceInfo& device) {
    return phase_launch("dgrad_filters", form, dtype, form.forward.k * form.forward.reduction(),
                        contiguous_run(form.shape, form.shape.filters_per_group(), dtype),
                        {BufferRef{"w"}, filters}, device);
}

Launch interleave_phases(const DgradAsForward& form, DType dtype, const BufferRef& blocks,
                         const DeviceInfo& device) {
    const ConvShape& shape = form.shape;
    return phase_launch("dgrad_interleave", form, dtype, shape.n * shape.c * shape.in_positions(),
                        contiguous_run(shape, shape.channels_per_group(), dtype),
                        {blocks, dgrad_bias(shape), BufferRef{"dx"}}, device);
}

constexpr conv::DgradCopies dgrad_copies{pack_dgrad_filters, interleave_phases};

Job job_on_w(const ConvShape& forward, DType dtype) {
    return {.shape = forward, .dtype = dtype, .x = {"dy"}, .y = {"dx"}, .has_transposed_weights = true};
}

/// With several taps, few channels do better with the taps folded in. Groups cannot be padded.
bool suits_transposition(const Job& job) {
    const ConvShape& shape = job.shape;
    if (size_of(job.dtype) != 2 || shape.filters_per_group() % 8 != 0) return false;
    if (shape.groups == 1) return shape.c >= 32 || shape.taps() == 1;
    return shape.channels_per_group() >= 32 && shape.channels_per_group() % 16 == 0;
}

bool has_stride(const ConvShape& shape) {
    return std::ranges::any_of(shape.axes, [](const ConvAxis& axis) { return axis.stride > 1; });
}

/// The forward convolution that is all of this dgrad, if the tensor cores can take its weights from w.
std::optional<Job> as_transposed_job(const Case& problem) {
    const ConvShape shape = ConvShape::of(problem);
    if (has_whole_patches(shape) && !shape.bias)
        return job_on_w({.n = shape.n, .c = shape.k, .k = shape.reduction()}, problem.dtype);
    const auto form = DgradAsForward::of(shape);
    if (!form || !form->writes_dx || has_stride(shape) || (shape.layout == Layout::first && shape.taps() > 1))
        return std::nullopt;
    return job_on_w(form->forward, problem.dtype);
}

Planned plan_dgrad_strided(int rank, const Case& problem, const DeviceInfo& device) {
    constexpr Index most_places = 64;
    const ConvShape shape = ConvShape::of(problem);
    if (!has_stride(shape) || shape.layout == Layout::first)
        return unsupported("needs a stride, and channels last");
    Index places = 1;
    for (const ConvAxis& axis : shape.axes) {
        if (axis.stride > 1 && axis.dilation > 1)
            return unsupported("an axis has both a stride and a dilation");
        if (axis.stride > most_places / places) return unsupported("the strides multiply to more than 64");
        places *= axis.stride;
    }
    const auto form = DgradAsForward::of(shape);
    if (!form) return unsupported(form.error());
    Job job = job_on_w(form->forward, problem.dtype);
    job.shape.k = shape.c;
    job.shape.bias = shape.bias;
    job.strided_dgrad = *form;
    if (!suits_transposition(job))
        return unsupported(
            "needs 16 bits, a multiple of 8 channels a group, and 32 filters or more, "
            "which in groups are a multiple of 16");
    return plan_wgmma(job, device, rank);
}

Planned plan_dgrad_wgmma(int rank, const Case& problem, const DeviceInfo& device) {
    if (const auto job = as_transposed_job(problem); job && suits_transposition(*job)) {
        if (Planned plan = plan_wgmma(*job, device, rank)) return plan;
    }
    const auto plan_forward = [&](const Case& forward, const DeviceInfo&) {
        return plan_wgmma(Job::of(forward), device, rank);
    };
    return conv::plan_dgrad_by_forward(plan_forward, dgrad_copies, problem, device);
}

}  // namespace

void add_dgrad_kernels(Registry& registry) {
    const auto add = [&](const char* name, decltype(Kernel::plan) plan) {
        registry.add({.name = name,
                      .operations = conv_operation_names(ConvDirection::dgrad),
                      .api = Api::hip,
                      .plan = std::move(plan),
                      .dtypes = every_dtype()});
    };
    add("hip.direct", plan_dgrad_direct);
    add("hip.wgmma", std::bind_front(plan_dgrad_wgmma, 0));
    add("hip.wgmma-2", std::bind_front(plan_dgrad_wgmma, 1));
    add("hip.wgmma-3", std::bind_front(plan_dgrad_wgmma, 2));
    add("hip.wgmma-strided", std::bind_front(plan_dgrad_strided, 0));
    add("hip.wgmma-strided-2", std::bind_front(plan_dgrad_strided, 1));
    conv::add_dgrad_by_forward_kernels(registry, Api::hip, dgrad_copies);
}

}  // namespace nnbench::conv_hip
