#pragma once

#include <vector>

#include "harness/core/kernel.hpp"
#include "references/mlp/network.hpp"

namespace nnbench::mlp {

/// How every training kernel sums over the batch without atomics. Workgroups add into slices of f32 at the
/// start of the workspace; a slice holds dw, db (even with no bias) and the squared residuals, all unscaled.
class PartialSums {
public:
    /// With up to `wanted` slices: fewer if they would take too much memory.
    PartialSums(const Network& network, Index wanted);

    [[nodiscard]] Index slices() const { return slices_; }
    [[nodiscard]] Index stride() const { return network_.weight_count + network_.unit_count + 1; }
    [[nodiscard]] Index bytes() const { return round_up(4 * slices_ * stride(), 256); }

    // In the first slice.
    [[nodiscard]] static BufferRef weights(const Layer& layer) { return workspace(4 * layer.first_weight); }
    [[nodiscard]] BufferRef biases(const Layer& layer) const {
        return workspace(4 * (network_.weight_count + layer.first_bias));
    }
    [[nodiscard]] BufferRef squares() const { return workspace(4 * (stride() - 1)); }

    [[nodiscard]] Fill clear() const { return {workspace(), bytes()}; }
    /// Adds up the slices, and writes `loss`, `dw` and `db`, with zeros in any padding.
    [[nodiscard]] Launch finish(const DeviceInfo& device) const;

private:
    const Network& network_;
    Index slices_;
};

}  // namespace nnbench::mlp
