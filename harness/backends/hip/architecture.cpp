#include "harness/backends/hip/architecture.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include <fmt/format.h>

#include "harness/core/error.hpp"

namespace nnbench::hip {
namespace {

/// The most for one block, from the CUDA programming guide's table of compute capabilities.
Index nvidia_shared_bytes(int capability) {
    if (capability == 75) return 64 << 10;
    if (capability == 80 || capability == 87) return 163 << 10;
    if (capability >= 90 && capability < 120) return 227 << 10;
    return (capability < 70 ? 48 : capability < 80 ? 96 : 99) << 10;
}

}  // namespace

std::set<std::string, std::less<>> nvidia_features(int major, int minor) {
    std::set<std::string, std::less<>> features;
    features.emplace(feature::atomic_add_f32);
    features.emplace(feature::shared_atomic_add_f32);
    features.emplace(feature::atomic_add_f16_vector);
    if (major >= 8) features.emplace(feature::mma);
    if (major == 9 && minor == 0) features.emplace(feature::wgmma);
    if (major >= 9) features.emplace(feature::tensor_maps);
    return features;
}

std::string compiler_target(const DeviceInfo& device) {
    return device.architecture + (device.has(feature::wgmma) ? "a" : "");
}

DeviceInfo typical_device(std::string_view architecture) {
    DeviceInfo device{
        .api = Api::hip,
        .name = std::string(architecture),
        .architecture = std::string(architecture),
        .vendor = Vendor::amd,
        .compute_units = 104,
        .subgroup_size = architecture.starts_with("gfx9") ? 64 : 32,
        .max_workgroup_size = 1024,
        .max_workgroup_shape = {1024, 1024, 64},
        .max_grid = {(1 << 22) - 1, 65535, 65535},
        .shared_memory_bytes = 64 << 10,
        .memory_bytes = Index{64} << 30,
        .max_buffer_bytes = Index{64} << 30,
        .max_binding_bytes = Index{64} << 30,
        .max_argument_bytes = 4096,
        .features = {std::string(feature::atomic_add_f32), std::string(feature::shared_atomic_add_f32)}};
    const std::string_view rest = architecture.substr(std::min<std::size_t>(architecture.size(), 3));
    const auto is_digit = [](unsigned char letter) { return std::isxdigit(letter) != 0; };
    if (architecture.starts_with("gfx") && rest.size() >= 3 && std::ranges::all_of(rest, is_digit))
        return device;

    int capability = 0;
    const std::string_view suffix(std::from_chars(rest.begin(), rest.end(), capability).ptr, rest.end());
    if (!architecture.starts_with("sm_") || capability < 10 ||
        !(suffix.empty() || suffix == "a" || suffix == "f"))
        throw RequestError(
            fmt::format("{:?} is no architecture; they are named as sm_90a and gfx942 are", architecture));
    device.architecture = fmt::format("sm_{}", capability);
    device.vendor = Vendor::nvidia;
    device.compute_units = 132;
    device.max_grid[0] = (Index{1} << 31) - 1;
    device.shared_memory_bytes = nvidia_shared_bytes(capability);
    device.cache_bytes = 50 << 20;
    device.features = nvidia_features(capability / 10, capability % 10);
    if (capability >= 90) device.features.emplace(feature::clusters);
    return device;
}

}  // namespace nnbench::hip
