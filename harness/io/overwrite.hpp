#pragma once

#include <filesystem>
#include <span>
#include <string_view>

// Refusals to write over a file that someone would miss. Each throws RequestError that names `option`.
namespace nnbench {

struct InputFile {
    std::filesystem::path path;
    std::string_view role = "input";  ///< For the message.
};

/// Whether anything has this name, even a link that leads nowhere.
bool is_taken(const std::filesystem::path& path);

/// Throws if the target is one of the inputs, however either is spelled or linked.
void protect_inputs(const std::filesystem::path& target, std::span<const InputFile> inputs,
                    const char* option);

[[noreturn]] void refuse_foreign_file(const std::filesystem::path& target, const char* option);

}  // namespace nnbench
