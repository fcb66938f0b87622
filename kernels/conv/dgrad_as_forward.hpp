#pragma once

#include <array>
#include <expected>
#include <string>

#include "harness/core/registry.hpp"
#include "references/conv/shape.hpp"

namespace nnbench::conv {

/// One axis of dx, cut into blocks of a stride. Element i lies at i + pad + lead = block * stride + place,
/// and output o reaches it through the tap with tap * dilation + lead = (block - o) * stride + place.
struct PhaseAxis {
    Index phases = 1;  ///< The places that taps reach: 0, `spacing`, and so on.
    Index spacing = 1;
    Index lead = 0;
    Index first_block = 0;  ///< That of the forward convolution's first output.
};

/// dgrad as one forward convolution of dy with stride 1, whose outputs are the blocks. A group's filters are
/// its channels of dx in each phase, in the order that the layout gives to channels and positions.
struct DgradAsForward {
    ConvShape shape;
    ConvShape forward;
    std::array<PhaseAxis, 3> axes;
    /// Whether its outputs lie as dx does. Otherwise a pass interleaves the phases, and adds the bias.
    bool writes_dx = false;

    static std::expected<DgradAsForward, std::string> of(const ConvShape& shape);
};

/// The launches around the forward convolution, in one API.
struct DgradCopies {
    /// From w to the forward convolution's filters.
    Launch (*pack_filters)(const DgradAsForward&, DType, const BufferRef& filters, const DeviceInfo&);
    /// From its outputs, and any bias, to dx.
    Launch (*interleave)(const DgradAsForward&, DType, const BufferRef& blocks, const DeviceInfo&);
};

Planned plan_dgrad_by_forward(const decltype(Kernel::plan)& plan_forward, DgradCopies copies,
                              const Case& problem, const DeviceInfo& device);

/// Adds a dgrad kernel of the same name for each forward kernel of the API that the registry has, but for the
/// Winograd ones and those that have one already.
void add_dgrad_by_forward_kernels(Registry& registry, Api api, DgradCopies copies);

}  // namespace nnbench::conv
