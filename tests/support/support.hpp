#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "harness/core/registry.hpp"

namespace nnbench::test {

const Registry& registry();
/// Throws if the case's operation has none of that name.
const Kernel& builtin_kernel(const Case& problem, std::string_view name);

/// One case from the words that `--case` takes, with no sweep. The defaults are f32 and channels last.
Case parse_case(std::string_view specification);

std::filesystem::path source_folder();

/// A new empty folder that is removed with this object.
class Scratch {
public:
    Scratch();
    ~Scratch();
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }
    /// Returns the file's full path.
    // NOLINTNEXTLINE(modernize-use-nodiscard)
    std::string write(const std::string& name, std::string_view text) const;
    [[nodiscard]] std::string read(const std::string& name) const;

private:
    std::filesystem::path path_;
};

struct Outcome {
    int status = 0;
    std::string out;
    std::string err;
};

std::string nnbench_path();

/// Runs the nnbench command in `folder`.
Outcome run_nnbench(const Scratch& folder, std::vector<std::string> arguments,
                    const std::map<std::string, std::string>& environment = {});

}  // namespace nnbench::test
