#include "harness/user/compilers/compilation.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <expected>
#include <ranges>

#include <fmt/ranges.h>
#include <reproc++/run.hpp>
#include <unistd.h>

#include "harness/core/error.hpp"
#include "harness/core/files.hpp"
#include "harness/core/names.hpp"
#include "harness/io/compiler_log.hpp"
#include "harness/io/includes.hpp"
#include "harness/io/temporary_folder.hpp"
#include "harness/user/compilers/source_tree.hpp"

namespace nnbench {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::minutes compile_time_limit{15};
constexpr Index max_compiled_bytes = Index{1} << 30;

bool is_program(const fs::path& path) {
    std::error_code ignored;
    return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

/// A compiler finds its parts beside its real file, but a wrapper such as ccache goes by the link's name.
fs::path resolve_program(const fs::path& path) {
    const fs::path real = fs::canonical(path);
    return real.filename() == path.filename() ? real : fs::absolute(path);
}

/// The files after the target of a Makefile rule, whose special characters are escaped.
std::vector<std::string> prerequisites(std::string_view rule) {
    std::vector<std::string> words(1);
    for (std::size_t at = 0; at < rule.size(); ++at) {
        const bool is_escape = (rule[at] == '\\' || rule[at] == '$') && at + 1 < rule.size();
        if (is_escape) ++at;
        if (rule[at] == '\n' || (rule[at] == ' ' && !is_escape)) {
            words.emplace_back();
        } else {
            words.back() += rule[at];
        }
    }
    words.erase(words.begin());
    std::erase_if(words, [](const std::string& word) { return word.empty() || word.ends_with(':'); });
    return words;
}

/// Linkers write an archive's member as "(ARCHIVE)MEMBER" or "ARCHIVE(MEMBER)". Temporary objects are gone by
/// now.
std::vector<fs::path> link_inputs(std::string_view trace, const fs::path& working_folder) {
    std::set<fs::path> files;
    for (const auto range : std::views::split(trace, '\n')) {
        const std::string_view line(range);
        const std::string_view tail = line.substr(line.find('(') + 1);
        for (const std::string_view name :
             {line, line.substr(0, line.rfind('(')), tail.substr(0, tail.rfind(')'))}) {
            if (std::error_code ignored; fs::is_regular_file(working_folder / name, ignored))
                files.insert(working_folder / name);
        }
    }
    return {files.begin(), files.end()};
}

struct CompilerOutput {
    std::string code;
    std::vector<fs::path> files_read;  ///< Outside the scratch folder.
};

/// The compiler's message if it fails.
std::expected<CompilerOutput, std::string> run_compiler(const Compilation& compilation, const Macros& macros,
                                                        const fs::path& working_folder) {
    const TemporaryFolder folder;
    const fs::path scratch = fs::canonical(folder.path());
    const auto [command, output, files, prints_link_inputs] = compilation.invocation(scratch, macros);
    for (const auto& [name, text] : files) write_file(scratch / name, text);
    reproc::options options;
    options.working_directory = working_folder.c_str();
    options.redirect.err.type = reproc::redirect::pipe;
    options.deadline = compile_time_limit;
    options.stop = {.first = {reproc::stop::wait, reproc::deadline},
                    .second = {reproc::stop::kill, reproc::infinite}};
    std::string message;
    std::string trace;
    const auto [status, error] =
        reproc::run(command, options, reproc::sink::string(prints_link_inputs ? trace : message),
                    reproc::sink::string(message));
    if (error) throw RequestError(fmt::format("cannot run {}: {}", command.front(), error.message()));
    folder.require_room();
    if (status != 0 || !fs::exists(scratch / output)) {
        return std::unexpected(
            message.empty() ? fmt::format("{} exited with {}, and wrote no code", command.front(), status)
                            : message);
    }
    CompilerOutput made{read_file(scratch / output, max_compiled_bytes), link_inputs(trace, working_folder)};
    if (!fs::exists(scratch / "out.d")) return made;
    for (const std::string& file : prerequisites(read_file(scratch / "out.d", max_source_bytes))) {
        const fs::path path = working_folder / file;
        // nvcc lists the names in #line too.
        if (file != launch_line_name && !path.lexically_normal().native().starts_with(scratch.native() + '/'))
            made.files_read.push_back(path);
    }
    return made;
}

/// An entry has a line with the stamp and one with the path of each watched file, an empty line, and the
/// code.
std::string cache_entry(const std::vector<fs::path>& watched, const std::string& code) {
    std::string entry;
    for (const fs::path& path : watched) entry += fmt::format("{}.\n{}\n", file_stamp(path), path.string());
    return entry + '\n' + code;
}

std::optional<std::string> code_if_current(std::string_view entry) {
    const auto next_line = [&] {
        const std::string_view line = entry.substr(0, entry.find('\n'));
        entry.remove_prefix(std::min(line.size() + 1, entry.size()));
        return line;
    };
    for (std::string_view stamp = next_line(); !stamp.empty(); stamp = next_line()) {
        if (file_stamp(next_line()) + '.' != stamp) return std::nullopt;
    }
    return std::string(entry);
}

/// The compiler lists the headers of only one source.
bool is_further_source(const std::string& flag) {
    constexpr auto suffixes = std::to_array<std::string_view>({".cu", ".hip", ".cpp", ".cc", ".cxx", ".c"});
    return !flag.starts_with('-') && std::ranges::contains(suffixes, fs::path(flag).extension().native());
}

/// Whether an error lies inside a macro's text, or is about a macro that was left out.
bool blames_macros(const std::string& message, const std::set<std::string>& omitted) {
    const auto is_missed = [&](const std::string& name) {
        return message.contains(fmt::format("'{}'", name)) ||
               message.contains(fmt::format("\"{}\" is undefined", name));
    };
    return message.contains("command line") || std::ranges::any_of(omitted, is_missed);
}

}  // namespace

std::string Variant::instance() const {
    return specialize.empty() ? entry : fmt::format("{}<{}>", entry, fmt::join(specialize, ", "));
}

std::string environment(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

std::optional<fs::path> CompilerSearch::find() const {
    if (const std::string chosen = environment(variable); !chosen.empty()) {
        if (is_program(chosen)) return resolve_program(chosen);
        throw RequestError(fmt::format("{} is {}, which is not a program", variable, chosen));
    }
    std::vector<fs::path> places;
    const std::string search_path = environment("PATH");
    for (const auto folder : std::views::split(search_path, ':'))
        places.emplace_back(std::string_view(folder));
    places.insert(places.end(), folders.begin(), folders.end());
    for (const fs::path& place : places) {
        if (is_program(place / name)) return resolve_program(place / name);
    }
    return std::nullopt;
}

fs::path CompilerSearch::require() const {
    if (const auto found = find()) return *found;
    throw RequestError(fmt::format(
        "it needs the compiler {0}, and no {0} is on PATH or in its toolkit's usual place; install "
        "it and set {1} to it, or give the manifest compiled code",
        name, variable));
}

std::vector<std::set<std::string>> fewest_omissions_first(const Variant& variant) {
    std::vector<std::set<std::string>> sets{{}, variant.passed, variant.passed};
    sets.back().insert("T");
    sets.erase(std::ranges::unique(sets).begin(), sets.end());
    return sets;
}

std::string compile_with_cache(const SourceFile& source, const Variant& variant,
                               const Compilation& compilation) {
    const fs::path working_folder = fs::absolute(source.folder / ".");
    const SourceTree tree(source);
    const Invocation invocation = compilation.invocation("scratch", variant.macros);
    CacheKey key = tree.key();
    key.add(compilation.identity).add(fmt::format("{} {}", invocation.command, compilation.omissions));
    for (const auto& [name, text] : invocation.files) key.add(name).add(text);
    // A flag may name a further input, as in "lib.a", "@options" or "--options-file=options".
    for (const std::string& flag : source.flags) {
        key.add(working_folder.string()).add(file_stamp(working_folder / flag));
        const fs::path value = working_folder / flag.substr(flag.find_last_of("=,@") + 1);
        if (std::error_code ignored; fs::is_regular_file(value, ignored)) key.add(file_stamp(value));
    }
    const bool is_cached = std::ranges::none_of(source.flags, is_further_source);
    const CodeCache cache(is_cached ? code_cache_folder(compilation.cache) : fs::path());
    if (auto code = cache.find(key).and_then(code_if_current)) return std::move(*code);

    std::vector<std::pair<bool, std::string>> failures;
    for (const std::set<std::string>& omitted : compilation.omissions) {
        Macros macros = variant.macros;
        for (const std::string& name : omitted) macros.erase(name);
        // A file's time is coarser than the clock.
        const auto start = fs::file_time_type::clock::now() - std::chrono::milliseconds(20);
        const auto compiled = run_compiler(compilation, macros, working_folder);
        if (!compiled) {
            failures.emplace_back(blames_macros(compiled.error(), omitted), compiled.error());
            continue;
        }
        const std::vector<fs::path> others = tree.lacks(compiled->files_read);
        const auto can_be_watched = [&](const fs::path& path) {
            std::error_code error;
            return compilation.has_own_headers && fs::last_write_time(path, error) < start && !error;
        };
        if (tree.is_unchanged() && std::ranges::all_of(others, can_be_watched))
            cache.store(key, cache_entry(others, compiled->code));
        return compiled->code;
    }
    // The wrong set of macros hides the real errors, or adds to them.
    const auto noise = [](const auto& failure) { return std::pair(failure.first, failure.second.size()); };
    const std::string& message = std::ranges::min_element(failures, {}, noise)->second;
    std::string macros;
    for (const auto& [name, value] : variant.macros) macros += fmt::format(" {}={}", name, value);
    throw RequestError(fmt::format("it does not compile{}{}:\n{}", macros.empty() ? "" : " with", macros,
                                   trim(without_follow_on_errors(message))));
}

}  // namespace nnbench
