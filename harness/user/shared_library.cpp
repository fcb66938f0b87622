#include "harness/user/shared_library.hpp"

#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include "harness/core/error.hpp"
#include "harness/core/files.hpp"
#include "harness/user/binaries/elf_file.hpp"

namespace nnbench {
namespace {

namespace fs = std::filesystem;

/// The file that the loader would give this library for the name, if it had none of that name yet.
std::optional<fs::path> find_on_search_path(void* library, std::string_view name) {
    Dl_serinfo size{};
    if (dlinfo(library, RTLD_DI_SERINFOSIZE, &size) != 0) return std::nullopt;
    std::vector<Dl_serinfo> room(size.dls_size / sizeof size + 1, size);
    if (dlinfo(library, RTLD_DI_SERINFO, room.data()) != 0) return std::nullopt;
    for (const Dl_serpath& folder : std::span(&room.front().dls_serpath[0], size.dls_cnt)) {
        const fs::path path = fs::path(folder.dls_name) / name;
        if (std::error_code ignored; fs::is_regular_file(path, ignored)) return fs::canonical(path);
    }
    return std::nullopt;
}

std::optional<fs::path> find_loaded(const std::string& name) {
    void* library = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    link_map* map = nullptr;
    if (library == nullptr || dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0)
        return std::nullopt;
    return fs::weakly_canonical(map->l_name);
}

/// A process has one library of each name. So two forms of a kernel, each with its own libkernels.so behind
/// it, would both run the first one's code.
void check_needed_libraries(void* library, const fs::path& path) {
    static std::mutex mutex;
    static std::set<fs::path> needed_by_users;
    const std::scoped_lock lock(mutex);
    const std::string bytes = read_file(path, max_library_bytes);
    for (const std::string_view name : ElfFile(bytes).needed_libraries()) {
        const auto own = find_on_search_path(library, name);
        const auto loaded = find_loaded(std::string(name));
        if (!own || !loaded) continue;
        if (own == loaded) {
            needed_by_users.insert(*own);
        } else if (needed_by_users.contains(*loaded) &&
                   read_file(*own, max_library_bytes) != read_file(*loaded, max_library_bytes)) {
            throw RequestError(
                fmt::format("it needs {}, and another kernel has loaded {} under that name; link it "
                            "statically, or give it "
                            "another soname",
                            own->string(), loaded->string()));
        }
    }
}

}  // namespace

void* load_symbol(const fs::path& library, const std::string& symbol) {
    // Lazily, since a source may name libraries that only its own main needs.
    void* handle = dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL);
    void* address = handle != nullptr ? dlsym(handle, symbol.c_str()) : nullptr;
    if (address == nullptr) throw RequestError(fmt::format("{}", dlerror()));
    check_needed_libraries(handle, library);
    return address;
}

}  // namespace nnbench
