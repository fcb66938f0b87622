#pragma once

#include "kernels/conv/vulkan/operands.hpp"
#include "kernels/conv/vulkan/row_space.hpp"

namespace nnbench::conv::vulkan {

/// Why gather.slang cannot describe the shape, or null.
const char* why_not_gathered(const ConvShape& shape, const RowSpace& space);
/// Appends the Geometry of gather.slang.
void push_geometry(Launch& launch, const Operands& operands, const RowSpace& space);

struct GemmTile {
    Index rows = 0;
    Index filters = 0;
    Index stage_vectors = 0;  ///< How much of the reduction is gathered at once.
};

/// How one implicit GEMM is spread over the device. Tiles that would leave most of it idle, at the end or
/// for want of others, have their reduction split as well.
class Gemm {
public:
    static std::expected<Gemm, std::string> of(const Operands& operands, const RowSpace& space, GemmTile tile,
                                               const DeviceInfo& device);

    [[nodiscard]] Index stages() const;
    [[nodiscard]] bool is_split() const { return parts_ > 1; }

    /// Adds the product, any merge of its parts, and a note. The product's arguments are x, `weights`, bias,
    /// y, the Split and the Geometry of gather.slang, and then those that it already has.
    void add_to(Plan& plan, Launch product, const BufferRef& weights, const DeviceInfo& device) const;

private:
    [[nodiscard]] Index tiles_across() const;
    [[nodiscard]] Index tiles() const { return ceil_div(space_.rows, tile_.rows) * tiles_across(); }

    Operands operands_;
    RowSpace space_;
    GemmTile tile_;
    Index whole_tiles_ = 0;
    Index parts_ = 1;  ///< Of each of the other tiles.
};

}  // namespace nnbench::conv::vulkan
