#include "harness/backends/hip/compiler.hpp"

#include <set>

#include <fmt/format.h>

#include "harness/backends/compilations.hpp"
#include "harness/core/error.hpp"
#include "harness/core/names.hpp"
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

/// All that a program's source takes from a launch's arguments.
std::string signature_of(std::span<const Argument> arguments) {
    std::string signature;
    for (const Argument& argument : arguments) {
        const auto* value = std::get_if<ByValue>(&argument);
        signature += fmt::format("{}:{} ", argument.index(), value != nullptr ? value->bytes.size() : 0);
    }
    return signature;
}

}  // namespace

CacheKey cache_key(const Source& source, const Toolchain& toolchain) {
    CacheKey key;
    key.add(toolchain.identity).add(source.entry).add(source.text);
    for (const auto& [name, text] : source.headers) key.add(name).add(text);
    for (const std::string& option : options_of(source, toolchain)) key.add(option);
    return key;
}

std::string Compiler::key(const Launch& launch) {
    const Program& program = launch.program;
    if (program.is_binary) return CacheKey().add(program.entry).add(program.code).text();
    const std::string signature = signature_of(launch.arguments);
    std::unique_lock lock(mutex_);
    if (const auto known = keys_.find(program); known != keys_.end() && known->second.contains(signature))
        return known->second.at(signature);
    lock.unlock();
    const CacheKey made = cache_key(make_source(launch, toolchain_.wave_size), toolchain_);
    lock.lock();
    if (keys_.size() > max_recent_programs) keys_.clear();
    return keys_[program][signature] = made.text();
}

Compiled Compiler::build(const Launch& launch) const {
    if (launch.program.is_binary) return CodeObject{launch.program.entry, launch.program.code};
    const Source source = make_source(launch, toolchain_.wave_size);
    // No key can cover a file that the compiler finds by itself.
    if (!source.is_complete) return toolchain_.compile(source, options_of(source, toolchain_));
    const CacheKey source_key = cache_key(source, toolchain_);
    const auto reservation = cache_.reserve(source_key);
    if (const auto entry = cache_.find(source_key)) {
        const std::size_t newline = entry->find('\n');
        return CodeObject{entry->substr(0, newline), entry->substr(newline + 1)};
    }
    Compiled compiled = toolchain_.compile(source, options_of(source, toolchain_));
    if (compiled) cache_.store(source_key, compiled->symbol + '\n' + compiled->image);
    return compiled;
}

std::shared_future<Compiled> Compiler::compilation(const Launch& launch) {
    const std::string source_key = key(launch);
    const std::scoped_lock lock(mutex_);
    auto& entry = recent_[source_key];
    if (!entry.valid()) entry = std::async(std::launch::deferred, [this, launch] { return build(launch); });
    return entry;
}

void Compiler::precompile(std::span<const Launch* const> launches) {
    if (const std::scoped_lock lock(mutex_); recent_.size() > max_recent_programs) recent_.clear();
    std::vector<std::shared_future<Compiled>> jobs;
    std::set<std::string> seen;
    for (const Launch* launch : launches) {
        if (seen.insert(key(*launch)).second) jobs.push_back(compilation(*launch));
    }
    finish_compilations(std::move(jobs));
}

CodeObject Compiler::code(const Launch& launch) {
    Compiled compiled = compilation(launch).get();
    if (!compiled) {
        throw RequestError(fmt::format("{} does not compile, with the entry point {}:\n{}",
                                       launch.program.name, launch.program.entry,
                                       trim(without_follow_on_errors(compiled.error()))));
    }
    return std::move(*compiled);
}

}  // namespace nnbench::hip
