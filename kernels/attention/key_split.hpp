#pragma once

#include "harness/core/kernel.hpp"
#include "references/attention/shape.hpp"

namespace nnbench::attention {

/// The fields of `Sizes` in sizes.slang and sizes.hiph.
void append_sizes(const Shape& shape, Index splits, Index split_keys, std::vector<Argument>& arguments);

/// How a kernel shares out the keys, where the rows alone would leave the device idle. Each split leaves its
/// own `o` and `lse` in the workspace, in f32, and a last launch merges them.
class KeySplit {
public:
    struct Tiling {
        Index tile_keys = 0;
        Index workgroups = 0;  ///< Of one split.
        Index resident = 0;    ///< Workgroups that fill a multiprocessor.
        /// More than one thread's loop iterations for a tile of keys.
        Index iterations = 1;
    };

    KeySplit(const Case& problem, const DeviceInfo& device, const Tiling& tiling);

    [[nodiscard]] Index splits() const { return splits_; }
    /// `o`, `lse`, the splits' results, and then the sizes.
    [[nodiscard]] std::vector<Argument> arguments_after(std::vector<Argument> first) const;
    /// Adds the merge if there is one.
    [[nodiscard]] Plan plan(Launch launch, const std::string& tiles) const;

private:
    DType dtype_;
    Shape shape_;
    const DeviceInfo& device_;
    Index keys_each_;
    Index splits_;
};

}  // namespace nnbench::attention
