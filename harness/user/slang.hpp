#pragma once

#include <compare>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace nnbench {

/// One compilation of a user's source.
struct Variant {
    std::string entry;
    std::vector<std::string> specialize;
    std::map<std::string, std::string> macros;
    /// Macros that are also passed as generic arguments or specialization constants.
    std::set<std::string> passed;

    auto operator<=>(const Variant&) const = default;
};

/// SPIR-V whose entry point is `main`, from the disk cache or from slangc. Throws RequestError with the
/// compiler's message.
std::string compile_slang(const std::filesystem::path& source, const Variant& variant);

}  // namespace nnbench
