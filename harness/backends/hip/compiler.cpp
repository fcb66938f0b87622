#include "harness/backends/hip/compiler.hpp"

#include <array>
#include <set>

#include <fmt/format.h>

#include "harness/core/error.hpp"
#include "harness/core/names.hpp"
#include "harness/core/parallel.hpp"

namespace nnbench::hip {
namespace {

/// Bounds the memory of a long sweep; what is dropped is still on disk.
constexpr std::size_t max_recent_programs = 4096;

}  // namespace

std::string Compiler::key(const Launch& launch) const {
    return key(make_source(launch, toolchain_.wave_size));
}

std::string Compiler::key(const Source& source) const {
    std::vector<std::string> settings = toolchain_.options;
    settings.push_back(toolchain_.identity);
    return cache_key(source, settings);
}

Compiled Compiler::build(const std::string& source_key, const Source& source) const {
    if (auto cached = cache_.find(source_key)) return *std::move(cached);
    Compiled compiled = toolchain_.compile(source, toolchain_.options);
    if (compiled) cache_.store(source_key, *compiled);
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
        Source source = make_source(*launch, toolchain_.wave_size);
        std::string source_key = key(source);
        if (recent_.contains(source_key) || !seen.insert(source_key).second) continue;
        jobs.push_back({std::move(source_key), std::move(source)});
    }
    parallel_for(std::ssize(jobs), 1,
                 [&](Index job, Index) { jobs[job].result = build(jobs[job].key, jobs[job].source); });
    for (Job& job : jobs) recent_.emplace(std::move(job.key), std::move(job.result));
}

const CodeObject& Compiler::code(const Launch& launch) {
    precompile(std::array{&launch});
    const Compiled& compiled = recent_.at(key(launch));
    if (!compiled) {
        throw RequestError(fmt::format("{} does not compile, with the entry point {}:\n{}",
                                       launch.program.name, launch.program.entry, trim(compiled.error())));
    }
    return *compiled;
}

}  // namespace nnbench::hip
