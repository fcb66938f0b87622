#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "harness/user/compilers/compilers.hpp"

namespace nnbench {

/// Empty if it is not set.
std::string environment(const char* name);

/// Where a compiler is looked for: in its variable, on PATH, and then in the folders.
struct CompilerSearch {
    std::string name;
    const char* variable = nullptr;
    std::vector<std::filesystem::path> folders;

    /// Throws RequestError if the variable names something that is no program.
    [[nodiscard]] std::optional<std::filesystem::path> find() const;
    /// Throws RequestError if there is none.
    [[nodiscard]] std::filesystem::path require() const;
};

/// A command that writes its code to `output` and a Makefile rule to out.d, in a scratch folder.
struct Invocation {
    std::vector<std::string> command;
    std::string output;
    std::map<std::string, std::string> files;  ///< Put in that folder first.
    bool prints_link_inputs = false;           ///< As a linker does with --trace.
};

struct Compilation {
    std::string cache;     ///< The folder's name.
    std::string identity;  ///< Changes whenever the compiler does.
    /// A source may declare T or a tune name itself, and a macro of that name then breaks it. These are the
    /// macros to leave out, in the order to try.
    std::vector<std::set<std::string>> omissions;
    std::function<Invocation(const std::filesystem::path& scratch, const Macros&)> invocation;
    /// Whether it reads headers that only it can find. The cache then watches their stamps.
    bool has_own_headers = false;
};

/// None, then those that are passed otherwise, then T as well.
std::vector<std::set<std::string>> fewest_omissions_first(const Variant& variant);

std::string compile_with_cache(const SourceFile& source, const Variant& variant,
                               const Compilation& compilation);

}  // namespace nnbench
