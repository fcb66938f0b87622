#include "kernels/conv/dgrad_as_forward.hpp"

#include <algorithm>
#include <numeric>

#include "cases/conv/gradients/operations.hpp"
#include "kernels/conv/rename_buffers.hpp"

namespace nnbench::conv {

std::expected<DgradAsForward, std::string> DgradAsForward::of(const ConvShape& shape) {
    constexpr double most_weights = 16;
    constexpr Index most_count = Index{1} << 30;
    constexpr const char* too_large = "its indices need more than 32 bits";
    if (std::max({shape.n * shape.in_positions(), shape.n * shape.out_positions(),
                  shape.k * shape.reduction()}) > most_count)
        return unsupported(too_large);

    DgradAsForward form{.shape = shape, .forward = shape};
    Index phases = 1;
    double weights = 1;  // As a multiple of w's.
    double blocks = static_cast<double>(shape.n);
    bool tiles_dx = true;
    for (int number = 0; number < 3; ++number) {
        const ConvAxis& axis = shape.axes[number];
        if (axis.pad + axis.in + axis.pad_end + axis.stride > most_count) return unsupported(too_large);
        const Index span = (axis.filter - 1) * axis.dilation;
        PhaseAxis& cut = form.axes[number];
        cut.spacing = std::gcd(axis.stride, axis.dilation);
        cut.phases = ceil_div(std::min(axis.stride, span + 1), cut.spacing);
        // Where the filter has room for it, a lead makes dx start with a whole block.
        const Index lead = round_up(axis.pad, axis.stride) - axis.pad;
        if (cut.phases == axis.stride && span % axis.stride + lead < axis.stride) cut.lead = lead;

        const Index reach = span / axis.stride;
        const Index start = axis.pad + cut.lead;
        const Index last_block = std::max((start + axis.in - 1) / axis.stride, axis.out - 1);
        const Index dilation = cut.spacing == axis.stride ? axis.dilation / axis.stride : 1;
        cut.first_block = std::min(start / axis.stride, reach);
        ConvAxis& own = form.forward.axes[number];
        own = {.in = axis.out,
               .out = last_block + 1 - cut.first_block,
               .filter = reach / dilation + 1,
               .dilation = dilation,
               .pad = reach - cut.first_block,
               .pad_end = last_block + 1 - axis.out};
        weights *= static_cast<double>(cut.phases * own.filter) / static_cast<double>(axis.filter);
        if (weights > most_weights)
            return unsupported("with this stride and dilation, its filters would be nearly all zeros");
        phases *= cut.phases;
        blocks *= static_cast<double>(own.out);
        tiles_dx = tiles_dx && cut.phases == axis.stride && cut.first_block * axis.stride == start &&
                   own.out * axis.stride == axis.in;
    }
    if (std::max(blocks, weights * static_cast<double>(shape.k * shape.reduction())) > most_count ||
        blocks * static_cast<double>(shape.c * phases) > 0x1p40)
        return unsupported(too_large);

    const bool is_one_block =
        form.forward.out_positions() == 1 && (shape.groups == 1 || shape.layout == Layout::first);
    form.writes_dx = tiles_dx && (phases == 1 || (is_one_block && !shape.bias));
    form.forward.c = shape.k;
    form.forward.k = shape.c * phases;
    form.forward.bias = shape.bias && form.writes_dx;
    return form;
}

Planned plan_dgrad_by_forward(const decltype(Kernel::plan)& plan_forward, DgradCopies copies,
                              const Case& problem, const DeviceInfo& device) {
    const auto form = DgradAsForward::of(ConvShape::of(problem));
    if (!form) return unsupported(form.error());
    const Case forward = forward_case(form->forward, problem.dtype);
    Planned plan = plan_forward(forward, device);
    if (!plan) return plan;

    const auto reserve_for = [&](const char* tensor) {
        const Index offset = round_up(plan->workspace_bytes, 256);
        plan->workspace_bytes = offset + round_up(forward.tensor(tensor).bytes(), 16);
        return workspace(offset);
    };
    const BufferRef filters = reserve_for("w");
    const BufferRef blocks = form->writes_dx ? BufferRef{"dx"} : reserve_for("y");
    rename_buffers(*plan, {{"x", {"dy"}}, {"w", filters}, {"y", blocks}});
    plan->steps.emplace(plan->steps.begin(), copies.pack_filters(*form, problem.dtype, filters, device));
    if (!form->writes_dx) plan->steps.emplace_back(copies.interleave(*form, problem.dtype, blocks, device));

    // The forward operations' cases try the forward kernel's own code paths.
    if (!plan->variants.empty()) plan->variants = {form->writes_dx ? "writes dx" : "interleaves phases"};
    if (const Index phases = forward.size("k") / problem.size("c"); phases > 1)
        plan->note += fmt::format("{}{} phases", plan->note.empty() ? "" : ", ", phases);
    return plan;
}

void add_dgrad_by_forward_kernels(Registry& registry, Api api, DgradCopies copies) {
    const auto has_dgrad = [&](const std::string& name) {
        return std::ranges::any_of(registry.kernels, [&](const Kernel& kernel) {
            return kernel.name == name && std::ranges::contains(kernel.operations, "conv3d-dgrad");
        });
    };
    std::vector<Kernel> kernels;
    for (const Kernel& kernel : registry.kernels) {
        if (kernel.api == api && !kernel.is_peer && std::ranges::contains(kernel.operations, "conv3d") &&
            !has_dgrad(kernel.name) && !kernel.name.contains("winograd"))
            kernels.push_back(kernel);
    }
    for (Kernel& kernel : kernels) {
        kernel.operations = conv_operation_names(ConvDirection::dgrad);
        kernel.plan = std::bind_front(plan_dgrad_by_forward, std::move(kernel.plan), copies);
        registry.add(std::move(kernel));
    }
}

}  // namespace nnbench::conv
