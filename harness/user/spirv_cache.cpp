#include "harness/user/spirv_cache.hpp"

#include <sstream>

#include <fmt/format.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "harness/backends/hip/code_cache.hpp"
#include "harness/core/error.hpp"
#include "harness/core/files.hpp"

namespace nnbench {
namespace {

namespace fs = std::filesystem;

/// Beside the HIP backend's. Empty if there is nowhere to keep one.
fs::path cache_folder() {
    fs::path folder = hip::code_cache_folder();
    return folder.empty() ? folder : folder.replace_filename("slang");
}

std::string digest(std::string_view text, const std::vector<fs::path>& files) {
    std::string all(text);
    for (const fs::path& file : files) all += '\0' + read_file(file, max_source_bytes);
    const XXH128_hash_t hash = XXH3_128bits(all.data(), all.size());
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace

SpirvCache::SpirvCache(std::string_view command, const std::vector<fs::path>& inputs)
    : path_(cache_folder()) {
    if (!path_.empty()) path_ /= digest(command, inputs);
}

// An entry is a digest of its code and sources, the sources' paths, an empty line, and the code.

std::optional<std::string> SpirvCache::load() const {
    try {
        const std::string entry = read_file(path_, max_source_bytes);
        const auto gap = entry.find("\n\n");
        if (gap == std::string::npos) return std::nullopt;
        std::istringstream lines(entry.substr(0, gap));
        std::string expected;
        std::getline(lines, expected);
        std::vector<fs::path> sources;
        for (std::string line; std::getline(lines, line);) sources.emplace_back(line);
        std::string code = entry.substr(gap + 2);
        return digest(code, sources) == expected ? std::optional(std::move(code)) : std::nullopt;
    } catch (const RequestError&) {
        return std::nullopt;
    }
}

void SpirvCache::store(const CompiledSpirv& compiled) const {
    if (path_.empty()) return;
    try {
        std::string entry = digest(compiled.code, compiled.sources) + '\n';
        for (const fs::path& source : compiled.sources) entry += fs::absolute(source).string() + '\n';
        write_file(path_, entry + '\n' + compiled.code);
    } catch (const RequestError&) {
        return;
    }
}

}  // namespace nnbench
