#include "harness/backends/hip/loader.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

namespace nnbench {

std::expected<void*, std::string> load_module_entry(const std::filesystem::path& module, const char* symbol) {
    const std::string name = module.filename().string();
    if (std::error_code ignored; !std::filesystem::exists(module, ignored)) {
        return std::unexpected(
            fmt::format("{} was not built: its toolkit was not found, or it was turned off", name));
    }
    void* library = dlopen(module.c_str(), RTLD_NOW | RTLD_LOCAL);
    void* entry = library != nullptr ? dlsym(library, symbol) : nullptr;
    if (entry == nullptr) return std::unexpected(fmt::format("{} cannot be loaded: {}", name, dlerror()));
    return entry;
}

}  // namespace nnbench
