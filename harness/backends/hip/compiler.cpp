#include "harness/backends/hip/compiler.hpp"

#include <array>
#include <set>

#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "harness/core/names.hpp"
#include "harness/core/parallel.hpp"
#include "harness/io/compiler_log.hpp"

namespace nnbench::hip {
namespace {

/// Bounds the memory of a long sweep; what is dropped is still on disk.
constexpr std::size_t max_recent_programs = 4096;

std::vector<std::string> options_of(const Source& source, const Toolchain& toolchain) {
    std::vector<std::string> options = toolchain.options;
    options.insert(options.end(), source.flags.begin(), source.flags.end());
    return options;
}

}  // namespace

CacheKey cache_key(const Source& source, const Toolchain& toolchain) {
    CacheKey key;
    key.add(toolchain.identity).add(source.entry).add(source.text);
    for (const auto& [name, text] : source.headers) key.add(name).add(text);
    for (const std::string& option : options_of(source, toolchain)) key.add(option);
    return key;
}

std::string Compiler::key(const Launch& launch) const {
    const Program& program = launch.program;
    if (program.is_binary) return CacheKey().add(program.entry).add(program.code).text();
    return cache_key(make_source(launch, toolchain_.wave_size), toolchain_).text();
}

Compiled Compiler::build(const Source& source) const {
    // No key can cover a file that the compiler finds by itself.
    if (!source.is_complete) return toolchain_.compile(source, options_of(source, toolchain_));
    const CacheKey source_key = cache_key(source, toolchain_);
    if (const auto entry = cache_.find(source_key)) {
        const std::size_t newline = entry->find('\n');
        return CodeObject{entry->substr(0, newline), entry->substr(newline + 1)};
    }
    Compiled compiled = toolchain_.compile(source, options_of(source, toolchain_));
    if (compiled) cache_.store(source_key, compiled->symbol + '\n' + compiled->image);
    return compiled;
}

void Compiler::precompile(std::span<const Launch* const> launches) {
    struct Job {
        std::string key;
        Source source;
        Compiled result;
    };

    if (recent_.size() > max_recent_programs) recent_.clear();
    std::vector<Job> jobs;
    std::set<std::string> seen;
    for (const Launch* launch : launches) {
        if (launch->program.is_binary) continue;
        Source source = make_source(*launch, toolchain_.wave_size);
        std::string source_key = cache_key(source, toolchain_).text();
        if (recent_.contains(source_key) || !seen.insert(source_key).second) continue;
        jobs.push_back({std::move(source_key), std::move(source)});
    }
    parallel_for(std::ssize(jobs), 1, [&](Index job, Index) { jobs[job].result = build(jobs[job].source); });
    for (Job& job : jobs) recent_.emplace(std::move(job.key), std::move(job.result));
}

const CodeObject& Compiler::code(const Launch& launch) {
    precompile(std::array{&launch});
    if (launch.program.is_binary)
        recent_.try_emplace(key(launch), CodeObject{launch.program.entry, launch.program.code});
    const Compiled& compiled = recent_.at(key(launch));
    if (!compiled) {
        throw RequestError(fmt::format("{} does not compile, with the entry point {}:\n{}",
                                       launch.program.name, launch.program.entry,
                                       trim(without_follow_on_errors(compiled.error()))));
    }
    return *compiled;
}

}  // namespace nnbench::hip
