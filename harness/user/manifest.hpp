#pragma once

#include <filesystem>
#include <vector>

#include "harness/core/registry.hpp"

namespace nnbench {

/// A user's kernels: one for each combination of the manifest's [tune] values. Sources are compiled when a
/// case first needs them, so `plan`, like this function, throws RequestError for a source that does not
/// compile and for a manifest that disagrees with the shader, the case or the device.
std::vector<Kernel> load_manifest(const std::filesystem::path& path, const Registry& registry);

}  // namespace nnbench
