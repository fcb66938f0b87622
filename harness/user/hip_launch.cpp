#include <sstream>

#include <fmt/ranges.h>

#include "harness/core/files.hpp"
#include "harness/core/names.hpp"
#include "harness/user/launches.hpp"
#include "harness/user/shader_limits.hpp"
#include "harness/user/spirv_cache.hpp"

namespace nnbench {
namespace {

namespace fs = std::filesystem;

/// The name in `#include "name"`, or nothing for any other line.
std::string_view included_name(std::string_view line) {
    for (const std::string_view token : {"#", "include", "\""}) {
        line = trim(line);
        if (!line.starts_with(token)) return {};
        line.remove_prefix(token.size());
    }
    return line.substr(0, line.find('"'));
}

/// The run-time compilers read no files, and the text of the headers must be part of the cache's key.
void gather_headers(const std::string& text, const fs::path& folder, Program& program) {
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
        const std::string name(included_name(line));
        std::error_code ignored;
        if (!fs::is_regular_file(folder / name, ignored)) continue;
        const std::string header = read_file(folder / name, max_source_bytes);
        const auto [known, is_new] = program.headers.emplace(name, header);
        if (is_new) gather_headers(header, (folder / name).parent_path(), program);
        if (known->second != header)
            refuse(program.name, fmt::format("two different files are included as \"{}\"; rename one", name));
    }
}

bool declares_type_parameter(std::string_view code) {
    for (const std::string_view keyword : {"typename", "class"}) {
        for (const char next : {'>', ',', ' '}) {
            if (code.contains(fmt::format("{} T{}", keyword, next))) return true;
        }
    }
    return false;
}

}  // namespace

Program read_hip_source(const fs::path& path) {
    Program program{.name = path, .code = read_file(path, max_source_bytes)};
    gather_headers(program.code, path.parent_path(), program);
    return program;
}

Launch hip_launch(const LaunchSettings& settings, Program source, const Variant& variant, const Scope& scope,
                  const DeviceInfo& device) {
    Launch launch{.program = std::move(source), .workgroup = evaluate_axes(settings.workgroup, scope)};
    if (const auto complaint = exceeded_workgroup_limit(launch.workgroup, device))
        refuse(settings.origin, fmt::format("the launch {}", *complaint));
    if (settings.shared_bytes) launch.dynamic_shared_bytes = scope.whole(*settings.shared_bytes, 0);

    launch.program.entry = variant.specialize.empty()
                               ? variant.entry
                               : fmt::format("{}<{}>", variant.entry, fmt::join(variant.specialize, ", "));
    launch.program.defines = variant.macros;
    // A template's parameter cannot also be a macro.
    for (const std::string& name : variant.passed) launch.program.defines.erase(name);
    if (declares_type_parameter(launch.program.code)) launch.program.defines.erase("T");
    for (const Setting& buffer : settings.buffers) launch.arguments.emplace_back(BufferRef{buffer.text});
    for (const Setting& item : settings.scalars)
        launch.arguments.push_back(evaluate_scalar(parse_scalar(item), scope));
    return launch;
}

}  // namespace nnbench
