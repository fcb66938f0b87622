#include <algorithm>

#include <fmt/format.h>

#include "kernels/conv/hip/gradients/plans.hpp"
#include "kernels/conv/hip/stencil.hpp"
#include "kernels/conv/wgrad_parts.hpp"
#include "references/conv/direction.hpp"

namespace nnbench::conv_hip {
namespace {

using conv::count_parts;

/// Sums that lie as dw does.
PartialSums plain_sums(Plan& plan, const ConvShape& shape, Index parts) {
    return {plan,
            {.gather = {.n = shape.k, .c = shape.reduction()}, .padded_channels = shape.reduction()},
            parts};
}

Launch add_parts_launch(const PartialSums& sums, DType dtype, const char* target, const DeviceInfo& device) {
    const Index lanes = widest_dividing(sums.pack.padded_channels, 4);
    const Index vectors = sums.pack.bytes(DType::f32) / size_of(DType::f32) / lanes;
    const Index ways = conv::count_ways(vectors, sums.parts, device);
    return gradient_launch(
        "add_parts", {.shape = sums.pack.gather, .dtype = dtype},
        {{"PADDED", sums.pack.padded_channels}, {"PARTS", sums.parts}, {"WAYS", ways}, {"LANES", lanes}},
        {sums.buffer, BufferRef{target}}, ceil_div(vectors * ways, default_threads), device);
}

PartialSums append_direct_sums(Plan& plan, const Job& job, bool of_ones, const DeviceInfo& device) {
    const Index elements = job.shape.k * job.shape.reduction();
    PartialSums sums = plain_sums(plan, job.shape, count_parts(job.shape, elements, 2048, 32, device));
    plan.steps.emplace_back(gradient_launch("wgrad_direct", job, {{"PARTS", sums.parts}, {"ONES", of_ones}},
                                            {BufferRef{"x"}, BufferRef{"dy"}, sums.buffer},
                                            ceil_div(sums.parts * elements, default_threads), device));
    return sums;
}

Planned plan_wgrad_direct(const Job& job, const DeviceInfo& device) {
    Plan plan;
    const PartialSums sums = append_direct_sums(plan, job, false, device);
    return finish_wgrad(std::move(plan), job, sums, device);
}

Planned plan_wgrad_igemm(const Job& job, const DeviceInfo& device) {
    const ConvShape& shape = job.shape;
    if (job.is_depthwise()) return unsupported(depthwise_reason);
    if (job.dtype != DType::f32 && device.has(feature::wgmma))
        return unsupported("in 16 bits this device's tensor cores are ten times as fast as its FMA units");
    // The wider side, unless it leaves a fifth more of itself empty.
    const auto side = [](Index size) -> Index {
        return 5 * round_up(size, 128) <= 6 * round_up(size, 64) ? 128 : 64;
    };
    const Index filters = side(shape.filters_per_group());
    const Index terms = side(shape.reduction());
    const Index tiles =
        shape.groups * ceil_div(shape.filters_per_group(), filters) * ceil_div(shape.reduction(), terms);

    Plan plan{.note = fmt::format("{}x{} tiles", filters, terms)};
    plan.variants = {plan.note};
    const PartialSums sums = plain_sums(plan, shape, count_parts(shape, tiles, 4, 128, device));
    plan.steps.emplace_back(gradient_launch(
        "wgrad_igemm", job, {{"TILE_FILTERS", filters}, {"TILE_TERMS", terms}, {"PARTS", sums.parts}},
        {BufferRef{"x"}, BufferRef{"dy"}, sums.buffer}, tiles * sums.parts, device));
    return finish_wgrad(std::move(plan), job, sums, device);
}

Planned plan_wgrad_depthwise(const Job& job, const DeviceInfo& device) {
    // One workgroup of these has all of a compute unit's registers.
    constexpr Index most_threads = 384;
    const ConvShape& shape = job.shape;
    const auto stencil = Stencil::of(shape, /*prefers_small_planes=*/true);
    if (!stencil) return unsupported(stencil.error());

    const Index owners = shape.k / stencil->lanes;
    const Index blocks = ceil_div(owners, shape.layout == Layout::last ? 32 : 6);
    const Index across = ceil_div(owners, blocks);
    const Index ways = std::min(most_threads / across, stencil->tiles(shape));
    const Index parts =
        std::min(count_parts(shape, blocks, 1, 1, device), ceil_div(stencil->tiles(shape), ways));

    Plan plan{.note = stencil->note()};
    const PartialSums sums = plain_sums(plan, shape, parts);
    Macros macros = stencil->macros();
    macros.insert({{"ACROSS", across}, {"WAYS", ways}, {"PARTS", parts}});
    plan.steps.emplace_back(gradient_launch("wgrad_depthwise", job, macros,
                                            {BufferRef{"x"}, BufferRef{"dy"}, sums.buffer}, blocks * parts,
                                            device, across * ways));
    return finish_wgrad(std::move(plan), job, sums, device);
}

}  // namespace

Plan finish_wgrad(Plan plan, const Job& job, const std::optional<PartialSums>& sums,
                  const DeviceInfo& device) {
    const auto add_parts = [&](const PartialSums& own, const char* target) {
        Launch launch = add_parts_launch(own, job.dtype, target, device);
        launch.overlaps_previous = device.has(feature::wgmma);
        plan.steps.emplace_back(std::move(launch));
    };
    if (sums) add_parts(*sums, "dw");
    if (job.shape.bias)
        add_parts(append_direct_sums(plan, {.shape = conv::bias_as_filters(job.shape), .dtype = job.dtype},
                                     true, device),
                  "dbias");
    if (sums && sums->parts > 1)
        plan.note += fmt::format("{}{} parts", plan.note.empty() ? "" : ", ", sums->parts);
    return plan;
}

void add_wgrad_kernels(Registry& registry) {
    const auto add = [&](const char* name, auto planner, auto... options) {
        registry.add(
            {.name = name,
             .operations = conv_operation_names(ConvDirection::wgrad),
             .api = Api::hip,
             .plan = [=](const Case& problem,
                         const DeviceInfo& device) { return planner(Job::of(problem), device, options...); },
             .dtypes = every_dtype()});
    };
    add("hip.direct", plan_wgrad_direct);
    add("hip.igemm", plan_wgrad_igemm);
    add("hip.depthwise", plan_wgrad_depthwise);
    add("hip.wgmma", plan_wgrad_wgmma, 0);
    add("hip.wgmma-2", plan_wgrad_wgmma, 1);
}

}  // namespace nnbench::conv_hip
