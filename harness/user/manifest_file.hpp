#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/error.hpp"
#include "harness/core/registry.hpp"
#include "harness/user/source_file.hpp"
#include "harness/user/tensor_settings.hpp"

namespace nnbench {

/// A name or an expression, and where the manifest has it.
struct Setting {
    std::string text;
    std::string origin;  ///< "my.toml:12: grid"
};

/// Throws RequestError that starts with the origin.
[[noreturn]] void refuse(std::string_view origin, std::string_view cause);

/// Calls `work`, and puts the origin before the message of any RequestError.
template <typename Work>
decltype(auto) with_origin(std::string_view origin, const Work& work) {
    try {
        return work();
    } catch (const RequestError& error) {
        refuse(origin, error.what());
    }
}

/// An item of `args`, `buffers` or `scalars`.
struct ArgumentSetting {
    enum class Kind {
        buffer,     ///< "x", "bias?", "workspace + 1024", or the name of a [buffer]
        scalar,     ///< "f32:eps"
        structure,  ///< "struct:NAME": the values of a [buffer], passed by value. The text is the name.
        null,
        stream,
    };

    Kind kind = Kind::buffer;
    Setting item;
};

/// A [[launch]], or the [call].
struct LaunchSettings {
    std::string origin;
    SourceFile source;
    std::map<std::string, Setting> defines;
    std::string entry;
    std::vector<ArgumentSetting> arguments;
    std::map<std::uint32_t, Setting> constants;  ///< By id.
    std::vector<Setting> specialize;
    std::vector<Setting> grid;
    std::vector<Setting> workgroup;
    std::optional<Setting> shared_bytes;
    bool is_call = false;

    [[nodiscard]] std::vector<Setting> arguments_of(ArgumentSetting::Kind kind) const;
};

struct TuneValue {
    Setting name;
    std::string text;              ///< What the macro is defined as.
    std::optional<double> number;  ///< Expressions see only numbers.
};

/// One value for each name under [tune].
using Tuning = std::vector<TuneValue>;

inline constexpr std::size_t max_tunings = 256;

/// What a manifest says, with its keys and their types checked.
struct ManifestFile {
    std::string name;
    std::string operation;
    std::vector<DType> dtypes;
    std::vector<Layout> layouts;  ///< Empty means any.
    Promise promise;
    TensorSettings tensors;
    std::optional<Setting> when;
    std::optional<Setting> workspace;
    std::vector<std::string> omits;
    std::vector<std::string> words;        ///< Of all its strings, and so of all its expressions.
    std::vector<Tuning> tunings;           ///< Every combination; a single empty one without [tune].
    std::vector<LaunchSettings> launches;  ///< All for one API.
    std::map<std::string, std::vector<Setting>, std::less<>> small_buffers;  ///< The values of each [buffer].
};

/// Throws RequestError with the file and the line.
ManifestFile read_manifest_file(const std::filesystem::path& path, const Registry& registry);

/// The same for a function's keys, which are all but those about sources and launches.
ManifestFile read_manifest_without_source(std::string_view text, const std::string& origin,
                                          const Registry& registry);

/// Throws RequestError unless the text can follow "user." in a result id and name a file.
void check_kernel_name(std::string_view name);

}  // namespace nnbench
