#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "harness/core/registry.hpp"
#include "harness/user/manifest_file.hpp"

namespace nnbench {

/// A user's kernels: one for each combination of the manifest's [tune] values. Sources are compiled when a
/// case first needs them, so `plan`, like this function, throws RequestError for a source that does not
/// compile and for a manifest that disagrees with the shader, the case or the device.
std::vector<Kernel> load_manifest(const std::filesystem::path& path, const Registry& registry);

/// The same for a function in another language. The text is a manifest with no source, launch or call, and
/// `make_step` gives each plan its only step.
std::vector<Kernel> load_function(
    std::string_view text, const std::string& origin, const Registry& registry, Api api,
    const std::function<Step(const Case&, const Plan&, const Tuning&)>& make_step,
    const std::vector<std::string>& parameters);

/// Its sources, and every file that they may include.
std::vector<std::filesystem::path> source_files_of(const std::filesystem::path& manifest,
                                                   const Registry& registry);

}  // namespace nnbench
