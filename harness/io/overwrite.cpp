#include "harness/io/overwrite.hpp"

#include <fmt/format.h>

#include "harness/core/error.hpp"

namespace nnbench {

bool is_taken(const std::filesystem::path& path) {
    std::error_code absent;
    return std::filesystem::exists(std::filesystem::symlink_status(path, absent));
}

void protect_inputs(const std::filesystem::path& target, std::span<const InputFile> inputs,
                    const char* option) {
    for (const InputFile& input : inputs) {
        std::error_code absent;
        if (std::filesystem::equivalent(input.path, target, absent)) {
            throw RequestError(fmt::format("this would overwrite its {}, {}; give another {}", input.role,
                                           input.path.string(), option));
        }
    }
}

void refuse_foreign_file(const std::filesystem::path& target, const char* option) {
    throw RequestError(
        fmt::format("this would overwrite {}, which nnbench did not write; move it, or give another {}",
                    target.string(), option));
}

}  // namespace nnbench
