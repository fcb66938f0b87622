#include "harness/user/slang.hpp"

#include <algorithm>
#include <cstdlib>
#include <expected>
#include <map>
#include <ranges>

#include <fmt/ranges.h>
#include <reproc++/run.hpp>
#include <unistd.h>

#include "harness/core/embedded.hpp"
#include "harness/core/error.hpp"
#include "harness/core/files.hpp"
#include "harness/core/format.hpp"
#include "harness/core/installation.hpp"
#include "harness/core/names.hpp"
#include "harness/io/includes.hpp"
#include "harness/io/temporary_folder.hpp"
#include "harness/user/slang_sources.hpp"

namespace nnbench {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::minutes compile_time_limit{5};
constexpr const char* prelude_name = "nnbench_prelude.slang";

std::string environment(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

bool is_program(const fs::path& path) {
    std::error_code ignored;
    return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

fs::path find_slangc() {
    if (const std::string chosen = environment("NNBENCH_SLANGC"); !chosen.empty()) {
        if (is_program(chosen)) return fs::canonical(chosen);
        throw RequestError(fmt::format("NNBENCH_SLANGC is {}, which is not a program", chosen));
    }
    std::vector<fs::path> candidates;
    const std::string search_path = environment("PATH");
    for (const auto folder : std::views::split(search_path, ':'))
        candidates.push_back(fs::path(std::string_view(folder)) / "slangc");
    candidates.push_back(environment("VULKAN_SDK") + "/bin/slangc");
    candidates.push_back(build_slangc());
    for (const fs::path& candidate : candidates) {
        if (is_program(candidate)) return fs::canonical(candidate);
    }
    throw RequestError(
        "a .slang source needs the Slang compiler, and no slangc is on PATH or in VULKAN_SDK; set "
        "NNBENCH_SLANGC "
        "to it, or give the manifest a .spv source");
}

/// slangc is a thin program, and the compiler is in its libraries.
std::string compiler_identity(const fs::path& slangc) {
    std::set<std::string> stamps;
    const std::string folders =
        fmt::format("{0}:{0}/../lib:{1}", slangc.parent_path().string(), environment("LD_LIBRARY_PATH"));
    for (const auto folder : std::views::split(folders, ':')) {
        std::error_code ignored;
        for (const auto& entry : fs::directory_iterator(std::string_view(folder), ignored)) {
            if (entry.path().filename().string().starts_with("libslang"))
                stamps.insert(file_stamp(entry.path()));
        }
    }
    return fmt::format("{} {}", file_stamp(slangc), stamps);
}

struct CompiledSpirv {
    std::string code;
    std::vector<fs::path> sources;  ///< Every file of the user's that the compiler read.
};

/// The files after the target of a Makefile rule, whose special characters are escaped.
std::vector<fs::path> prerequisites(std::string_view rule) {
    std::vector<std::string> words(1);
    for (std::size_t at = 0; at < rule.size(); ++at) {
        const bool is_escape = (rule[at] == '\\' || rule[at] == '$') && at + 1 < rule.size();
        if (is_escape || (rule[at] != ' ' && rule[at] != '\n')) {
            words.back() += rule[is_escape ? ++at : at];
        } else {
            words.emplace_back();
        }
    }
    words.erase(words.begin());
    std::erase(words, "");
    return {words.begin(), words.end()};
}

/// Files by name. They are compiled as one module with the user's source, whose text and lines stay its own.
using Prelude = std::map<std::string, std::string_view>;

/// What defines the variant's T, unless Slang has that type.
Prelude prelude_of(const Variant& variant) {
    const auto type = variant.macros.find("T");
    if (type == variant.macros.end() || type->second != format_of(DType::bf16).source_type) return {};
    return {{"bfloat16.slang", embedded_file("kernels/common/bfloat16.slang")},
            {prelude_name, embedded_file("harness/user/bfloat16_prelude.slang")}};
}

/// The compiler's output if it fails.
std::expected<CompiledSpirv, std::string> run_slangc(std::vector<std::string> command,
                                                     const Prelude& prelude) {
    const TemporaryFolder folder;
    for (const auto& [name, text] : prelude) write_file(folder.path() / name, text);
    if (!prelude.empty())
        command.insert(command.begin() + 2, {folder.path() / prelude_name, "-I", folder.path()});
    command.insert(command.end(), {"-o", folder.path() / "out.spv", "-depfile", folder.path() / "out.d"});
    reproc::options options;
    options.redirect.err.type = reproc::redirect::pipe;
    options.deadline = compile_time_limit;
    options.stop = {.first = {reproc::stop::wait, reproc::deadline},
                    .second = {reproc::stop::kill, reproc::infinite}};
    std::string output;
    const auto [status, error] =
        reproc::run(command, options, reproc::sink::string(output), reproc::sink::string(output));
    if (error) throw RequestError(fmt::format("cannot run {}: {}", command.front(), error.message()));
    folder.require_room();
    if (status != 0)
        return std::unexpected(output.empty() ? fmt::format("slangc exited with {}", status) : output);
    std::vector<fs::path> sources = prerequisites(read_file(folder.path() / "out.d", max_source_bytes));
    std::erase_if(sources, [&](const fs::path& source) {
        std::error_code ignored;
        return fs::equivalent(source.parent_path(), folder.path(), ignored);
    });
    return CompiledSpirv{read_file(folder.path() / "out.spv", max_source_bytes), std::move(sources)};
}

/// A source may declare T or a tune name itself, as a generic parameter, a specialization constant or a
/// type, and a macro of that name then breaks it. These are the macros to leave out, in the order to try.
std::vector<std::set<std::string>> omissions(const Variant& variant) {
    std::vector<std::set<std::string>> sets{{}, variant.passed, variant.passed};
    sets.back().insert("T");
    sets.erase(std::ranges::unique(sets).begin(), sets.end());
    return sets;
}

/// Whether an error lies inside a macro's text, or is about a macro that was left out.
bool blames_macros(const std::string& message, const std::set<std::string>& omitted) {
    const auto is_missed = [&](const std::string& name) {
        return message.contains(fmt::format("'{}'", name));
    };
    return message.contains("command line") || std::ranges::any_of(omitted, is_missed);
}

}  // namespace

std::string compile_slang(const fs::path& source, const Variant& variant) {
    const fs::path slangc = find_slangc();
    // -O0, because optimising needs a library that not every slangc has. -preserve-params keeps unused
    // bindings, without which they could not be told from a manifest that lists too many.
    std::vector<std::string> command{
        slangc,   fs::absolute(source), "-target", "spirv",  "-O0", "-preserve-params",
        "-entry", variant.entry,        "-stage",  "compute"};
    for (const std::string& argument : variant.specialize)
        command.insert(command.end(), {"-specialize", argument});

    const SlangSources sources(source);
    CacheKey key = sources.key();
    key.add(compiler_identity(slangc)).add(fmt::format("{} {} {}", command, variant.macros, variant.passed));
    const Prelude prelude = prelude_of(variant);
    for (const auto& [name, text] : prelude) key.add(text);
    const CodeCache cache(code_cache_folder("slang"));
    if (auto code = cache.find(key)) return std::move(*code);

    std::vector<std::pair<bool, std::string>> failures;
    for (const std::set<std::string>& omitted : omissions(variant)) {
        std::vector<std::string> attempt = command;
        for (const auto& [name, value] : variant.macros) {
            if (!omitted.contains(name)) attempt.push_back(fmt::format("-D{}={}", name, value));
        }
        const auto compiled = run_slangc(std::move(attempt), prelude);
        if (compiled) {
            if (sources.still_cover(compiled->sources)) cache.store(key, compiled->code);
            return compiled->code;
        }
        failures.emplace_back(blames_macros(compiled.error(), omitted), compiled.error());
    }
    // The wrong set of macros hides the real errors, or adds to them.
    const auto noise = [](const auto& failure) { return std::pair(failure.first, failure.second.size()); };
    const std::string& message = std::ranges::min_element(failures, {}, noise)->second;
    std::string macros;
    for (const auto& [name, value] : variant.macros) macros += fmt::format(" {}={}", name, value);
    throw RequestError(fmt::format("it does not compile with{}:\n{}", macros, trim(message)));
}

}  // namespace nnbench
