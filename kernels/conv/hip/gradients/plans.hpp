#pragma once

#include <optional>

#include "harness/core/registry.hpp"
#include "kernels/conv/hip/packing.hpp"

namespace nnbench::conv_hip {

/// The registry must have the forward kernels.
void add_dgrad_kernels(Registry& registry);
void add_wgrad_kernels(Registry& registry);

/// The configuration of this rank by estimated time, from 0.
Planned plan_wgrad_wgmma(const Job& job, const DeviceInfo& device, int rank);

/// As `conv_launch`, for a source in this folder.
inline Launch gradient_launch(const std::string& stem, const Job& job, const Macros& macros,
                              std::vector<Argument> arguments, Index workgroups, const DeviceInfo& device,
                              Index threads = default_threads) {
    Launch launch =
        conv_launch("gradients/" + stem, job, macros, std::move(arguments), workgroups, device, threads);
    launch.program.entry = stem;
    return launch;
}

/// f32 sums in the workspace. Each part lies as `pack` would leave a tensor of dw's shape.
struct PartialSums {
    PartialSums(Plan& plan, const Pack& form, Index count)
        : pack(form), parts(count), buffer(allocate(plan, parts * pack.bytes(DType::f32))) {}

    Pack pack;
    Index parts;
    BufferRef buffer;
};

/// Ends a wgrad plan whose last launch makes `sums`, or else dw: adds them up into dw, and computes any
/// dbias.
Plan finish_wgrad(Plan plan, const Job& job, const std::optional<PartialSums>& sums,
                  const DeviceInfo& device);

}  // namespace nnbench::conv_hip
