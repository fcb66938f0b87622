#pragma once

#include <expected>
#include <string>
#include <utility>
#include <vector>

#include "harness/core/device.hpp"
#include "references/norm/shape.hpp"

namespace nnbench::norm {

/// What a tiled kernel may use. The shape decides how much of it is needed.
struct Budget {
    Index threads = 0;
    Index depth = 0;       ///< Vectors in each thread's registers, for each row.
    Index rows = 1;        ///< Layer norm only: rows that share their loads of gamma and beta.
    Index slab_bytes = 0;  ///< The narrowest slab. Zero selects the kernel for contiguous groups.
    Index rounds = 1;      ///< Slabs only: how often the registers may be filled.
    bool is_split = false;
};

/// How rows.* or slabs.* cover one case.
struct Tiling {
    std::string source;  ///< rows or slabs.
    Index width = 0;     ///< Elements in a vector.
    Index threads = 0;
    Index depth = 0;
    Index held = 0;  ///< Vectors in each thread's registers.
    Index rounds = 0;
    Index chunks = 0;  ///< Workgroups that share a group: a cluster, unless it is split.
    bool is_split = false;
    /// Whether the second pass merges the chunks' moments, which saves a launch where they are few.
    bool merges_late = false;
    Index tiles = 0;  ///< Workgroups.
    /// The source's own sizes, by their names as macros, in their order as specialization constants.
    std::vector<std::pair<std::string, Index>> sizes;

    bool operator==(const Tiling&) const = default;
};

/// The tiling, or the reason why the case does not suit the budget.
std::expected<Tiling, std::string> choose_tiling(const Shape& shape, DType dtype, const DeviceInfo& device,
                                                 const Budget& budget);

/// The largest power of two, up to `wanted`, that a workgroup of full subgroups may have.
Index most_threads(const DeviceInfo& device, Index wanted);

/// The smallest power of two that is at least `value`.
Index power_of_two_above(Index value);

}  // namespace nnbench::norm
