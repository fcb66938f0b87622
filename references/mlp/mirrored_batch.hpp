#pragma once

#include <optional>
#include <vector>

#include "references/mlp/arithmetic.hpp"

namespace nnbench::mlp {

/// A batch that is padding, but for a few samples. Most of those come in mirrored pairs: they have the same
/// x, and each of their targets is the same or opposite. A pair's rounding errors then cancel or are
/// independent, which gives bounds below a single sample's share of the sums. docs/mlp.md derives them.
class MirroredBatch {
public:
    /// Nothing if the model's samples are not of this kind.
    static std::optional<MirroredBatch> find(const Model& model);

    [[nodiscard]] Totals totals(const Model& model) const;
    [[nodiscard]] Bounds bounds(const Model& model, const std::vector<Expected>& outputs,
                                const Arithmetic& arithmetic) const;

private:
    /// Each of these mirrors the sample at the same place in the other.
    std::vector<Index> firsts_;
    std::vector<Index> seconds_;
    std::vector<Index> singles_;
    /// The padding has an x of zero and one target, so one sample stands for all of it.
    std::vector<Index> padding_sample_;
    Index padding_count_ = 0;
};

}  // namespace nnbench::mlp
