#pragma once

#include <string>

namespace nnbench {

/// The git commit of the working folder. Empty outside a repository, or where there is no git.
std::string current_commit();

}  // namespace nnbench
