#include "harness/core/files.hpp"

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <utility>

#include <fmt/format.h>
#include <pthread.h>
#include <unistd.h>

#include "harness/core/error.hpp"

namespace nnbench {

std::string read_file(const std::filesystem::path& path, Index max_bytes) {
    const auto check_size = [&](std::uintmax_t size) {
        if (std::cmp_greater(size, max_bytes))
            throw RequestError(
                fmt::format("{} is larger than the limit of {} bytes", path.string(), max_bytes));
    };
    std::string bytes;
    std::error_code has_no_size;
    if (const auto size = std::filesystem::file_size(path, has_no_size); !has_no_size) {
        check_size(size);
        bytes.reserve(size);
    }
    std::ifstream file(path, std::ios::binary);
    // In blocks, since a pipe has no size to ask for.
    std::array<char, 1 << 16> block{};
    while (file.read(block.data(), block.size()) || file.gcount() > 0) {
        check_size(bytes.size() + file.gcount());
        bytes.append(block.data(), file.gcount());
    }
    if (!file.eof())
        throw RequestError(fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
    return bytes;
}

void write_file(const std::filesystem::path& path, std::string_view bytes) {
    const std::filesystem::path partial =
        fmt::format("{}.{}.{}.partial", path.string(), getpid(), pthread_self());
    std::error_code error;
    if (path.has_parent_path()) std::filesystem::create_directories(path.parent_path(), error);
    if (!error) {
        std::ofstream file(partial, std::ios::binary);
        file << bytes;
        file.close();
        if (!file) error.assign(errno, std::generic_category());
    }
    if (!error) std::filesystem::rename(partial, path, error);
    if (error) {
        const std::string cause = error.message();
        std::filesystem::remove(partial, error);
        throw RequestError(fmt::format("cannot write {}: {}", path.string(), cause));
    }
}

}  // namespace nnbench
