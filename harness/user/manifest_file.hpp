#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/registry.hpp"
#include "harness/user/tensor_settings.hpp"

namespace nnbench {

/// A name or an expression, and where the manifest has it.
struct Setting {
    std::string text;
    std::string origin;  ///< "my.toml:12: grid"
};

/// Throws RequestError that starts with the origin.
[[noreturn]] void refuse(std::string_view origin, std::string_view cause);

struct LaunchSettings {
    std::string origin;
    std::string entry;
    std::vector<Setting> buffers;
    std::vector<Setting> scalars;
    std::vector<Setting> constants;
    std::vector<Setting> specialize;
    std::vector<Setting> grid;
    std::vector<Setting> workgroup;
    std::optional<Setting> shared_bytes;
};

struct TuneValue {
    Setting name;
    std::string text;              ///< What the macro is defined as.
    std::optional<double> number;  ///< Expressions see only numbers.
};

/// One value for each name under [tune].
using Tuning = std::vector<TuneValue>;

inline constexpr std::size_t max_tunings = 256;

enum class SourceKind { slang, spirv, hip };

/// What a manifest says, with its keys and their types checked.
struct ManifestFile {
    std::string name;
    std::string operation;
    std::filesystem::path source;
    SourceKind source_kind = SourceKind::slang;
    std::vector<DType> dtypes;
    std::vector<Layout> layouts;  ///< Empty means any.
    Promise promise;
    TensorSettings tensors;
    std::optional<Setting> when;
    std::optional<Setting> workspace;
    std::vector<Tuning> tunings;  ///< Every combination; a single empty one without [tune].
    std::vector<LaunchSettings> launches;
};

/// Throws RequestError with the file and the line.
ManifestFile read_manifest_file(const std::filesystem::path& path, const Registry& registry);

/// Throws RequestError unless the text can follow "user." in a result id and name a file.
void check_kernel_name(std::string_view name);

}  // namespace nnbench
