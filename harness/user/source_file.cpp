#include "harness/user/source_file.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "harness/core/names.hpp"

namespace nnbench {

Api SourceFile::api() const {
    using enum SourceKind;
    return std::ranges::contains(std::array{slang, hlsl, glsl, spirv}, kind) ? Api::vulkan : Api::hip;
}

bool SourceFile::is_compiled_already() const {
    using enum SourceKind;
    return std::ranges::contains(std::array{spirv, gpu_binary, shared_library}, kind);
}

bool SourceFile::has_flag(std::string_view start) const {
    return std::ranges::any_of(flags, [&](const std::string& flag) { return flag.starts_with(start); });
}

SourceKind source_kind_of(const std::filesystem::path& path) {
    using enum SourceKind;
    constexpr auto kinds = std::to_array<std::pair<std::string_view, SourceKind>>({{".slang", slang},
                                                                                   {".hlsl", hlsl},
                                                                                   {".comp", glsl},
                                                                                   {".glsl", glsl},
                                                                                   {".spv", spirv},
                                                                                   {".hip", hip},
                                                                                   {".cu", cuda},
                                                                                   {".cuh", cuda},
                                                                                   {".ptx", gpu_binary},
                                                                                   {".cubin", gpu_binary},
                                                                                   {".hsaco", gpu_binary},
                                                                                   {".co", gpu_binary},
                                                                                   {".so", shared_library}});
    std::array<std::string_view, kinds.size()> suffixes;
    std::ranges::copy(std::views::keys(kinds), suffixes.begin());
    const bool has_version = path.filename().string().contains(".so.");
    const SourceKind kind =
        has_version ? shared_library : kinds[choose("suffix", path.extension().string(), suffixes)].second;
    if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored))
        throw RequestError(fmt::format("there is no file {}", path.string()));
    return kind;
}

}  // namespace nnbench
