#include "harness/core/installation.hpp"

#include <dlfcn.h>

namespace nnbench {

std::string_view version() {
    return NNBENCH_VERSION;
}

std::filesystem::path library_folder() {
    Dl_info library{};
    dladdr(version().data(), &library);
    return std::filesystem::absolute(library.dli_fname).parent_path();
}

std::filesystem::path build_slangc() {
    return NNBENCH_BUILD_SLANGC;
}

}  // namespace nnbench
