#pragma once

#include <string>
#include <vector>

#include "kernels/conv/hip/job.hpp"

namespace nnbench::conv_hip {

/// A way to read a tensor, as the input of `gather`, whose taps move into the channels. pack.hip does that
/// in a launch of its own, and wgmma_gather.hiph on the way to shared memory.
struct Pack {
    ConvShape gather;
    Index padded_channels = 0;  ///< Of a group.
    bool splits_floats = false;
    bool is_needed = true;  ///< Or else tensor copies can take the tensor as it lies.

    /// Whether it only turns channels first into channels last.
    [[nodiscard]] bool transposes() const { return gather.layout == Layout::first && is_pointwise(gather); }
    /// The terms of a row that one aligned load can bring.
    [[nodiscard]] Index load_terms(DType dtype) const;
    /// Defines `macro` as the `Gather` of gather.hiph.
    void define_gather(Program& program, const std::string& macro, DType dtype, Index load_pixels) const;

    [[nodiscard]] Index bytes(DType dtype) const;
};

/// A convolution restated with channels last and rows that tensor copies can address.
struct Packing {
    /// The same outputs in the same order. Its layout is that of y.
    ConvShape shape;
    Pack x;
    Pack w;
};

/// A filter that covers the whole input is a matrix product of the tensors as they lie, in either layout.
bool has_whole_patches(const ConvShape& shape);

/// The ways to restate the job: as it is, and with taps folded into the channels.
std::vector<Packing> packings(const Job& job);

/// To [filter][tap][channel], with the channels filled out to 16 bytes.
Pack weight_pack(const ConvShape& shape, DType dtype);

/// Adds the pack's launch and its room in the workspace, and returns the packed tensor.
BufferRef append_pack(Plan& plan, const Pack& pack, DType dtype, const BufferRef& from,
                      const DeviceInfo& device);

}  // namespace nnbench::conv_hip
