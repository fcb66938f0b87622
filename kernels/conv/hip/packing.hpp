#pragma once

#include <optional>
#include <vector>

#include "kernels/conv/hip/job.hpp"

namespace nnbench::conv_hip {

/// One run of pack.hip: the tensor as the input of `gather`, whose taps move into the channels.
struct Pack {
    ConvShape gather;
    Index padded_channels = 0;  ///< Of a group.
    bool splits_floats = false;

    [[nodiscard]] Index bytes(DType dtype) const;
    /// An estimate, in a multiprocessor's cycles.
    [[nodiscard]] double cycles(DType dtype, const DeviceInfo& device) const;
};

/// A convolution restated with channels last and rows that tensor copies can address.
struct Packing {
    /// The same outputs in the same order. Its layout is that of y.
    ConvShape shape;
    std::optional<Pack> x;
    std::optional<Pack> w;
};

/// The ways to restate the job: as it is, and with taps folded into the channels.
std::vector<Packing> packings(const Job& job);

/// Adds the pack's launch and its room in the workspace, and returns the packed tensor.
BufferRef append_pack(Plan& plan, const Pack& pack, DType dtype, const BufferRef& from,
                      const DeviceInfo& device);

}  // namespace nnbench::conv_hip
