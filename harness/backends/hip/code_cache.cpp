#include "harness/backends/hip/code_cache.hpp"

#include <cstdlib>

#include <fmt/format.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "harness/core/error.hpp"
#include "harness/core/files.hpp"

namespace nnbench::hip {
namespace {

// An entry is a checksum, the symbol, a newline and the image. The checksum covers the key too, so that
// an entry under the wrong name is refused.
constexpr std::size_t digest_length = 32;
constexpr Index max_entry_bytes = Index{1} << 30;

std::string digest(std::string_view bytes) {
    const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string checksum(std::string_view key, std::string_view body) {
    return digest(std::string(key) + digest(body));
}

std::filesystem::path path_in(const char* variable) {
    const char* value = std::getenv(variable);
    return value != nullptr ? value : "";
}

}  // namespace

std::string cache_key(const Source& source, std::span<const std::string> settings) {
    std::string parts = digest(source.entry) + digest(source.text);
    for (const auto& [name, text] : source.headers) parts += digest(name) + digest(text);
    for (const std::string& setting : settings) parts += digest(setting);
    return digest(parts);
}

std::filesystem::path code_cache_folder() {
    if (const auto chosen = path_in("NNBENCH_CACHE_DIR"); !chosen.empty()) return chosen / "hip";
    // The XDG specification says to ignore a relative path.
    if (const auto cache = path_in("XDG_CACHE_HOME"); cache.is_absolute()) return cache / "nnbench/hip";
    if (const auto home = path_in("HOME"); !home.empty()) return home / ".cache/nnbench/hip";
    return {};
}

std::optional<CodeObject> CodeCache::find(std::string_view key) const {
    if (folder_.empty()) return std::nullopt;
    std::string entry;
    try {
        entry = read_file(folder_ / key, max_entry_bytes);
    } catch (const RequestError&) {
        return std::nullopt;
    }
    if (entry.size() < digest_length) return std::nullopt;
    const std::string_view body = std::string_view(entry).substr(digest_length);
    if (!entry.starts_with(checksum(key, body))) return std::nullopt;
    const std::size_t newline = body.find('\n');
    return CodeObject{std::string(body.substr(0, newline)), std::string(body.substr(newline + 1))};
}

void CodeCache::store(std::string_view key, const CodeObject& code) const {
    if (folder_.empty()) return;
    const std::string body = code.symbol + '\n' + code.image;
    try {
        write_file(folder_ / key, checksum(key, body) + body);
    } catch (const RequestError&) {
        return;  // The next run compiles it again.
    }
}

}  // namespace nnbench::hip
