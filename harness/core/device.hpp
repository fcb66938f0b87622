#pragma once

#include <array>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "harness/core/format.hpp"

namespace nnbench {

/// `host` is the processor itself, for kernels that are functions in the worker, such as NumPy's.
enum class Api { vulkan, hip, host };

constexpr std::string_view to_string(Api api) {
    switch (api) {
        case Api::vulkan:
            return "vulkan";
        case Api::hip:
            return "hip";
        case Api::host:
            return "host";
    }
    std::unreachable();
}

enum class Vendor { other, nvidia, amd, intel };

/// A subgroup's cooperative matrix product, of factors m×k and k×n.
struct MatrixShape {
    int m = 0;
    int n = 0;
    int k = 0;
    DType accumulator = DType::f32;
    DType factors = DType::f16;

    bool operator==(const MatrixShape&) const = default;
};

/// What kernels may know of a device, as one API sees it.
struct DeviceInfo {
    Api api = Api::vulkan;
    std::string name;
    std::string driver;
    std::string uuid;          ///< 32 hex digits, the same through every API.
    std::string pci_address;   ///< "0000:3b:00", or empty. It pairs up the APIs where the UUIDs differ.
    std::string architecture;  ///< HIP only: "sm_90", "gfx90a".
    bool is_cpu = false;
    Vendor vendor = Vendor::other;

    int compute_units = 0;  ///< Multiprocessors; an estimate where the API does not tell.
    int subgroup_size = 0;  ///< What a launch gets.
    int max_workgroup_size = 0;
    std::array<Index, 3> max_workgroup_shape{};
    std::array<Index, 3> max_grid{};
    Index shared_memory_bytes = 0;  ///< The most for one workgroup.
    Index cache_bytes = 0;          ///< The last-level cache, or 0 where the API does not tell.
    Index memory_bytes = 0;
    Index max_buffer_bytes = 0;
    Index max_binding_bytes = 0;   ///< Vulkan's storage buffer range. Pointers are not held to it.
    Index max_argument_bytes = 0;  ///< Push constants or kernel parameters.
    int max_bindings = 0;

    std::vector<MatrixShape> matrix_shapes;  ///< Vulkan only.
    std::set<std::string, std::less<>> features;

    [[nodiscard]] bool has(std::string_view feature) const { return features.contains(feature); }
};

/// The names in `DeviceInfo::features`.
namespace feature {
inline constexpr std::string_view atomic_add_f32 = "atomic-add-f32";
inline constexpr std::string_view shared_atomic_add_f32 = "shared-atomic-add-f32";
inline constexpr std::string_view atomic_add_f16_vector = "atomic-add-f16-vector";
inline constexpr std::string_view bfloat16 = "bfloat16";  ///< VK_KHR_shader_bfloat16
inline constexpr std::string_view bfloat16_dot = "bfloat16-dot";
inline constexpr std::string_view bfloat16_matrix = "bfloat16-matrix";
inline constexpr std::string_view matrix_conversions = "matrix-conversions";  ///< VK_NV_cooperative_matrix2
inline constexpr std::string_view matrix_per_element = "matrix-per-element";
inline constexpr std::string_view matrix_reductions = "matrix-reductions";
inline constexpr std::string_view matrix_workgroup_scope = "matrix-workgroup-scope";
inline constexpr std::string_view matrix_tensor_addressing = "matrix-tensor-addressing";
inline constexpr std::string_view cooperative_vector = "cooperative-vector";
inline constexpr std::string_view cooperative_vector_training = "cooperative-vector-training";
inline constexpr std::string_view mma = "mma";      ///< NVIDIA's mma.sync, ldmatrix and cp.async: sm_80 on.
inline constexpr std::string_view wgmma = "wgmma";  ///< sm_90a only.
inline constexpr std::string_view clusters = "clusters";
inline constexpr std::string_view tensor_maps = "tensor-maps";
}  // namespace feature

}  // namespace nnbench
