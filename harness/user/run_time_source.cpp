#include "harness/user/run_time_source.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

#include <fmt/format.h>

#include "harness/backends/hip/source.hpp"
#include "harness/core/files.hpp"
#include "harness/io/includes.hpp"
#include "harness/user/manifest_file.hpp"

namespace nnbench {
namespace {

namespace fs = std::filesystem;

std::optional<fs::path> find_users_header(const Include& include, const fs::path& folder,
                                          const SourceFile& source) {
    if (include.form != Include::Form::quoted && include.form != Include::Form::angled) return std::nullopt;
    std::vector<fs::path> places;
    if (include.form == Include::Form::quoted) places.push_back(folder);
    for (const fs::path& place : source.include) places.push_back(source.folder / place);
    for (const fs::path& place : places) {
        if (std::error_code ignored; fs::is_regular_file(place / include.name, ignored))
            return place / include.name;
    }
    return std::nullopt;
}

/// The run-time compilers take headers by name, and their text must be part of the cache's key.
void gather_headers(const SourceFile& source, Program& program) {
    std::vector<std::pair<std::string_view, fs::path>> waiting{{program.code, source.path.parent_path()}};
    std::set<std::pair<std::string, fs::path>> seen;
    Index total_bytes = 0;
    while (!waiting.empty()) {
        const auto [text, folder] = std::move(waiting.back());
        waiting.pop_back();
        for (const Include& include : find_includes(text)) {
            const auto found = find_users_header(include, folder, source);
            if (!found) continue;
            const fs::path& path = *found;
            const std::string& name = include.name;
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

/// These compilers run in nnbench's working folder, and a manifest's paths start from its own.
std::vector<std::string> flags_with_absolute_paths(const SourceFile& source) {
    constexpr auto options = std::to_array<std::string_view>(
        {"-I", "-isystem", "-iquote", "-imacros", "-include", "--include-path", "--pre-include"});
    std::vector<std::string> flags = source.flags;
    for (std::size_t at = 0; at < flags.size(); ++at) {
        const auto* option =
            std::ranges::find_if(options, [&](std::string_view name) { return flags[at].starts_with(name); });
        if (option == options.end()) continue;
        std::size_t start = option->size();
        if (start == flags[at].size()) {
            if (++at == flags.size()) break;
            start = 0;
        } else if (flags[at][start] == '=') {
            ++start;
        }
        flags[at] =
            flags[at].substr(0, start) + fs::absolute(source.folder / flags[at].substr(start)).string();
    }
    return flags;
}

Program read_with_headers(const SourceFile& source) {
    Program program{.name = source.path,
                    .code = read_file(source.path, max_source_bytes),
                    .flags = flags_with_absolute_paths(source)};
    gather_headers(source, program);
    return program;
}

/// What the run-time compilers cannot take, and what only they can.
struct SourceTraits {
    SourceWords words;
    bool has_toolkit_headers = false;
    bool has_nnbench_headers = false;

    void add(const std::string& text) {
        words.add(text);
        for (const auto& [form, name] : find_includes(text)) {
            has_nnbench_headers |= name.starts_with("kernels/common/");
            has_toolkit_headers |= form == Include::Form::angled && !hip::is_built_in_header(name);
        }
    }
};

}  // namespace

RunTimeSource::RunTimeSource(const SourceFile& source) : program_(read_with_headers(source)) {
    words_.add(program_.code);
    const bool means_macro = words_.mentioned.contains("T") && !words_.declared.contains("T");
    for (const std::string& header : std::views::values(program_.headers)) words_.add(header);
    declares_t_ = !means_macro && words_.declared.contains("T");
}

Program RunTimeSource::program(const Variant& variant) const {
    Program made = program_;
    made.entry = variant.instance();
    made.defines = variant.macros;
    for (const std::string& name : variant.passed) {
        if (words_.declared.contains(name) || !words_.mentioned.contains(name)) made.defines.erase(name);
    }
    if (declares_t_) made.defines.erase("T");
    return made;
}

bool takes_toolkit(const SourceFile& source, const DeviceInfo& device) {
    if (!Toolkit::has_one(device)) return false;
    const bool is_cuda = source.kind == SourceKind::cuda;
    SourceTraits traits;
    traits.add(read_file(source.path, max_source_bytes));
    if (traits.has_nnbench_headers) return false;
    if (is_cuda && Toolkit(device).is_installed()) return true;
    if (!traits.words.has_host_code && !traits.has_toolkit_headers) {
        const Program whole = read_with_headers(source);
        for (const std::string& header : std::views::values(whole.headers)) traits.add(header);
    }
    if (traits.has_nnbench_headers) return false;
    // An include may be in a branch that is not taken, so the run-time compiler gets its chance.
    return traits.words.has_host_code ||
           (traits.has_toolkit_headers && (is_cuda || Toolkit(device).is_installed()));
}

}  // namespace nnbench
