#include "harness/io/temporary_folder.hpp"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include <fmt/format.h>

#include "harness/core/error.hpp"

namespace nnbench {
namespace {

[[noreturn]] void refuse_folder(const std::filesystem::path& folder, int error) {
    throw RequestError(
        fmt::format("cannot write in the temporary folder {}: {}; make room there, or set TMPDIR",
                    folder.string(), std::strerror(error)));
}

}  // namespace

TemporaryFolder::TemporaryFolder() {
    const char* chosen = std::getenv("TMPDIR");
    const std::filesystem::path parent = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
    std::string pattern = parent / "nnbench-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) refuse_folder(parent, errno);
    path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

void TemporaryFolder::require_room() const {
    constexpr std::size_t probe_bytes = 64 << 10;
    std::ofstream probe(path_ / "probe", std::ios::binary);
    probe << std::string(probe_bytes, ' ') << std::flush;
    if (!probe) refuse_folder(path_.parent_path(), errno);
}

}  // namespace nnbench
