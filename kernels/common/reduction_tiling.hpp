#pragma once

#include <expected>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "harness/core/device.hpp"

// How the kernels of reduction_tile.* and row_reduction.* cover a case.
namespace nnbench::reduction {

/// Offsets within a row or a tile are 32-bit, and run a little past its end.
inline constexpr Index max_span = Index{1} << 30;

/// By their names as macros, in their order as specialization constants.
using Sizes = std::vector<std::pair<std::string, Index>>;

/// What a tiled kernel may use. The shape decides how much of it is needed.
struct Budget {
    Index threads = 0;
    Index depth = 0;       ///< Vectors in each thread's registers, for each row.
    Index rows = 1;        ///< That a team holds at once.
    Index slab_bytes = 0;  ///< The narrowest slab, for groups with channels last. Zero for rows.
    Index rounds = 1;      ///< Slabs only: how often the registers may be filled.
    Index cluster = 8;     ///< Workgroups that may hold a row between them, where the device has clusters.
    bool is_split = false;
    bool must_fill_device = false;  ///< Slabs only: large tiles that lose to smaller ones where they are few.
    /// Each thread's registers are so many for each vector that it holds, and some to work in.
    Index vector_registers = 4;
    Index other_registers = 32;
};

struct Tiling {
    Index width = 0;  ///< Elements in a vector.
    Index threads = 0;
    Index depth = 0;
    Index rows = 0;
    Index rounds = 0;
    Index chunks = 0;  ///< Workgroups that share a row: a cluster, unless it is split.
    bool is_split = false;
    bool has_slabs = false;
    Index registers = 0;
    Index teams = 1;  ///< In a workgroup. Each has its own rows.
    Index tiles = 0;
    Sizes sizes;  ///< Those that follow the ones of reduction_tile.*.

    /// How many workgroups should fit a multiprocessor.
    [[nodiscard]] Index resident() const;

    bool operator==(const Tiling&) const = default;
};

/// A tiling, or the reason why the case does not suit the budget.
using Tiled = std::expected<Tiling, std::string>;

Tiled tile_rows(Index rows, Index length, DType dtype, const DeviceInfo& device, const Budget& budget);

/// The first budget's tiling that there is, or the last one's reason.
Tiled first_tiling(std::span<const Budget> budgets, const std::function<Tiled(const Budget&)>& tile);

// The steps of `tile_rows`, for other tilings.

/// The elements in a vector that divides `length`, which a reason calls `name`.
std::expected<Index, std::string> vector_width(Index length, std::string_view name, DType dtype,
                                               const DeviceInfo& device, const Budget& budget);

/// Shares out rows that are `steps` vectors deep, for one workgroup's threads, among chunks and rounds.
Tiled share_out(Index steps, const DeviceInfo& device, const Budget& budget);

/// The largest power of two, up to `wanted`, that a workgroup of full subgroups may have.
Index most_threads(const DeviceInfo& device, Index wanted);

/// These include `value` itself.
Index power_of_two_above(Index value);
Index power_of_two_below(Index value);

}  // namespace nnbench::reduction
