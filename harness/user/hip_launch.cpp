#include <set>

#include <fmt/ranges.h>

#include "harness/core/files.hpp"
#include "harness/io/includes.hpp"
#include "harness/user/launches.hpp"
#include "harness/user/shader_limits.hpp"

namespace nnbench {
namespace {

namespace fs = std::filesystem;

/// The run-time compilers take headers by name, and their text must be part of the cache's key.
void gather_headers(const fs::path& source, Program& program) {
    std::vector<std::pair<std::string_view, fs::path>> waiting{{program.code, source.parent_path()}};
    std::set<std::pair<std::string, fs::path>> seen;
    Index total_bytes = 0;
    while (!waiting.empty()) {
        const auto [text, folder] = std::move(waiting.back());
        waiting.pop_back();
        for (const auto& [form, name] : find_includes(text)) {
            const fs::path path = folder / name;
            std::error_code ignored;
            if (form != Include::Form::quoted || !fs::is_regular_file(path, ignored)) continue;
            // Equal files in two folders may still include different ones.
            if (!seen.emplace(name, fs::canonical(fs::absolute(path).parent_path())).second) continue;
            const std::string header = read_file(path, max_source_bytes);
            total_bytes += std::ssize(header);
            if (total_bytes > max_source_bytes)
                refuse(program.name,
                       fmt::format("its includes pass the limit of {} bytes", max_source_bytes));
            const std::string& known = program.headers.emplace(name, header).first->second;
            if (known != header)
                refuse(program.name,
                       fmt::format("two different files are included as \"{}\"; rename one", name));
            waiting.emplace_back(known, path.parent_path());
        }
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
    gather_headers(path, program);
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
