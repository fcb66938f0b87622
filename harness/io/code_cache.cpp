#include "harness/io/code_cache.hpp"

#include <chrono>
#include <cstdlib>
#include <system_error>
#include <thread>

#include <fmt/format.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "harness/core/error.hpp"
#include "harness/core/files.hpp"
#include "harness/io/lock_file.hpp"

namespace nnbench {
namespace {

constexpr Index max_entry_bytes = Index{1} << 30;

std::string digest_of(std::string_view bytes) {
    const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

/// An entry is this and then the code. It covers the key too, so an entry under the wrong name is refused.
std::string checksum(CacheKey key, std::string_view code) {
    return key.add(code).text();
}

std::filesystem::path path_in(const char* variable) {
    const char* value = std::getenv(variable);
    return value != nullptr ? value : "";
}

}  // namespace

CacheKey& CacheKey::add(std::string_view part) {
    digest_ = digest_of(digest_ + digest_of(part));
    return *this;
}

std::filesystem::path code_cache_folder(std::string_view compiler) {
    if (const auto chosen = path_in("NNBENCH_CACHE_DIR"); !chosen.empty()) return chosen / compiler;
    // The XDG specification says to ignore a relative path.
    if (const auto cache = path_in("XDG_CACHE_HOME"); cache.is_absolute())
        return cache / "nnbench" / compiler;
    if (const auto home = path_in("HOME"); !home.empty()) return home / ".cache/nnbench" / compiler;
    return {};
}

std::optional<std::string> CodeCache::find(const CacheKey& key) const {
    if (folder_.empty()) return std::nullopt;
    std::string entry;
    try {
        entry = read_file(folder_ / key.text(), max_entry_bytes);
    } catch (const RequestError&) {
        return std::nullopt;
    }
    if (entry.size() < key.text().size()) return std::nullopt;
    std::string code = entry.substr(key.text().size());
    if (!entry.starts_with(checksum(key, code))) return std::nullopt;
    return code;
}

void CodeCache::store(const CacheKey& key, std::string_view code) const {
    if (folder_.empty()) return;
    try {
        write_file(folder_ / key.text(), checksum(key, code).append(code));
    } catch (const RequestError&) {
        return;  // The next run compiles it again.
    }
}

std::shared_ptr<void> CodeCache::reserve(const CacheKey& key) const {
    using namespace std::chrono_literals;
    if (folder_.empty()) return nullptr;
    try {
        if (std::filesystem::exists(folder_ / key.text())) return nullptr;
        std::filesystem::create_directories(folder_);
        const auto file = std::make_shared<LockFile>(folder_.string() + ".lock");
        // The holder may have been suspended.
        const auto deadline = std::chrono::steady_clock::now() + 20s;
        const std::uint32_t number = XXH32(key.text().data(), key.text().size(), 0);
        while (!file->try_lock(number, LockFile::Mode::exclusive) &&
               std::chrono::steady_clock::now() < deadline)
            std::this_thread::sleep_for(10ms);
        return file;
    } catch (const std::system_error&) {
        return nullptr;  // It may be compiled twice.
    }
}

}  // namespace nnbench
