#pragma once

#include <array>
#include <cstdint>
#include <expected>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "harness/core/format.hpp"
#include "harness/core/placement.hpp"
#include "harness/core/promise.hpp"

namespace nnbench {

class Backend;

/// One entry point, ready for a backend to compile.
struct Program {
    std::string name;  ///< For messages: the source's path.
    std::string code;  ///< SPIR-V, HIP source, or see `is_binary`.
    std::string entry = "main";
    /// Vulkan: the specialization constants 0, 1, ..., as 32-bit words.
    std::vector<std::uint32_t> constants;
    /// HIP: macros. The source may include any embedded .hiph file by its path in the project.
    std::map<std::string, std::string> defines;
    /// HIP: further headers, by the name that the source includes.
    std::map<std::string, std::string> headers;
    /// Vulkan: further specialization constants. Those in neither list keep the shader's defaults.
    std::map<std::uint32_t, std::uint32_t> constants_by_id;
    /// HIP: further options for the run-time compiler.
    std::vector<std::string> flags;
    /// HIP: `code` is PTX, a cubin or an AMD code object, and `entry` is a symbol in it.
    bool is_binary = false;

    auto operator<=>(const Program&) const = default;
};

/// A tensor of the case, or the workspace. Every buffer starts at a multiple of 256 bytes.
struct BufferRef {
    std::string name;
    Index offset = 0;  ///< Bytes.
    /// If not empty, this is neither: the backend makes a small read-only buffer that holds these bytes.
    std::string contents;
};

inline constexpr const char* workspace_name = "workspace";

inline BufferRef workspace(Index offset = 0) {
    return {workspace_name, offset};
}

/// HIP, with feature::tensor_maps: a CUtensorMap passed by value. Axes are listed fastest first, and
/// elements out of range read as zero.
struct TensorMap {
    BufferRef buffer;
    DType dtype = DType::f16;
    std::vector<Index> shape;
    std::vector<Index> stride_bytes;  ///< Of every axis but the first.
    std::vector<Index> box;           ///< Tiled mode: the tile. Im2col mode: {channels, pixels}.
    std::vector<Index> steps;         ///< Element strides; empty means 1 on every axis.
    int swizzle_bytes = 0;            ///< 0, 32, 64 or 128.
    /// One value for each spatial axis selects im2col mode: the corners of the pixel box.
    std::vector<int> lower_corner;
    std::vector<int> upper_corner;
    bool rounds_to_tf32 = false;  ///< Loads round f32 elements to 11 significant bits.
};

/// HIP: a parameter of any other type, such as a bool, a half or a structure, of at most 128 bytes.
struct ByValue {
    std::string bytes;
};

/// A BufferRef is passed as a 64-bit device address.
using Argument =
    std::variant<BufferRef, std::uint32_t, std::int32_t, std::int64_t, float, TensorMap, ByValue>;

struct Launch {
    Program program;
    /// Kernel parameters, or push constants packed in order at their natural alignment.
    std::vector<Argument> arguments;
    std::array<Index, 3> grid{1, 1, 1};  ///< Workgroups.
    /// Vulkan: storage buffers at bindings 0, 1, ... of set 0.
    std::vector<BufferRef> bindings;
    /// Vulkan: require every subgroup to be full; the workgroup's width must be a multiple of its size.
    bool full_subgroups = false;
    /// HIP; a Vulkan shader states its own.
    std::array<Index, 3> workgroup{1, 1, 1};
    std::array<Index, 3> cluster{1, 1, 1};
    Index dynamic_shared_bytes = 0;
    /// sm_90: a programmatic dependent launch. It may start before the launch before it has ended, and sees
    /// that one's writes only after `griddepcontrol.wait`. Never on a plan's first step.
    bool overlaps_previous = false;
    /// Vulkan: the numbers of those `bindings` that are uniform buffers.
    std::set<std::uint32_t> uniform_bindings;
    /// Api::host runs this in place of the program, on the addresses of the buffers among the arguments.
    std::function<void(std::span<void* const> addresses)> on_host;
};

/// Offsets and sizes are multiples of 4.
struct Fill {
    BufferRef buffer;
    Index bytes = 0;
    std::uint32_t word = 0;
};

struct Copy {
    BufferRef from;
    BufferRef to;
    Index bytes = 0;
};

/// Vulkan, with feature::cooperative_vector: converts a matrix to or from one of the driver's own layouts.
struct ConvertMatrix {
    enum class Order { row_major, column_major, inference, training };

    struct Side {
        BufferRef buffer;  ///< At a multiple of 64 bytes.
        Index bytes = 0;   ///< For the driver's layouts, room enough: the backend checks.
        DType dtype = DType::f16;
        Order order = Order::row_major;
        Index stride_bytes = 0;
    };

    Side from;
    Side to;
    Index rows = 0;
    Index columns = 0;
};

/// HIP and the host: work that host code launches. `enqueue` gets the buffers' device addresses and the
/// backend's stream.
struct LibraryCall {
    std::vector<BufferRef> buffers;
    std::function<void(std::span<void* const> addresses, void* stream)> enqueue;
    /// For a user's code, which may use other streams too. All of the device's streams then wait for the step
    /// before, and the step after waits for all of them, so that their work is checked and timed.
    bool on_any_stream = false;
    /// Optional. Follows each `enqueue`, outside the time: it copies what a function returned to the outputs.
    std::function<void(void* stream)> collect;
    /// Optional. Called on an idle device before the first sample. If it returns true, it has recorded the
    /// work as a graph, which `enqueue` replays from then on.
    std::function<bool(std::span<void* const> addresses, void* stream)> capture;
};

using Step = std::variant<Launch, Fill, Copy, ConvertMatrix, LibraryCall>;

struct Plan;

/// A plan, or the reason why the kernel does not support the case.
using Planned = std::expected<Plan, std::string>;

struct Plan {
    /// Run in order; each sees all that the earlier ones wrote.
    std::vector<Step> steps;
    /// The workspace starts as NaN on every run.
    Index workspace_bytes = 0;
    Promise promise;
    /// Shown with the result: the configuration or algorithm that was chosen.
    std::string note;
    /// For a vendor library, whose plan and promise are known only after a search on the device.
    /// If set, its answer replaces this plan.
    std::function<Planned(Backend&)> search;
    /// The tile sizes and code paths that this plan uses, from a set of a few dozen at most. The `edge` suite
    /// gets a ragged case for each one that the kernel uses on realistic shapes.
    std::vector<std::string> variants;
    /// The tensors that are not dense. The gaps are poisoned, and must stay as they are.
    Placements placements;
    /// Optional outputs that it does not write. They are not checked, and are shown with the result.
    std::vector<std::string> omits;
    /// How its placements fall short of the case's view: "dense outputs".
    std::vector<std::string> view_limits;
};

inline std::unexpected<std::string> unsupported(std::string reason) {
    return std::unexpected(std::move(reason));
}

}  // namespace nnbench
